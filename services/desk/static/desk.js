// Every page works without this. It starts the desk's scripts, and adds Copy buttons and file drops.
import { startChoices } from "./choices.js";
import { setClock, tick } from "./clocks.js";
import { startDrafts } from "./drafts.js";
import { startGuard } from "./guard.js";
import { startLiveUpdates } from "./live.js";
import { startNotifications } from "./notifications.js";

function enableCopyButtons() {
  for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
    button.hidden = false;
    button.onclick = async () => {
      await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
      button.textContent = "Copied";
    };
  }
}

// A broker's file is imported as soon as it is chosen, or dropped anywhere on the page.
function enableImport() {
  const form = document.getElementById("import");
  if (!form) return;
  const input = form.elements.file;
  const send = () => {
    if (!input.files.length) return;
    form.querySelector("button").textContent = "Importing…";
    form.requestSubmit();
  };
  const onFiles = (type, handle) =>
    document.addEventListener(type, (drag) => {
      if (!drag.dataTransfer?.types.includes("Files")) return;
      drag.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      handle?.(drag.dataTransfer.files);
    });
  input.onchange = send;
  onFiles("dragover");
  onFiles("dragleave");
  onFiles("drop", (files) => {
    input.files = files;
    send();
  });
}

startGuard();
setClock(document);
startLiveUpdates();
enableCopyButtons();
enableImport();
tick();
setInterval(tick, 1000);
startNotifications();
startChoices();
startDrafts();
