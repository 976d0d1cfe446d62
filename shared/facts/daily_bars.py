"""For facts that are computed from daily bars: whether the bars are stale or have gaps."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import repeat
from typing import TypeVar

from shared.events.alerts import Asset
from shared.events.contexts import Fact
from shared.formats.numbers import show_span
from shared.formats.text import join_words
from shared.formats.times import show_day
from shared.market.bars import day_between, day_of
from shared.market.series import as_window, closing_times, opening_times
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
    window, end = as_window(bars), None
    if not keeps_nyse_hours(asset):  # For the others, a missing last day makes the bars stale.
        end = trading_day(asset, now - _DAY_SETTLES)
    opens, closes = (tuple(window.column(t, CHECKED_BARS)) for t in (opening_times, closing_times))
    missing = list(_missing_days(asset, opens, closes, end))
    # What trades on the NYSE's holidays is listed abroad, and has holidays that we do not know.
    if missing and keeps_nyse_hours(asset) and not all(session(day_of(asset, b)) for b in bars):
        return []
    return missing


@lru_cache(maxsize=16)  # Most tickers have bars for the same days.
def _missing_days(
    asset: Asset, opens: tuple[datetime, ...], closes: tuple[datetime, ...], end: date | None
) -> tuple[date, ...]:
    days = list(map(day_between, repeat(asset), opens, closes))
    present = set(days)
    span = map(date.fromordinal, range(days[0].toordinal(), (end or days[-1]).toordinal()))
    return tuple(day for day in span if day not in present and (asset == "crypto" or session(day)))


def show_missing(days: Sequence[date]) -> str | None:
    if len(days) > 3:
        return f"{len(days)} trading days have no bar, the last on {show_day(days[-1])}"
    return f"there is no bar for {join_words([show_day(day) for day in days])}" if days else None


def are_bars_stale(bars: Sequence[Bar], asset: Asset, now: datetime) -> bool:
    if gap := _BAR_GAPS.get(asset):
        return bars[-1].closes_at < now - gap
    return new_york_date(bars[-1].closes_at) < new_york_date(last_close(now - BAR_LAG))
