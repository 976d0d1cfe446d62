"""Indicators over closed bars."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from statistics import covariance, fmean

from shared.market.source import Bar
from shared.trading.hours import new_york_date

ATR_DAYS = 14
RSI_BARS = 14
MIN_BETA_DAYS, BETA_DAYS = 40, 252
_YEAR = timedelta(weeks=52, hours=-12)  # So that summer time or a half day adds no bar.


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


def relative_strength_index(bars: Sequence[Bar]) -> float | None:
    """Wilder's RSI(14), as TradingView's `ta.rsi` gives it. None if the close has never moved."""
    if len(bars) <= RSI_BARS:
        return None
    changes = [bar.close - before.close for before, bar in pairwise(bars)]
    # The mean gain is half the sum of these two, and the mean loss is half their difference.
    change, size = fmean(changes[:RSI_BARS]), fmean(map(abs, changes[:RSI_BARS]))
    for each in changes[RSI_BARS:]:
        change += (each - change) / RSI_BARS
        size += (abs(each) - size) / RSI_BARS
    return 50 + 50 * change / size if size else None


def last_year(daily: Sequence[Bar]) -> tuple[Sequence[Bar], bool]:
    """The daily bars of the last 52 weeks, and whether they go back that far."""
    first = bisect_right(daily, daily[-1].closes_at - _YEAR, key=lambda bar: bar.closes_at)
    return daily[first:], first > 0


def beta(bars: Sequence[Bar], market: Sequence[Bar]) -> float | None:
    """Of daily returns, over up to a year of the days that both have. None with too few."""
    closes = {new_york_date(bar.closes_at): bar.close for bar in market}
    both = [
        (bar.close, close) for bar in bars if (close := closes.get(new_york_date(bar.closes_at)))
    ]
    returns = [(b / a - 1, y / x - 1) for (a, x), (b, y) in pairwise(both[-BETA_DAYS - 1 :])]
    if len(returns) < MIN_BETA_DAYS:
        return None
    own, markets = zip(*returns, strict=True)
    spread = covariance(markets, markets)  # `variance` is exact, and ten times slower.
    return covariance(own, markets) / spread if spread > 1e-12 else None
