"""For facts that are computed from daily bars: whether the bars are stale or have gaps."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import TypeVar

from shared.events.alerts import Asset
from shared.events.contexts import Fact
from shared.formats.numbers import show_span
from shared.formats.text import join_words
from shared.formats.times import show_day
from shared.market.bars import DAY, day_of
from shared.market.source import Bar
from shared.trading.hours import keeps_nyse_hours, last_close, new_york_date, session, trading_day

BAR_LAG = timedelta(minutes=30)  # How long after the close its bar may still be missing.
CHECKED_BARS = 50  # An older gap moves only the 200-day average, and that by very little.
_DAY_SETTLES = timedelta(hours=8)  # Sources end a future's or a pair's day as late as midnight.
_BAR_GAPS = {"crypto": timedelta(days=2), "future": timedelta(days=4), "forex": timedelta(days=4)}

T = TypeVar("T")


def fact_from_bars(
    value: T,
    bars: Sequence[Bar],
    missing: Sequence[date],
    source: str,
    asset: Asset,
    now: datetime,
) -> Fact[T]:
    """A value computed from daily bars. It is stale if they are, and notes any `missing` days."""
    at, stale = bars[-1].closes_at, are_bars_stale(bars, asset, now)
    note = f"the last daily bar is {show_span(now - at)} old" if stale else show_missing(missing)
    return Fact(source=source, status="stale" if stale else "ok", at=at, value=value, note=note)


def missing_sessions(bars: Sequence[Bar], asset: Asset, now: datetime) -> list[date]:
    """The recent trading days that have no bar, oldest first."""
    days = [day_of(asset, bar) for bar in bars[-CHECKED_BARS:]]
    present, end = set(days), days[-1]
    if not keeps_nyse_hours(asset):  # For the others, a missing last day makes the bars stale.
        end = trading_day(asset, now - _DAY_SETTLES)
    span = (days[0] + ahead * DAY for ahead in range((end - days[0]).days))
    missing = [day for day in span if day not in present and (asset == "crypto" or session(day))]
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
