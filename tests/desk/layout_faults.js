// What makes the current page hard to read, as a list of sentences.
() => {
  const LONGEST_WORD = 14; // Anything longer, such as an address, may be broken.
  const faults = new Set();
  const name = (element) => `${element.closest("[id]")?.id} ${element.localName}`;
  const isShown = (element) => element.checkVisibility() && !element.closest(".hidden, .skip, svg");
  const isOutside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1;
  const isInline = (element) => ["inline", "contents"].includes(getComputedStyle(element).display);
  const blockOf = (element) => (isInline(element) ? blockOf(element.parentElement) : element);
  const screen = { left: 0, right: innerWidth };

  if (document.documentElement.scrollWidth > innerWidth) faults.add("the page scrolls sideways");

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const text = texts.currentNode, parent = text.parentElement;
    if (!text.data.trim() || parent.closest("textarea, select") || !isShown(parent)) continue;
    const boxes = [blockOf(parent), parent.closest("td, th, nav, .panel, .card")].filter(Boolean);
    const edges = [screen, ...boxes.map((box) => box.getBoundingClientRect())];
    const mayBreak = (word) => word.length > LONGEST_WORD || parent.closest("pre, code");
    for (const { 0: word, index } of text.data.matchAll(/[^\s\-–\/]+/g)) {
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const where = range.getBoundingClientRect(), lines = range.getClientRects().length;
      const what = `"${word.slice(0, 20)}" in ${name(parent)}`;
      if (lines > (mayBreak(word) ? 1 + word.length / 5 : 1)) faults.add(`${what} is broken`);
      if (edges.some((edge) => isOutside(where, edge))) faults.add(`${what} spills`);
    }
  }

  // Controls that read alike must do the same thing.
  const targets = new Map();
  for (const control of document.querySelectorAll("main button")) {
    if (!isShown(control) || !control.form) continue;
    const label = control.ariaLabel ?? control.textContent.trim();
    const target = control.form.getAttribute("action");
    if ((targets.get(label) ?? target) !== target) faults.add(`two buttons are named "${label}"`);
    targets.set(label, target);
  }
  return [...faults];
}
