// Running ages and countdowns.

// The desk's clock, which may not be this device's.
let skew = 0;
export const setClock = (page) => { skew = Date.parse(page.body.dataset.now) - Date.now(); };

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

export function tick() {
  for (const time of document.querySelectorAll("time[data-since], time[data-until]")) {
    const seconds = (Date.parse(time.dateTime) - Date.now() - skew) / 1000;
    const isCountdown = "until" in time.dataset;
    const text = isCountdown ? remaining(seconds) : span(Math.max(0, -seconds));
    if (isCountdown && seconds <= 0 && time.textContent !== text) dispatchEvent(new Event("timeup"));
    time.textContent = text;
    time.classList.toggle("soon", isCountdown && seconds < 300);
  }
}
