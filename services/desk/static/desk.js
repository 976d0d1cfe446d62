// Every page works without this. It adds live updates, running clocks, Copy buttons and file drops.
"use strict";

// The desk's clock, which may not be this device's.
let skew = 0;
const setClock = (page) => { skew = Date.parse(page.body.dataset.now) - Date.now(); };

function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)}s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)}m`;
  if (seconds < 172800) return `${Number((seconds / 3600).toFixed(1))}h`;
  return `${Math.round(seconds / 86400)}d`;
}

function remaining(seconds) {
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (seconds <= 0) return "Time is up";
  if (seconds >= 86400) return `${span(seconds)} left`;
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:` : "";
  return `${hours}${two((seconds / 60) % 60)}:${two(seconds % 60)} left`;
}

function tick() {
  for (const time of document.querySelectorAll("time[data-since], time[data-until]")) {
    const seconds = (Date.parse(time.dateTime) - Date.now() - skew) / 1000;
    const isCountdown = "until" in time.dataset;
    time.textContent = isCountdown ? remaining(seconds) : span(Math.max(0, -seconds));
    time.classList.toggle("soon", isCountdown && seconds < 300);
  }
}

// What the server last sent for each element, ignoring its timers and its forms' nonces.
const sent = new WeakMap();
const markupOf = (element) => element.outerHTML.replace(/(<time [^>]*>)[^<]*|name="nonce" value="\w*"/g, "$1");

function remember(region) {
  for (const element of [region, ...region.querySelectorAll("[id]")]) {
    sent.set(element, markupOf(element));
  }
}

// Replace only the children that changed, so that focus, typing and a chosen file all stay.
function merge(region, fresh) {
  const wanted = [...fresh.children];
  const ids = new Set(wanted.map((child) => child.id));
  for (const child of [...region.children]) if (!ids.has(child.id)) child.remove();

  let before = null;
  for (const next of wanted) {
    let child = [...region.children].find((each) => each.id === next.id);
    if (child && "live" in child.dataset) {
      child.className = next.className;
      merge(child, next);
    } else if (!child || sent.get(child) !== markupOf(next)) {
      remember(next);
      if (child) child.replaceWith(next);
      else if (before) before.after(next);
      else region.prepend(next);
      child = next;
    }
    before = child;
  }
}

// A new card moves the others, and a revision changes what its buttons mean. A click that was
// aimed a moment ago must not land on the wrong Take.
const buttonPositions = () =>
  [...document.querySelectorAll(".answers")]
    .map((form) => [form.action, form.elements.revision?.value, form.getBoundingClientRect().top])
    .join();

function lockButtons() {
  document.body.classList.add("moving");
  clearTimeout(lockButtons.timer);
  lockButtons.timer = setTimeout(() => document.body.classList.remove("moving"), 600);
}

let title = document.title;

function showConnection(isUp) {
  const link = document.getElementById("link");
  link.textContent = isUp ? "Live" : "Not live";
  link.className = isUp ? "link up" : "link down";
  // A hidden tab shows nothing but its title, whose count of cards is now unknown.
  document.title = isUp ? title : "Not live · Committee";
}

let refreshing = false;
let refreshAgain = false;

async function refresh() {
  if (refreshing) return void (refreshAgain = true);
  refreshing = true;
  try {
    // On a static page only the header is refreshed, and every page has the same header.
    const isLive = document.querySelector("main [data-live]");
    const response = await fetch(isLive ? location.href : "/status", { signal: AbortSignal.timeout(8000) });
    if (response.ok || response.status === 503) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      setClock(page);
      if (isLive && response.ok) title = page.title;
      const positions = buttonPositions();
      // While Redis is unreachable the page stays as it was, and the header says why.
      const regions = response.ok ? outerRegions() : [document.getElementById("banners")];
      for (const region of regions) merge(region, page.getElementById(region.id));
      if (buttonPositions() !== positions) lockButtons();
      tick();
    }
    showConnection(response.ok);
  } catch {
    showConnection(false);
  }
  refreshing = false;
  if (refreshAgain) {
    refreshAgain = false;
    refresh();
  }
}

const outerRegions = () => document.querySelectorAll("[data-live]:not([data-live] *)");

function startLiveUpdates() {
  outerRegions().forEach(remember);
  let changes;
  const connect = () => {
    changes?.close();
    changes = new EventSource("/live");
    changes.onmessage = refresh;
    changes.onerror = () => {
      showConnection(false);
      // The browser retries a dropped connection by itself, but not a proxy's 502.
      if (changes.readyState === EventSource.CLOSED) setTimeout(connect, 5000);
    };
  };
  // A browser allows a host six connections, so a hidden tab closes its own and polls.
  const adjust = () => (document.hidden ? changes?.close() : connect());
  setInterval(() => document.hidden && refresh(), 15000);
  addEventListener("pageshow", adjust);
  document.addEventListener("visibilitychange", adjust);
  addEventListener("pagehide", () => changes?.close());
}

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

// The second click of a double click would land on the next page, and so on the next card.
lockButtons();
document.addEventListener("click", (click) => {
  if (click.detail > 1 && click.target.closest("form[method=post] button")) click.preventDefault();
});

setClock(document);
if (outerRegions().length) startLiveUpdates();
enableCopyButtons();
enableImport();
tick();
setInterval(tick, 1000);
