"""Indicators over closed bars."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from math import fsum, nan
from operator import sub
from statistics import covariance

from shared.market.series import (
    CLOSES_AT,
    Block,
    Window,
    as_window,
    closes,
    highs,
    lows,
    once_per_window,
)
from shared.market.source import Bar
from shared.trading.hours import new_york_date

ATR_DAYS = 14
RSI_BARS = 14
MIN_BETA_DAYS, BETA_DAYS = 40, 252
_YEAR = timedelta(weeks=52, hours=-12)  # So that summer time or a half day adds no bar.


def moving_average(bars: Sequence[Bar], days: int) -> float | None:
    return fsum(as_window(bars).column(closes, days)) / days if len(bars) >= days else None


@once_per_window
def average_true_range(bars: Window) -> float | None:
    """Wilder's: the mean of the first 14 ranges, then smoothed by one part in 14."""
    if len(bars) <= ATR_DAYS:
        return None
    return _wilder_average(bars.column(_true_ranges, len(bars) - 1), ATR_DAYS)


@once_per_window
def relative_strength_index(bars: Window) -> float | None:
    """Wilder's RSI(14), as TradingView's `ta.rsi` gives it. None if the close has never moved."""
    if len(bars) <= RSI_BARS:
        return None
    changes = bars.column(_changes, len(bars) - 1)
    # The mean gain is half the sum of these two, and the mean loss is half their difference.
    change = _wilder_average(changes, RSI_BARS)
    size = _wilder_average(bars.column(_change_sizes, len(bars) - 1), RSI_BARS)
    return 50 + 50 * change / size if size else None


def _wilder_average(values: list[float], count: int) -> float:
    average, parts = fsum(values[:count]) / count, float(count)
    for value in values[count:]:
        average += (value - average) / parts
    return average


def _true_ranges(block: Block) -> list[float]:
    """The first bar has no close before it, and so has neither a true range nor a change."""
    rows = zip(block[closes], block[highs][1:], block[lows][1:], strict=False)
    # Calls of `max` and `min` would triple the time.
    return [nan] + [(c if c > high else high) - (c if c < low else low) for c, high, low in rows]


def _changes(block: Block) -> list[float]:
    return [nan, *map(sub, block[closes][1:], block[closes])]


def _change_sizes(block: Block) -> list[float]:
    return list(map(abs, block[_changes]))


def last_year(daily: Sequence[Bar]) -> tuple[Sequence[Bar], bool]:
    """The daily bars of the last 52 weeks, and whether they go back that far."""
    first = bisect_right(daily, daily[-1].closes_at - _YEAR, key=CLOSES_AT)
    return daily[first:], first > 0


def beta(bars: Sequence[Bar], market: Sequence[Bar]) -> float | None:
    """Of daily returns, over up to a year of the days that both have. None with too few."""
    by_day = {new_york_date(bar.closes_at): bar.close for bar in market}
    both = [
        (bar.close, close) for bar in bars if (close := by_day.get(new_york_date(bar.closes_at)))
    ]
    returns = [(b / a - 1, y / x - 1) for (a, x), (b, y) in pairwise(both[-BETA_DAYS - 1 :])]
    if len(returns) < MIN_BETA_DAYS:
        return None
    own, markets = zip(*returns, strict=True)
    spread = covariance(markets, markets)  # `variance` is exact, and ten times slower.
    return covariance(own, markets) / spread if spread > 1e-12 else None
