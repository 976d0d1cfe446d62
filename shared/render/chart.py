"""A candle chart with a plan's levels, made to be read in a dark chat on a phone."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from shared.events.alerts import Signal
from shared.events.recommendations import Plan
from shared.formats.numbers import show_price
from shared.formats.text import capital
from shared.market.source import Bar
from shared.render.canvas import (
    BACKGROUND,
    DOWN,
    ENTRY,
    MARGIN,
    MUTED,
    STOP,
    TARGET,
    UP,
    blank_figure,
    draw_grid,
    draw_heading,
    label_style,
    to_png,
)
from shared.render.time_axis import bar_time, time_labels
from shared.trading.holding import bars_timeframe
from shared.trading.levels import side_of
from shared.trading.timeframes import DAILY, show_timeframe

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CANDLES = 60
FAR_RANGES = 2  # A level further than this many ranges from the candles would flatten them.

_MIN_RANGE = 0.1  # Of the price: a few quiet bars must not push a sound plan off the scale.
_MIN_SLOTS = 20  # So that a few bars are not drawn very wide.
_BOTTOM, _TOP, _LEADER = 0.15, 0.87, 0.035  # Shares of the figure.
_LABEL_GAP = 0.098  # A label's height with padding, as a share of the plot's height.


class Level(NamedTuple):
    name: str
    price: float
    colour: str


def draw_chart(
    signal: Signal, plan: Plan | None, bars: Sequence[Bar], source: str, timeframe: str = DAILY
) -> bytes:
    """A PNG of the latest bars. Needs at least one bar. It blocks, so call it in a thread."""
    return to_png(lambda: lay_out(signal, plan, bars, source, timeframe))


def lay_out(
    signal: Signal, plan: Plan | None, bars: Sequence[Bar], source: str, timeframe: str = DAILY
) -> "Figure":
    """The returned figure is reused by the next call."""
    bars, levels = bars[-CANDLES:], _levels(plan)
    figure = blank_figure()
    axes = figure.add_axes((0, _BOTTOM, 1, _TOP - _BOTTOM), facecolor=BACKGROUND)
    axes.set_xlim(len(bars) - max(len(bars), _MIN_SLOTS) - 1, len(bars) + 0.5)
    axes.set_ylim(*_price_range(bars, levels))

    _draw_candles(axes, bars)
    times = time_labels(bars, signal.asset, timeframe, max(len(bars), _MIN_SLOTS))
    left = MARGIN + _draw_scales(axes, times) / figure.bbox.width
    right = 1 - 2 * MARGIN - _draw_levels(axes, levels) / figure.bbox.width
    axes.set_position((left, _BOTTOM, right - left - _LEADER * bool(levels), _TOP - _BOTTOM))

    side = side_of(signal.direction)
    draw_heading(figure, f"{signal.ticker} {side}", _caption(signal, plan, timeframe))
    when = bar_time(bars[-1], signal.asset, timeframe)
    last = f"last bar {when}, close {_price_text(bars[-1].close)}"
    figure.text(MARGIN, 0.03, f"{source} · {last}", color=MUTED, size=13)
    return figure


def _caption(signal: Signal, plan: Plan | None, timeframe: str) -> str:
    caption = capital(show_timeframe(timeframe))
    if (own := bars_timeframe(signal)) != timeframe:
        caption += f", no {show_timeframe(own)} bars"
    return caption if plan else f"{caption}, no plan"


def _levels(plan: Plan | None) -> list[Level]:
    """The lowest first."""
    if plan is None:
        return []
    levels = [Level("Entry", plan.entry, ENTRY), Level("Stop", plan.stop, STOP)]
    for number, target in enumerate(plan.targets, 1):
        levels.append(Level(f"T{number}" if len(plan.targets) > 1 else "Target", target, TARGET))
    return sorted(levels, key=lambda level: level.price)


def _price_range(bars: Sequence[Bar], levels: Sequence[Level]) -> tuple[float, float]:
    low, high = min(bar.low for bar in bars), max(bar.high for bar in bars)
    reach = FAR_RANGES * max(high - low, abs(high) * _MIN_RANGE if len(bars) < _MIN_SLOTS else 0)
    near = [level.price for level in levels if low - reach <= level.price <= high + reach]
    low, high = min([low, *near]), max([high, *near])
    padding = 0.07 * (high - low) or 0.01 * abs(high) or 1
    return low - padding, high + padding


def _draw_candles(axes: "Axes", bars: Sequence[Bar]) -> None:
    """Candles are placed by index, so weekends and holidays leave no gap."""
    places = range(len(bars))
    colours = [UP if bar.close >= bar.open else DOWN for bar in bars]
    axes.vlines(places, [b.low for b in bars], [b.high for b in bars], colours, lw=1.2, zorder=3)
    heights, bottoms = [b.close - b.open for b in bars], [b.open for b in bars]
    # The edge keeps a candle visible when its open equals its close.
    axes.bar(places, heights, 0.58, bottoms, color=colours, edgecolor=colours, lw=1, zorder=3)


def _draw_scales(axes: "Axes", times: dict[int, str]) -> float:
    """Returns the width of the price scale, in pixels."""
    from matplotlib.ticker import MaxNLocator

    low, high = axes.get_ylim()
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    decimals = max(0, -math.floor(math.log10((ticks[1] - ticks[0]) * 1.001)))
    prices = [price for price in ticks if low <= price <= high]
    axes.set_yticks(prices, [f"{price:.{decimals}f}" for price in prices])
    axes.set_xticks(list(times), list(times.values()))
    return draw_grid(axes)


def _draw_levels(axes: "Axes", levels: Sequence[Level]) -> float:
    """Returns the width of the widest label, in pixels. Off-scale levels get no line."""
    low, high = axes.get_ylim()
    heights = [(level.price - low) / (high - low) for level in levels]
    widest = 0.0
    for level, height, place in zip(levels, heights, _spread(heights), strict=True):
        arrow = "▲ " if height > 1 else "▼ " if height < 0 else ""
        if not arrow:
            style, layer = ("-", 2.5) if level.name == "Entry" else ("--", 2)
            axes.axhline(level.price, color=level.colour, lw=1.6, linestyle=style, zorder=layer)
            leader = ([1, 1.05], [height, place])
            axes.plot(*leader, color=level.colour, lw=1.6, transform=axes.transAxes, clip_on=False)
        label = axes.text(
            1.06,
            place,
            f"{arrow}{level.name} {_price_text(level.price)}",
            transform=axes.transAxes,
            va="center",
            **label_style(level.colour),
        )
        widest = max(widest, label.get_window_extent().width)
    return widest


def _spread(heights: Sequence[float]) -> list[float]:
    """Positions for labels at ascending heights. Overlapping ones stack around their mean."""
    stacks: list[list[float]] = []

    def lowest(stack: list[float]) -> float:
        span = _LABEL_GAP * (len(stack) - 1)
        return min(
            max(sum(stack) / len(stack) - span / 2, _LABEL_GAP / 2), 1 - span - _LABEL_GAP / 2
        )

    for height in heights:
        stack = [min(max(height, 0), 1)]
        while stacks and lowest(stacks[-1]) + _LABEL_GAP * len(stacks[-1]) > lowest(stack):
            stack = stacks.pop() + stack
        stacks.append(stack)
    return [lowest(stack) + _LABEL_GAP * rank for stack in stacks for rank in range(len(stack))]


def _price_text(price: float) -> str:
    """As on the card, unless so many digits would leave no room for the candles."""
    return text if len(text := show_price(price)) <= 13 else f"{price:.7g}"
