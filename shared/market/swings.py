"""Swing highs and lows, and the support and resistance that they mark."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from shared.events.charts import Level, Swing
from shared.market.source import Bar

SWING_BARS = 5  # On each side, so a swing is known only five bars after it.
SAME_LEVEL_ATRS = 0.5  # Swings this close together are touches of one level.
MAX_LEVELS = 5


class Swings(NamedTuple):
    latest: Swing | None
    levels: tuple[Level, ...]  # Nearest to the last close first.


def find_swings(bars: Sequence[Bar], side: Literal["high", "low"], atr: float) -> Swings:
    """The last swing high and the resistance, or the last swing low and the support."""
    # Lows are negated, so that the same code finds both.
    if side == "high":
        sign, extremes, closes = 1, [bar.high for bar in bars], [bar.close for bar in bars]
    else:
        sign, extremes, closes = -1, [-bar.low for bar in bars], [-bar.close for bar in bars]
    if not (peaks := _peaks(extremes)):
        return Swings(None, ())
    levels = tuple(
        Level(
            price=sign * extremes[touches[0]],
            at=bars[min(touches)].opens_at,
            touches=len(touches),
            bars_ago=len(bars) - 1 - max(touches),
        )
        for touches in _unbroken(peaks, extremes, closes, atr * SAME_LEVEL_ATRS)[:MAX_LEVELS]
    )
    return Swings(Swing(price=sign * extremes[peaks[-1]], at=bars[peaks[-1]].opens_at), levels)


def _peaks(values: Sequence[float]) -> list[int]:
    """The index of each swing. Of equal highs close together, it is the first."""
    return [
        index
        for index in range(SWING_BARS, len(values) - SWING_BARS)
        if values[index - 1] < (value := values[index]) >= values[index + 1]  # For speed.
        and max(values[index - SWING_BARS : index]) < value
        and max(values[index + 1 : index + SWING_BARS + 1]) <= value
    ]


def _unbroken(
    peaks: Sequence[int], values: Sequence[float], closes: Sequence[float], width: float
) -> list[list[int]]:
    """The peaks of each level that no close has passed: lowest level first, highest peak first."""
    highest_close_since = list(accumulate(reversed(closes), max))[::-1]
    levels: list[list[int]] = []
    for peak in sorted(peaks, key=lambda index: -values[index]):
        top = values[levels[-1][0]] if levels else None
        if top is not None and top - values[peak] <= width and highest_close_since[peak] <= top:
            levels[-1].append(peak)
        elif highest_close_since[peak] <= values[peak]:
            levels.append([peak])
    return levels[::-1]
