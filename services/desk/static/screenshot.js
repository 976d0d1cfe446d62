// <screenshot-drop>: fills its form's file input from a paste or a drop, and previews the image.
// Nothing is sent until the trader confirms.
const HINT = "Or paste a screenshot, or drop it on this card.";
const MAX_BYTES = 10 * 2 ** 20;
const PREVIEW_WIDTH = 1200;

customElements.define("screenshot-drop", class extends HTMLElement {
  connectedCallback() {
    if (this.shadowRoot) return;
    this.hint = Object.assign(document.createElement("p"), { role: "status" });
    this.canvas = Object.assign(document.createElement("canvas"), { part: "preview", role: "img", ariaLabel: "Your screenshot" });
    this.attachShadow({ mode: "open" }).append(this.hint, this.canvas);
    queueMicrotask(() => this.preview()); // By then a live update has carried over any chosen file.
  }

  get input() {
    return this.closest("form").elements.screenshot;
  }

  say(text, isRefusal = false) {
    Object.assign(this.hint, { textContent: text, part: isRefusal ? "hint refused" : "hint" });
  }

  choose(files) {
    const one = new DataTransfer();
    one.items.add([...files].find((file) => file.type.startsWith("image/")) ?? files[0]);
    this.input.files = one.files;
    this.preview();
    this.scrollIntoView({ block: "nearest" });
  }

  async preview() {
    const [file] = this.input.files;
    this.canvas.hidden = true;
    if (!file) return this.say(HINT);
    const image = file.size <= MAX_BYTES && (await createImageBitmap(file).catch(() => null));
    if (file !== this.input.files[0]) return;
    if (!image) {
      this.input.value = "";
      const cause = file.size > MAX_BYTES ? "is over 10 MiB" : "is damaged, or is not a PNG, JPEG, GIF or WebP image";
      return this.say(`${file.name} ${cause}. Choose another.`, true);
    }
    const scale = Math.min(1, PREVIEW_WIDTH / image.width);
    Object.assign(this.canvas, { width: image.width * scale, height: image.height * scale, hidden: false });
    this.canvas.getContext("2d").drawImage(image, 0, 0, this.canvas.width, this.canvas.height);
    this.say("Press Confirm to send this screenshot.");
  }
});

// A file goes to the prompt that it was aimed at, or to the only one. It is never a guess.
function receive(event, files) {
  const all = [...document.querySelectorAll("screenshot-drop")];
  if (!all.length || !files.length) return;
  event.preventDefault();
  const aimedAt = all.find((each) => each.closest("article").contains(event.target));
  const receiver = aimedAt ?? (all.length === 1 ? all[0] : null);
  for (const each of all) {
    if (each === receiver) each.choose(files);
    else if (receiver) each.preview(); // Which clears an earlier refusal.
    else each.say("Several alerts are waiting: drop it on one, or paste it in that one's note.", true);
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.name === "screenshot") target.form.querySelector("screenshot-drop")?.preview();
});
document.addEventListener("paste", (paste) => {
  // Cells copied from a spreadsheet come as text and as a picture, and a field wants the text.
  const isText = paste.target.matches?.("input:not([type=file]), textarea") && paste.clipboardData.getData("text");
  if (!isText) receive(paste, paste.clipboardData.files);
});
document.addEventListener("drop", (drop) => receive(drop, drop.dataTransfer.files));
document.addEventListener("dragover", (drag) => {
  if (drag.dataTransfer.types.includes("Files") && document.querySelector("screenshot-drop")) drag.preventDefault();
});
