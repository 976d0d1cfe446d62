// Browser notifications. They go through a service worker, which Android requires.
const WORKER = "/static/notification_worker.js";
const SHOWN = "/notifications/shown"; // The tags that any tab has shown, as an entry in a cache.

const isSupported = isSecureContext && "Notification" in window && "serviceWorker" in navigator;
const isOn = () => isSupported && Notification.permission === "granted" && localStorage.getItem("notify") === "on";

async function activeWorker() {
  const registration = await navigator.serviceWorker.register(WORKER);
  const starting = registration.installing ?? registration.waiting;
  while (!registration.active) {
    if (starting.state === "redundant") throw new Error("its service worker did not start");
    await new Promise((changed) => (starting.onstatechange = changed));
  }
  return registration;
}

// Tabs take turns, so that only the first to learn of something shows it.
const sync = ({ quietly = false } = {}) =>
  navigator.locks.request("notifications", async () => {
    const response = await fetch("/notifications", { signal: AbortSignal.timeout(8000) });
    if (!response.ok) throw new Error("the desk did not answer");
    const { notifications } = await response.json();
    const tags = notifications.map((each) => each.tag);
    const cache = await caches.open("notifications");
    const shown = (await (await cache.match(SHOWN))?.json()) ?? [];
    const worker = (await navigator.serviceWorker.getRegistration(WORKER)) ?? (await activeWorker());
    for (const old of await worker.getNotifications()) if (!tags.includes(old.tag)) old.close();
    for (const { tag, title, body, url, is_new } of quietly ? [] : notifications) {
      if (is_new && !shown.includes(tag)) await worker.showNotification(title, { tag, body, data: url, icon: "/static/icon.svg" });
    }
    await cache.put(SHOWN, new Response(JSON.stringify(tags)));
  });

export const checkNotifications = () => isOn() && sync().then(() => showState(), showState);

function state() {
  if (!isSecureContext) return ["Notifications need the desk at an https address, or at localhost."];
  if (!isSupported) return ["This browser cannot show notifications. Discord can."];
  if (Notification.permission === "denied") return ["Notifications are blocked in this browser's settings for the desk."];
  if (!isOn()) return ["Hear of new cards, reminders and open trades.", "Turn on notifications"];
  return ["Notifications are on while a desk tab is open. A phone stops a tab in the background, so rely on Discord there.", "Turn off notifications"];
}

function showState(error) {
  const [words, label] = state();
  const footer = document.getElementById("notifications");
  if (!footer) return; // Signing out empties the page, perhaps during a check.
  const [text, button] = footer.children;
  const wanted = error ? `Notifications are not working: ${error.message}` : words;
  if (text.textContent !== wanted) text.textContent = wanted;
  Object.assign(button, { textContent: label ?? "", hidden: !label });
  footer.hidden = false;
}

async function toggle() {
  if (isOn()) return localStorage.removeItem("notify");
  if ((await Notification.requestPermission()) !== "granted") return;
  const worker = await activeWorker();
  await sync({ quietly: true }); // What is already on the desk is not news.
  await worker.showNotification("Notifications are on", { body: "A new card will look like this.", data: "/" });
  localStorage.setItem("notify", "on");
}

export function startNotifications() {
  const button = document.querySelector("#notifications button");
  if (!button) return;
  button.onclick = () => toggle().then(() => showState(), showState);
  addEventListener("storage", () => showState());
  addEventListener("focus", () => showState());
  showState();
}
