"""Swing highs and lows, and the support and resistance that they mark."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from operator import neg
from typing import Literal, NamedTuple

from shared.events.charts import Level, Swing
from shared.market.series import Block, as_window, closes, highs, lows
from shared.market.source import Bar

SWING_BARS = 5  # On each side, so a swing is known only five bars after it.
SAME_LEVEL_ATRS = 0.5  # Swings this close together are touches of one level.
MAX_LEVELS = 5


class Swings(NamedTuple):
    latest: Swing | None
    levels: tuple[Level, ...]  # Nearest to the last close first.


class _Side(NamedTuple):
    """A block's highs, or its lows negated, so that the same code finds both."""

    extremes: list[float]
    closes: list[float]
    peaks: list[int]
    highest_closes: list[float]  # From each peak up to the next.


def find_swings(bars: Sequence[Bar], side: Literal["high", "low"], atr: float) -> Swings:
    """The last swing high and the resistance, or the last swing low and the support."""
    window = as_window(bars)
    block, end = window.block, window.end
    sign, found = (1, block[_tops]) if side == "high" else (-1, block[_bottoms])
    # Only those with all their neighbours inside the window were known at its end.
    first = bisect_left(found.peaks, window.start + SWING_BARS)
    last = bisect_left(found.peaks, end - SWING_BARS) - 1
    if last < first:
        return Swings(None, ())
    extremes, latest = found.extremes, found.peaks[last]
    levels = [
        Level(
            price=sign * extremes[touches[0]],
            at=block.bars[min(touches)].opens_at,
            touches=len(touches),
            bars_ago=end - 1 - max(touches),
        )
        for touches in _unbroken(found, first, last, end, atr * SAME_LEVEL_ATRS)[:MAX_LEVELS]
    ]
    swing = Swing(price=sign * extremes[latest], at=block.bars[latest].opens_at)
    return Swings(swing, tuple(levels))


def _tops(block: Block) -> _Side:
    return _side(block[highs], block[closes])


def _bottoms(block: Block) -> _Side:
    return _side(list(map(neg, block[lows])), list(map(neg, block[closes])))


def _side(extremes: list[float], ends: list[float]) -> _Side:
    peaks = _peaks(extremes)
    return _Side(extremes, ends, peaks, [max(ends[a:b]) for a, b in pairwise(peaks)])


def _peaks(values: Sequence[float]) -> list[int]:
    """The index of each swing. Of equal highs close together, it is the first."""
    peaks, index, end = [], SWING_BARS, len(values) - SWING_BARS
    while index < end:
        value, later = values[index], index + 1
        while values[later] <= value:
            if later == index + SWING_BARS:
                if max(values[index - SWING_BARS : index]) < value:
                    peaks.append(index)
                later += 1
                break
            later += 1
        index = later  # Those that it has passed are no higher than it, and so are not swings.
    return peaks


def _unbroken(side: _Side, first: int, last: int, end: int, width: float) -> list[list[int]]:
    """The peaks of each level that no close has passed: lowest level first, highest peak first."""
    values, ends, peaks, highest_closes = side
    near, highest_close = [], max(ends[peaks[last] : end])
    for index in range(last, first - 1, -1):
        if index < last and highest_closes[index] > highest_close:
            highest_close = highest_closes[index]
        if highest_close - (value := values[peaks[index]]) <= width:  # Or it can be of no level.
            near.append((-value, peaks[index], highest_close))
    levels: list[list[int]] = []
    for _, peak, highest_close in sorted(near):
        top = values[levels[-1][0]] if levels else None
        if top is not None and top - values[peak] <= width and highest_close <= top:
            levels[-1].append(peak)
        elif highest_close <= values[peak]:
            levels.append([peak])
    return levels[::-1]
