// <price-chart>: candles with a plan's levels, fills and other alerts. It draws in shadow DOM, so
// a live update sees unchanged markup. The library is loaded when a chart first has bars to show.
import { guardingAnswers } from "./guard.js";

const LIBRARY = "/static/lightweight-charts/lightweight-charts.standalone.production.mjs";
const REFRESH_MS = 20_000;
const PATIENCE_MS = 15_000;
const BARS_BEFORE = 50;
const LABEL_PIXELS = 70; // The room at the right for a level's name, and again for its price.
const LEVEL_COLOURS = { entry: "blue", stop: "red", target: "green" };
const MARK_COLOURS = { signal: "blue", earlier: "soft", fill: "amber" };
// The times of bars are already on New York's clock.
const DAY = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

const darkMode = matchMedia("(prefers-color-scheme: dark)");
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function make(tag, part, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (part) element.part = part;
  element.append(...children);
  return element;
}

// One chart. It outlives its element, so that zoom and position survive when that is replaced.
class View {
  constructor(url, ticker) {
    Object.assign(this, { url, ticker, lines: [] });
    this.legend = make("p", "legend");
    this.plot = make("div", "plot", { tabIndex: 0, role: "img", onkeydown: (key) => this.onKey(key) });
    this.plot.ariaLabel = `Chart of ${ticker}. Arrow keys move it, plus and minus zoom. Its figures follow.`;
    this.caption = make("p", "caption", {}, "Loading the chart…");
    this.list = make("ul", "list");
    const credit = make("a", "credit", { href: "https://www.tradingview.com/", target: "_blank", rel: "noreferrer" });
    credit.append("TradingView Lightweight Charts™ © 2026 TradingView, Inc.");
    this.figures = make("details", "figures", {}, make("summary", "summary", {}, "The chart as text"), this.list);
    this.picture = make("slot"); // The card's own picture, for when no bars can be had now.
    this.drawn = [this.legend, this.plot, this.figures, credit];
    this.root = make("div", "root", {}, this.picture, this.legend, this.plot, this.caption, this.figures, credit);
    this.reveal("loading");
    // The page scrolls past the chart, unless Ctrl is held, as it is in a trackpad's pinch.
    this.plot.addEventListener("wheel", (wheel) => {
      if (!wheel.ctrlKey && Math.abs(wheel.deltaY) >= Math.abs(wheel.deltaX)) wheel.stopPropagation();
    }, { capture: true, passive: true });
  }

  // The space is kept while loading, so that the page barely moves when the bars come.
  reveal(state) {
    this.picture.style.display = state === "empty" ? "" : "none";
    for (const each of this.drawn) {
      each.hidden = state === "empty";
      each.style.visibility = state === "loading" ? "hidden" : "";
    }
  }

  async load() {
    clearTimeout(this.timer);
    if (!this.root.isConnected) return this.close();
    const turn = (this.turn = Symbol());
    let wait = REFRESH_MS;
    try {
      if (this.isInView && !document.hidden) {
        const response = await fetch(this.url, { signal: AbortSignal.timeout(8000) });
        if (!response.ok) throw new Error(response.statusText);
        const text = await response.text();
        if (turn !== this.turn) return;
        if (response.status === 202) wait = this.waitForBars();
        else await this.show(text);
      }
    } catch {
      this.fail("The desk is not answering.");
    }
    if (turn === this.turn) this.timer = setTimeout(() => this.load(), wait);
  }

  waitForBars() {
    this.askedAt ??= Date.now();
    if (Date.now() - this.askedAt < PATIENCE_MS) return 400;
    this.fail("The monitor worker has sent no bars: see Status.");
    return 3000;
  }

  fail(cause) {
    this.text = null;
    guardingAnswers(() => {
      this.caption.textContent = this.data ? `${this.data.caption} Not updating. ${cause}` : cause;
      if (!this.data) this.reveal("empty");
    });
  }

  async show(text) {
    this.askedAt = null;
    if (text === this.text) return;
    const data = JSON.parse(text);
    if (!data.bars.length) return this.fail(data.caption);
    this.library = await import(LIBRARY);
    const before = this.data;
    Object.assign(this, { text, data });
    guardingAnswers(() => {
      this.reveal("drawn");
      this.caption.textContent = data.caption;
    });
    if (!this.chart) this.create();
    const [first, last] = [Math.max(0, data.start - BARS_BEFORE), data.bars.length - 1];
    this.series.setData(data.bars.map(([time, open, high, low, close]) => ({ time, open, high, low, close })));
    this.paint();
    if (before?.intraday !== data.intraday) {
      const margin = LABEL_PIXELS / Math.max(LABEL_PIXELS, this.plot.clientWidth - 2 * LABEL_PIXELS);
      this.chart.timeScale().setVisibleLogicalRange({ from: first, to: last + Math.max(4, (last - first) * margin) });
    }
    this.legend.textContent = this.describe(last);
    const lines = [
      ...data.levels.map((level) => `${level.name} ${level.text}`),
      ...data.marks.map((mark) => mark.text),
      ...data.bars.slice(-5).map((_, n, recent) => this.describe(last - recent.length + 1 + n)),
    ];
    this.list.replaceChildren(...lines.map((line) => make("li", "", {}, line)));
  }

