// What makes the current page hard to read, as a list of sentences.
() => {
  const LONGEST_WORD = 14; // Anything longer, such as an address, may be broken.
  const faults = new Set();
  const name = (element) => `${element.closest("[id]")?.id} ${element.localName}`;
  const isShown = (element) => element.checkVisibility() && !element.closest(".hidden, .skip, svg");
  const isOutside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1;
  const screen = { left: 0, right: innerWidth };

  if (document.documentElement.scrollWidth > innerWidth) faults.add("the page scrolls sideways");

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const text = texts.currentNode, parent = text.parentElement;
    if (!text.data.trim() || parent.closest("textarea, select") || !isShown(parent)) continue;
    const box = parent.closest("button, .button, .tag, td, th, dt, dd, nav, .panel, .card");
    for (const word of text.data.matchAll(/[^\s\-–\/]+/g)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const where = range.getBoundingClientRect(), lines = range.getClientRects().length;
      const what = `"${word[0].slice(0, 20)}" in ${name(parent)}`;
      if (lines > 1 && word[0].length / lines < 5 || lines > 1 && word[0].length <= LONGEST_WORD && !parent.closest("pre, code")) faults.add(`${what} is broken`);
      if (isOutside(where, screen) || box && isOutside(where, box.getBoundingClientRect())) faults.add(`${what} spills`);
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
