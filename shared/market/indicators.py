"""Indicators over closed daily bars."""

from collections.abc import Sequence
from statistics import fmean

from shared.market.source import Bar

ATR_DAYS = 14


def moving_average(bars: Sequence[Bar], days: int) -> float | None:
    return fmean([bar.close for bar in bars[-days:]]) if len(bars) >= days else None


def average_true_range(bars: Sequence[Bar]) -> float | None:
    """Wilder's: the mean of the first 14 ranges, then smoothed by one part in 14."""
    if len(bars) <= ATR_DAYS:
        return None
    ranges, before = [], bars[0].close
    for bar in bars[1:]:  # Calls of `max` and `min` would triple the time.
        high, low = bar.high, bar.low
        ranges.append((before if before > high else high) - (before if before < low else low))
        before = bar.close
    average = fmean(ranges[:ATR_DAYS])
    for true_range in ranges[ATR_DAYS:]:
        average += (true_range - average) / ATR_DAYS
    return average