  describe(index) {
    const [, ...prices] = this.data.bars[index];
    const when = prices.pop();
    return `${when} ${prices.map((price, n) => `${"OHLC"[n]}\u00a0${price.toFixed(this.data.places)}`).join(" ")}`;
  }

  create() {
    const { createChart, createSeriesMarkers, CandlestickSeries, CrosshairMode, TickMarkType } = this.library;
    this.chart = createChart(this.plot, {
      autoSize: true,
      // The logo needs an inline style, which the content policy forbids. The credit replaces it.
      layout: { attributionLogo: false, background: { color: "transparent" }, fontSize: 11 },
      localization: { locale: "en-US" },
      crosshair: { mode: CrosshairMode.Normal, vertLine: { labelVisible: false } },
      handleScroll: { vertTouchDrag: false },
      handleScale: { axisPressedMouseMove: { price: !matchMedia("(pointer: coarse)").matches } },
      rightPriceScale: { borderVisible: false, scaleMargins: { top: 0.08, bottom: 0.08 } },
      timeScale: {
        borderVisible: false,
        minBarSpacing: 0.2,
        lockVisibleTimeRangeOnResize: true,
        tickMarkFormatter: (time, type) => (type === TickMarkType.DayOfMonth ? DAY.format(time * 1000) : null),
      },
    });
    this.series = this.chart.addSeries(CandlestickSeries, {
      borderVisible: false,
      priceLineVisible: false,
      lastValueVisible: false,
      autoscaleInfoProvider: (ofBars) => this.withLevels(ofBars()),
    });
    this.markers = createSeriesMarkers(this.series);
    this.chart.subscribeCrosshairMove(({ logical }) => {
      this.legend.textContent = this.describe(logical in this.data.bars ? logical : this.data.bars.length - 1);
    });
  }

  // The scale takes in each level, unless it is so far away that the candles would be flat.
  withLevels(scale) {
    if (!scale?.priceRange) return scale;
    const { minValue: low, maxValue: high } = scale.priceRange;
    const reach = 2 * Math.max(high - low, 0.1 * high);
    const near = this.data.levels.map((level) => level.price).filter((price) => price > low - reach && price < high + reach);
    return { ...scale, priceRange: { minValue: Math.min(low, ...near), maxValue: Math.max(high, ...near) } };
  }

  paint() {
    if (!this.chart) return;
    const { bars, levels, marks, places, intraday } = this.data;
    const [up, down] = [colour("green"), colour("red")];
    this.chart.applyOptions({
      layout: { textColor: colour("soft") },
      grid: { vertLines: { visible: false }, horzLines: { color: colour("line") } },
      timeScale: { timeVisible: intraday },
    });
    // A level may have finer digits than the bars, and must not be rounded to another price.
    const digits = Math.min(10, Math.max(places, ...levels.map((level) => level.text.split(".")[1]?.length ?? 0)));
    this.series.applyOptions({
      upColor: up, wickUpColor: up, downColor: down, wickDownColor: down,
      priceFormat: { type: "price", precision: digits, minMove: 1 / 10 ** digits },
    });
    for (const line of this.lines) this.series.removePriceLine(line);
    this.lines = levels.map(({ kind, name, price }) =>
      this.series.createPriceLine({
        price,
        title: name,
        color: colour(LEVEL_COLOURS[kind]),
        axisLabelTextColor: colour("on-colour"),
        lineStyle: this.library.LineStyle.Dashed,
      }));
    this.markers.setMarkers(marks.filter((mark) => mark.bar !== null).map((mark) => ({
      time: bars[mark.bar][0],
      position: mark.up ? "belowBar" : "aboveBar",
      shape: mark.up ? "arrowUp" : "arrowDown",
      color: colour(MARK_COLOURS[mark.kind]),
      size: mark.kind === "earlier" ? 0.6 : 1,
      text: mark.label,
    })));
  }

  onKey(key) {
    const move = { ArrowLeft: [-1, -1], ArrowRight: [1, 1], "+": [2, 0], "=": [2, 0], "-": [-2, 0] }[key.key];
    if (!move || !this.chart || key.ctrlKey || key.metaKey || key.altKey) return;
    key.preventDefault();
    const { from, to } = this.chart.timeScale().getVisibleLogicalRange();
    const step = (to - from) / 10;
    this.chart.timeScale().setVisibleLogicalRange({ from: from + move[0] * step, to: to + move[1] * step });
  }

  close() {
    this.turn = null;
    this.chart?.remove();
    this.chart = null;
    if (views.get(this.url) === this) views.delete(this.url);
  }
}

const views = new Map();
darkMode.addEventListener("change", () => views.forEach((view) => view.paint()));
document.addEventListener("visibilitychange", () => views.forEach((view) => view.load()));

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (!target.isConnected) continue;
    target.view.isInView = isIntersecting;
    target.view.load();
  }
}, { rootMargin: "300px" });

customElements.define("price-chart", class extends HTMLElement {
  connectedCallback() {
    const url = this.getAttribute("src");
    if (!views.has(url)) views.set(url, new View(url, this.getAttribute("ticker")));
    this.view = views.get(url);
    (this.shadowRoot ?? this.attachShadow({ mode: "open" })).append(this.view.root);
    watcher.observe(this);
  }

  disconnectedCallback() {
    watcher.unobserve(this);
  }
});
