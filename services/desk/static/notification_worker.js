// Opens what a notification is about. It handles no requests, and caches no pages.
async function open(path) {
  const tabs = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const showing = tabs.find((tab) => new URL(tab.url).pathname === path);
  return showing ? showing.focus() : clients.openWindow(path);
}

addEventListener("install", () => skipWaiting());
addEventListener("notificationclick", (click) => {
  click.notification.close();
  click.waitUntil(open(click.notification.data));
});
