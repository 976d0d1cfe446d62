"""Indicators over closed daily bars, and when prices are too old to pass as current."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import fmean, stdev

from shared.events.alerts import Asset
from shared.events.contexts import Technicals
from shared.formats.text import join_words
from shared.formats.times import show_day
from shared.market.bars import DAY, day_of, keeps_nyse_hours, trading_day
from shared.market.source import Bar
from shared.trading.hours import last_close, new_york_date, session
from shared.trading.indicators import average_true_range

BAR_LAG = timedelta(minutes=30)  # How long after the close its bar may still be missing.
SESSIONS_A_YEAR = 252
CHECKED_BARS = 50  # An older gap moves only the 200-day average, and that by very little.
_DAY_SETTLES = timedelta(hours=8)  # Sources end a future's or a pair's day as late as midnight.
_BAR_GAPS = {"crypto": timedelta(days=2), "future": timedelta(days=4), "forex": timedelta(days=4)}


def measure_technicals(bars: Sequence[Bar]) -> Technicals:
    return Technicals(
        close=bars[-1].close,
        atr_14=average_true_range(bars),
        sma_20=moving_average(bars, 20),
        sma_50=moving_average(bars, 50),
        sma_200=moving_average(bars, 200),
    )


def moving_average(bars: Sequence[Bar], days: int) -> float | None:
    return fmean([bar.close for bar in bars[-days:]]) if len(bars) >= days else None


def realised_volatility(
    bars: Sequence[Bar], days: int, missing: Sequence[date] = ()
) -> float | None:
    """The standard deviation of the last daily log returns, scaled to a year.

    A return across a `missing` session is that of several days, and is scaled down to one.
    """
    last = bars[-days - 1 :]
    if len(last) <= days or not all(0 < bar.close < math.inf for bar in last):
        return None
    returns = []
    for before, bar in pairwise(last):
        skipped = sum(before.closes_at.date() < day < bar.closes_at.date() for day in missing)
        returns.append((math.log(bar.close) - math.log(before.close)) / math.sqrt(1 + skipped))
    return round(stdev(returns) * math.sqrt(SESSIONS_A_YEAR), 4)


def missing_sessions(bars: Sequence[Bar], asset: Asset, now: datetime) -> list[date]:
    """The recent trading days that have no bar, oldest first."""
    days = [day_of(asset, bar) for bar in bars[-CHECKED_BARS:]]
    held, end = set(days), days[-1]
    if not keeps_nyse_hours(asset):  # For the others, a missing last day makes the bars stale.
        end = trading_day(asset, now - _DAY_SETTLES)
    span = (days[0] + ahead * DAY for ahead in range((end - days[0]).days))
    missing = [day for day in span if day not in held and (asset == "crypto" or session(day))]
    # What trades on the NYSE's holidays is listed abroad, and has holidays that we do not know.
    if missing and keeps_nyse_hours(asset) and not all(session(day_of(asset, b)) for b in bars):
        return []
    return missing


def show_missing(days: Sequence[date]) -> str | None:
    if len(days) > 3:
        return f"{len(days)} trading days have no bar, the last on {show_day(days[-1])}"
    return f"there is no bar for {join_words([show_day(day) for day in days])}" if days else None


def are_bars_stale(bars: Sequence[Bar], asset: Asset, now: datetime) -> bool:
    if gap := _BAR_GAPS.get(asset):
        return bars[-1].closes_at < now - gap
    return new_york_date(bars[-1].closes_at) < new_york_date(last_close(now - BAR_LAG))
