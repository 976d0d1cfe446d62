// Keeps what is typed in any form, in this tab's storage, until the desk has accepted it.
const SEND_MS = 60000;

const read = (name) => JSON.parse(sessionStorage.getItem(name));
const write = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));

// A card's form is the same on every page. The journal's forms share actions, so their page counts.
function formKey(form) {
  const action = form.getAttribute("action");
  return action.startsWith("/signals/") ? action : `${action} ${form.elements.back?.value ?? ""}`;
}

const isPosted = (control) => control.form?.method === "post" && control.form.hasAttribute("action");
const isText = (field) => field.matches("textarea, input:not([type=checkbox])");
// Not a radio button: choices.js keeps those.
const FIELDS = "textarea, select, input:not([type=hidden], [type=password], [type=file], [type=radio])";
const find = (selector) => [...document.querySelectorAll(selector)].filter(isPosted);
const keyOf = (control) =>
  JSON.stringify([formKey(control.form), control.name, control.matches("button, [type=checkbox]") ? control.value : ""]);
const property = (field) => (field.type === "checkbox" ? "checked" : "value");

let drafts = {}; // By field: its form, its value, and whether that is text.

function discard(isUnwanted) {
  drafts = Object.fromEntries(Object.entries(drafts).filter(([key, draft]) => !isUnwanted(key, draft)));
  write("drafts", drafts);
}

function save({ target: field }) {
  if (!field.matches(FIELDS) || !isPosted(field)) return;
  drafts[keyOf(field)] = { ...drafts[keyOf(field)], form: formKey(field.form), value: field[property(field)], isText: isText(field) };
  if (isText(field) && field.value === field.defaultValue) delete drafts[keyOf(field)];
  write("drafts", drafts);
}

// Returns the fields that it changed.
function restore() {
  const changed = find(FIELDS).filter((field) => {
    const draft = drafts[keyOf(field)];
    return draft && draft.value !== field[property(field)];
  });
  for (const field of changed) {
    field[property(field)] = drafts[keyOf(field)].value;
    field.closest("details")?.setAttribute("open", "");
  }
  return changed;
}

const notes = new Map(); // Each note's element, and the keys of the drafts that it is about.

function addNote(words, keys, quoted, onDiscard) {
  const create = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const note = Object.assign(create("div", words), { className: "banner" });
  const button = Object.assign(create("button", "Discard"), { className: "small" });
  button.onclick = () => {
    discard((key) => keys.includes(key));
    onDiscard?.();
    note.remove();
  };
  note.append(" ", ...quoted.map((text) => create("q", text)), button);
  document.getElementById("drafts").append(note);
  return note;
}

// Quotes the text of those fields that are no longer on the page, until they are back.
function showUnsent(keys) {
  const present = new Set(find(FIELDS).map(keyOf));
  for (const [note, about] of notes) {
    if (!about.some((key) => present.has(key))) continue;
    note.remove();
    notes.delete(note);
  }
  const gone = keys.filter((key) => !present.has(key) && drafts[key]?.isText && drafts[key].value);
  const texts = gone.map((key) => drafts[key].value);
  if (gone.length) notes.set(addNote("Your text is kept, in case it was not saved:", gone, texts), gone);
}

// Carries text, chosen files and focus over to the elements that replace theirs.
export function keepingDrafts(change) {
  const keys = find(FIELDS).map(keyOf);
  const files = new Map(find("[type=file]").map((input) => [keyOf(input), input]));
  const focused = document.activeElement;
  const focusKey = focused && isPosted(focused) && keyOf(focused);
  change();
  restore();
  showUnsent(keys);
  for (const input of find("[type=file]")) {
    const old = files.get(keyOf(input));
    if (!old?.files.length || old === input) continue;
    input.files = old.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
  if (focusKey && !focused.isConnected) {
    const successor = find(`${FIELDS}, button:not([hidden])`).find((control) => keyOf(control) === focusKey);
    successor?.focus({ preventScroll: true });
    if (successor?.selectionStart != null) successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}

// A form that met an outage may have been recorded. With the same nonce and values, it counts once.
function reuseNonce(form) {
  const nonce = form.elements.nonce;
  if (!nonce) return;
  const own = Object.values(drafts).filter((draft) => draft.form === formKey(form));
  nonce.value = own.find((draft) => draft.nonce)?.nonce ?? nonce.value;
  for (const draft of own) draft.nonce = nonce.value;
  write("drafts", drafts);
}

// The desk redirects after each change that it accepts, and marks the page if a worker refused it.
function wasAccepted(sent) {
  const [visit] = performance.getEntriesByType("navigation");
  const isAnswer = visit?.type === "navigate" && document.referrer && Date.now() - sent.at < SEND_MS;
  return isAnswer && visit.redirectCount > 0 && !("refused" in document.body.dataset);
}

export function startDrafts() {
  const sent = read("sent");
  // Nothing is shown until the next sign-in, whose redirect must not count as the form's.
  if (!document.getElementById("drafts")) return write("sent", sent && { ...sent, at: 0 });
  write("sent", null);
  drafts = read("drafts") ?? {};
  if (sent && wasAccepted(sent)) {
    // One form may save what was typed in another, which then shows it without help.
    const shown = new Map(find(FIELDS).map((field) => [keyOf(field), field[property(field)]]));
    discard((key, draft) => draft.form === sent.form || draft.value === shown.get(key));
  }

  const restored = restore();
  for (const field of restored) field.classList.add("restored");
  if (restored.length) {
    addNote("What you typed earlier is filled in again.", restored.map(keyOf), [], () => {
      for (const field of find(".restored")) field.classList.remove("restored"), field.form.reset();
      restore();
    });
  }
  showUnsent(Object.keys(drafts).filter((key) => drafts[key].form === sent?.form));

  document.addEventListener("input", save);
  document.addEventListener("submit", ({ target: form }) => {
    if (form.method !== "post" || !form.hasAttribute("action")) return;
    if (form.getAttribute("action") === "/logout") discard(() => true);
    reuseNonce(form);
    write("sent", { form: formKey(form), at: Date.now() });
  });
}
