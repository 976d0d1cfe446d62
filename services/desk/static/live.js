// Keeps a page current: the server says that something changed, and the page is fetched and merged.
import { restoreChoices } from "./choices.js";
import { setClock, tick } from "./clocks.js";
import { keepingDrafts } from "./drafts.js";
import { guardingAnswers } from "./guard.js";
import { checkNotifications } from "./notifications.js";

const SILENCE_MS = 25000; // The server writes at least every 20 seconds.
const HIDDEN_POLL_MS = 10000;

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

const outerRegions = () => document.querySelectorAll("[data-live]:not([data-live] *)");

let title = document.title;
let isStreamDown = false;

function showConnection(isUp) {
  const link = document.getElementById("link");
  link.textContent = isUp ? "Live" : "Not live";
  link.className = isUp ? "link up" : "link down";
  // A hidden tab shows nothing but its title, whose count of cards is now unknown.
  document.title = isUp ? title : "Not live · Committee";
}

function show(page, regions) {
  setClock(page);
  guardingAnswers(() =>
    keepingDrafts(() => {
      for (const region of regions) {
        const fresh = page.getElementById(region.id);
        if (!fresh) continue;
        merge(region, fresh);
        region.toggleAttribute("data-live", "live" in fresh.dataset);
      }
      restoreChoices();
    }),
  );
  const isHalted = Boolean(document.getElementById("halted"));
  for (const button of document.querySelectorAll("[data-off-in-halt]")) button.disabled = isHalted;
  tick();
}

function goToSignIn() {
  const back = document.body.dataset.back || location.pathname + location.search;
  document.body.replaceChildren(); // At once, since the next page may be slow to come.
  location.replace(`/login?${new URLSearchParams({ back })}`);
}

async function update() {
  // On a static page only the header is refreshed, and every page has the same header.
  const isLive = document.querySelector("main [data-live]");
  const response = await fetch(isLive ? location.href : "/banners", { signal: AbortSignal.timeout(8000) });
  if (response.status === 401) return goToSignIn();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("banners")) throw new Error("the answer is not one of the desk's pages");
  if (isLive && response.ok) title = page.title;
  document.body.classList.remove("offline");
  // While Redis is unreachable the page stays as it was, and the header says why.
  show(page, isLive && response.ok ? outerRegions() : [document.getElementById("banners")]);
  showConnection(response.ok && !isStreamDown);
  if (response.ok) checkNotifications();
}

let refreshing = false;
let refreshAgain = false;
let refreshedAt = Date.now();
let isLeaving = false; // Leaving a page cuts its requests, which says nothing about the desk.

async function refresh() {
  if (refreshing) return void (refreshAgain = true);
  refreshing = true;
  refreshedAt = Date.now();
  try {
    await update();
  } catch {
    if (!isLeaving) {
      document.body.classList.add("offline");
      showConnection(false);
    }
  }
  refreshing = isLeaving = false;
  if (refreshAgain) {
    refreshAgain = false;
    refresh();
  }
}

export function startLiveUpdates() {
  // A page with no header tells this browser's other tabs to check their session.
  const tabs = new BroadcastChannel("session");
  if (!document.getElementById("banners")) return tabs.postMessage("check");
  tabs.onmessage = refresh;

  outerRegions().forEach(remember);
  let changes;
  const connect = () => {
    changes?.close();
    changes = new EventSource("/live");
    changes.onmessage = () => {
      isStreamDown = false;
      refresh();
    };
    changes.onerror = () => {
      isStreamDown = true;
      refresh();
      // The browser retries a dropped connection by itself, but not a proxy's 502.
      if (changes.readyState === EventSource.CLOSED) setTimeout(adjust, 5000);
    };
  };
  // A browser allows a host six connections, so a hidden tab closes its own and polls.
  const adjust = () => {
    if (!document.hidden) return connect();
    changes?.close();
    isStreamDown = false;
  };
  setInterval(() => Date.now() - refreshedAt > (document.hidden ? HIDDEN_POLL_MS : SILENCE_MS) && refresh(), 1000);
  addEventListener("timeup", () => setTimeout(refresh, 500));
  addEventListener("pageshow", adjust);
  document.addEventListener("visibilitychange", adjust);
  addEventListener("beforeunload", () => (isLeaving = true));
  addEventListener("pagehide", () => changes?.close());
}
