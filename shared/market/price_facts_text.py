"""Summarise daily bars, one fact per line. A measure with too few bars is omitted."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from shared.events.alerts import Asset
from shared.formats.numbers import show_count, show_price
from shared.formats.text import counted
from shared.market.bars import day_of
from shared.market.indicators import (
    average_true_range,
    last_year,
    moving_average,
    relative_strength_index,
)
from shared.market.source import Bar
from shared.market.swings import find_swings
from shared.market.volume import relative_volume
from shared.trading.levels import quoted_places

_RETURNS = {"a week": 7, "a month": 30, "a quarter": 91, "half a year": 182, "a year": 365}
_AVERAGES = (20, 50, 200)
_RECENT = 20
_LONGEST_GAP = timedelta(days=5)


def price_lines(bars: Sequence[Bar], asset: Asset) -> list[str]:
    """No currency is named, since a bar has none."""
    last = bars[-1]

    def price(value: float) -> str:
        return show_price(round(value, quoted_places(asset, last.close)))

    lines = [f"Close on {day_of(asset, last)}: {show_price(last.close)}", *_returns(bars, asset)]
    for days in _AVERAGES:
        if (mean := moving_average(bars, days)) and mean > 0:
            gap = _distance(last.close, mean)
            lines.append(f"{days}-day average: {price(mean)}; the close is {gap} it")
    for name, within in _ranges(bars, asset).items():
        high, low = max(within, key=lambda bar: bar.high), min(within, key=lambda bar: bar.low)
        for side, bar, level in (("High", high, high.high), ("Low", low, low.low)):
            gap = f"; the close is {_distance(last.close, level)} it" if level > 0 else ""
            lines.append(f"{side}, {name}: {show_price(level)} on {day_of(asset, bar)}{gap}")
    if atr := average_true_range(bars):
        lines.append(f"Average true range, ATR(14): {price(atr)}")
    if (rsi := relative_strength_index(bars)) is not None:
        lines.append(f"Relative strength index, RSI(14): {rsi:.1f}")
    lines += _levels(bars, asset, atr or 0)
    return [*lines, *_volume(bars, asset)]


def _returns(bars: Sequence[Bar], asset: Asset) -> Iterator[str]:
    last = bars[-1]
    for name, days in _RETURNS.items():
        then = day_of(asset, last) - timedelta(days=days)
        base = next((bar for bar in reversed(bars) if day_of(asset, bar) <= then), None)
        if base and base.close > 0 and then - day_of(asset, base) <= _LONGEST_GAP:
            change = last.close / base.close - 1
            yield f"Price change over {name}, since {day_of(asset, base)}: {change:+.1%}"


def _ranges(bars: Sequence[Bar], asset: Asset) -> dict[str, Sequence[Bar]]:
    ranges = {f"{_RECENT}-day": bars[-_RECENT:]} if len(bars) > _RECENT else {}
    year, is_whole = last_year(bars)
    return ranges | {"52-week" if is_whole else f"since {day_of(asset, bars[0])}": year}


def _levels(bars: Sequence[Bar], asset: Asset, atr: float) -> Iterator[str]:
    highs, lows = find_swings(bars, "high", atr), find_swings(bars, "low", atr)
    for name, side, found in (("resistance", "high", highs), ("support", "low", lows)):
        for level in found.levels[:1]:
            last = day_of(asset, bars[-1 - level.bars_ago])
            swings = counted(level.touches, f"swing {side}")
            yield f"Nearest {name}: {show_price(level.price)}; {swings}, the last on {last}"


def _volume(bars: Sequence[Bar], asset: Asset) -> Iterator[str]:
    unit = " shares" if asset == "stock" else ""
    if volume := bars[-1].volume:
        yield f"Volume on {day_of(asset, bars[-1])}: {show_count(volume)}{unit}"
    if relative := relative_volume(bars, asset):
        yield f"Volume, {relative.bars}-day average before it: {show_count(relative.average)}{unit}"
        yield f"Last volume against that average: {relative.ratio:.2f}x"


def _distance(close: float, level: float) -> str:
    return f"{abs(close / level - 1):.1%} {'below' if close < level else 'above'}"
