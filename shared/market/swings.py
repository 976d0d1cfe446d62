"""Swing highs and lows, and the support and resistance that they mark."""

from bisect import bisect_left
from collections.abc import Sequence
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


def find_swings(bars: Sequence[Bar], side: Literal["high", "low"], atr: float) -> Swings:
    """The last swing high and the resistance, or the last swing low and the support."""
    window = as_window(bars)
    block, end = window.block, window.end
    sign, (extremes, ends, every_peak) = (
        (1, block[_tops]) if side == "high" else (-1, block[_bottoms])
    )
    # Only those with all their neighbours inside the window were known at its end.
    first = bisect_left(every_peak, window.start + SWING_BARS)
    if not (peaks := every_peak[first : bisect_left(every_peak, end - SWING_BARS)]):
        return Swings(None, ())
    levels = [
        Level(
            price=sign * extremes[touches[0]],
            at=block.bars[min(touches)].opens_at,
            touches=len(touches),
            bars_ago=end - 1 - max(touches),
        )
        for touches in _unbroken(peaks, extremes, ends, end, atr * SAME_LEVEL_ATRS)[:MAX_LEVELS]
    ]
    latest = Swing(price=sign * extremes[peaks[-1]], at=block.bars[peaks[-1]].opens_at)
    return Swings(latest, tuple(levels))


def _tops(block: Block) -> tuple[list[float], list[float], list[int]]:
    """The highs, the closes and the index of each swing."""
    return block[highs], block[closes], _peaks(block[highs])


def _bottoms(block: Block) -> tuple[list[float], list[float], list[int]]:
    """Lows are negated, so that the same code finds both."""
    negated = list(map(neg, block[lows]))
    return negated, list(map(neg, block[closes])), _peaks(negated)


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


def _unbroken(
    peaks: Sequence[int], values: Sequence[float], ends: Sequence[float], end: int, width: float
) -> list[list[int]]:
    """The peaks of each level that no close has passed: lowest level first, highest peak first."""
    near, highest_close = [], ends[end - 1]
    for peak in reversed(peaks):
        if highest_close - values[peak] <= width:  # Or else it is broken, whatever lies between.
            highest_close, end = max(highest_close, *ends[peak:end]), peak
            near.append((-values[peak], peak, highest_close))
    levels: list[list[int]] = []
    for _, peak, highest_close in sorted(near):
        top = values[levels[-1][0]] if levels else None
        if top is not None and top - values[peak] <= width and highest_close <= top:
            levels[-1].append(peak)
        elif highest_close <= values[peak]:
            levels.append([peak])
    return levels[::-1]
