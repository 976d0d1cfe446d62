"""Compares a day's bar with the days before it, to notice what its prices alone do not show."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Literal

from shared.market.source import Bar
from shared.trading.splits import is_like_a_small_split

_DAYS, _FEWEST_DAYS = 20, 5


def small_split(before: Sequence[Bar], day: Bar) -> Literal["likely", "possible"] | None:
    """Whether the day's gap is a split of under 3-for-2, in bars that may be unadjusted.

    News that moves a stock so far brings heavy trading, and a split does not.
    """
    if not before or min(day.open, day.low) <= 0:
        return None
    close = before[-1].close
    ratio = close / day.open
    if not is_like_a_small_split(close, day.open):
        return None
    if (usual := _usual_range(before)) is None:
        return "possible"
    if ratio - 1 < 3 * usual:
        return None  # An ordinary gap for this stock.
    if (volume := _volume_ratio(before, day)) is not None:
        is_quiet = volume / ratio < 1.5 and _range(day) <= 2.5 * usual
    else:  # The range says less, since after a real gap it is often no wider than usual.
        is_exact = is_like_a_small_split(close, day.open, tolerance=0.01)
        is_quiet = ratio > 1.15 and is_exact and _range(day) <= 1.5 * usual
    return "likely" if is_quiet else "possible"


def had_the_news(before: Sequence[Bar], day: Bar, following: Bar) -> bool:
    """Whether the market reacted to something on that day, more than on the following one."""
    if (usual := _usual_range(before)) is None or before[-1].close <= 0:
        return False
    gap, next_gap = abs(day.open / before[-1].close - 1), abs(following.open / day.close - 1)
    if (volume := _volume_ratio(before, day)) and day.volume and following.volume:
        return gap > next_gap and volume > 1.5 and day.volume > following.volume
    return gap > next_gap and gap > usual > 0


def is_part_of_a_day(before: Sequence[Bar], day: Bar) -> bool:
    """Against the quietest recent day, since a whole day often has half the median's volume."""
    return (_volume_ratio(before, day, min) or 1) < 0.5


def _volume_ratio(
    before: Sequence[Bar], day: Bar, usual: Callable[[list[float]], float] = median
) -> float | None:
    """Its volume an hour, over the usual one. None if the bars have too few volumes."""
    earlier = [rate for bar in before[-_DAYS:] if (rate := _volume_rate(bar))]
    rate = _volume_rate(day)
    return rate / usual(earlier) if rate and len(earlier) >= _FEWEST_DAYS else None


def _volume_rate(bar: Bar) -> float | None:
    return bar.volume and bar.volume / (bar.closes_at - bar.opens_at).total_seconds()


def _usual_range(before: Sequence[Bar]) -> float | None:
    ranges = [_range(bar) for bar in before[-_DAYS:] if bar.low > 0]
    return median(ranges) if len(ranges) >= _FEWEST_DAYS else None


def _range(bar: Bar) -> float:
    return bar.high / bar.low - 1
