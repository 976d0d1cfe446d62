// A new card moves the others, and a revision changes what its buttons mean. A click or a key that
// was aimed a moment ago must not land on the wrong Take.
const LOCK_MS = 600;

const answerForms = () => [...document.querySelectorAll("form.answers")];
const revisionOf = (form) => form.elements.revision?.value;
const positions = () => answerForms().map((form) => [form.action, form.getBoundingClientRect().top]).join();

const revisedAt = new Map(); // By the form's action.
let unlock;

function lockPointer() {
  document.body.classList.add("moving");
  clearTimeout(unlock);
  unlock = setTimeout(() => document.body.classList.remove("moving"), LOCK_MS);
}

export function guardingAnswers(change) {
  const before = positions();
  const revisions = new Map(answerForms().map((form) => [form.action, revisionOf(form)]));
  const focusedAction = document.activeElement?.closest("button")?.form?.action;
  change();
  if (positions() !== before) lockPointer();
  for (const form of answerForms()) {
    if (!revisions.has(form.action) || revisions.get(form.action) === revisionOf(form)) continue;
    revisedAt.set(form.action, performance.now());
    lockPointer();
    // Focus can rest on a button for minutes, so it goes back to the top of the revised card.
    if (form.action === focusedAction) {
      const card = form.closest("article");
      card.tabIndex = -1;
      card.focus({ preventScroll: true });
    }
  }
}

export function startGuard() {
  // The second click of a double click would land on the next page, and so on the next card.
  lockPointer();
  document.addEventListener("click", (click) => {
    const form = click.target.closest("button")?.form;
    if (form?.method !== "post") return;
    const isJustRevised = performance.now() - revisedAt.get(form.action) < LOCK_MS;
    if (click.detail > 1 || isJustRevised) click.preventDefault();
  });
}
