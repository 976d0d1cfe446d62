"""Trading hours: the NYSE's, with holidays and half days, and those of other markets."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from shared.events.alerts import Asset

NEW_YORK = ZoneInfo("America/New_York")
_DAY = timedelta(days=1)
_AFTER_17 = timedelta(hours=7)  # From 17:00 to midnight.


class Session(NamedTuple):
    opens: datetime
    closes: datetime


@lru_cache(maxsize=4096)
def session(day: date) -> Session | None:
    """The regular session of a New York date, in UTC; None on a weekend or holiday."""
    if day.weekday() >= 5 or day in _special_days(day.year, "public"):
        return None
    closes = time(13) if day in _special_days(day.year, "half_day") else time(16)
    return Session(new_york_time(day, time(9, 30)), new_york_time(day, closes))


def is_open(at: datetime) -> bool:
    today = session(new_york_date(at))
    return today is not None and today.opens <= at < today.closes


def is_closed_for(asset: Asset, at: datetime) -> bool:
    """Stocks and indices keep NYSE hours; futures, forex and crypto are taken as always open."""
    return keeps_nyse_hours(asset) and not is_open(at)


@lru_cache(maxsize=1024)
def next_close(at: datetime) -> datetime:
    """The first close after `at`."""
    day = new_york_date(at)
    while (found := session(day)) is None or found.closes <= at:
        day += _DAY
    return found.closes


@lru_cache(maxsize=1024)
def last_close(at: datetime) -> datetime:
    """The latest close at or before `at`."""
    day = new_york_date(at)
    while (found := session(day)) is None or found.closes > at:
        day -= _DAY
    return found.closes


def keeps_nyse_hours(asset: Asset) -> bool:
    return asset in ("stock", "index")


@lru_cache(maxsize=4096)
def trading_hours(asset: Asset, day: date) -> Session:
    """The span of a daily bar. A date on which the NYSE was closed gets the usual hours."""
    if asset == "crypto":
        return whole_day(day, UTC)
    if keeps_nyse_hours(asset):
        return session(day) or Session(
            new_york_time(day, time(9, 30)), new_york_time(day, time(16))
        )
    return Session(
        new_york_time(day - _DAY, time(18 if asset == "future" else 17)),
        new_york_time(day, time(17)),
    )


def whole_day(day: date, zone: tzinfo) -> Session:
    return Session(*(datetime.combine(d, time(), zone).astimezone(UTC) for d in (day, day + _DAY)))


@lru_cache(maxsize=1024)
def trading_day(asset: Asset, at: datetime) -> date:
    """The day that a trade counts towards. Crypto's begins at 00:00 UTC, others' at 17:00 ET."""
    if asset == "crypto":
        return at.astimezone(UTC).date()
    return (at + _AFTER_17).astimezone(NEW_YORK).date()


def sessions_from(asset: Asset, at: datetime) -> Iterator[Session]:
    """The asset's sessions that close after `at`, without end. Only crypto has no days off."""
    hours, day = _first_session(asset, trading_day(asset, at))
    while True:
        if hours.closes > at:
            yield hours
        hours, day = _first_session(asset, day)


def next_session(asset: Asset, at: datetime) -> Session:
    """The first of `sessions_from`: the one under way, or else the next to open."""
    hours, day = _first_session(asset, trading_day(asset, at))
    while hours.closes <= at:
        hours, day = _first_session(asset, day)
    return hours


@lru_cache(maxsize=4096)
def _first_session(asset: Asset, day: date) -> tuple[Session, date]:
    """The first session on or after the day, and the day after that session."""
    while asset != "crypto" and not session(day):
        day += _DAY
    return trading_hours(asset, day), day + _DAY


def add_trading_time(asset: Asset, at: datetime, span: timedelta) -> datetime:
    """The time at which the asset's market will have been open for `span` since `at`."""
    sessions = sessions_from(asset, at)
    while True:
        opens, closes = next(sessions)
        if (ends := max(opens, at) + span) <= closes:
            return ends
        span = ends - closes


def trading_time_between(asset: Asset, start: datetime, end: datetime) -> timedelta:
    """How long the asset's market was open between the two times."""
    sessions = takewhile(lambda each: each.opens < end, sessions_from(asset, start))
    return sum((min(closes, end) - max(opens, start) for opens, closes in sessions), timedelta())


@lru_cache(maxsize=1024)
def new_york_date(at: datetime) -> date:
    return at.astimezone(NEW_YORK).date()


def calendar_date(at: datetime) -> date:
    """An event's New York date. Midnight in any zone is how programs write a date with no time."""
    return new_york_date(at) if at.tzinfo and at.time() != time() else at.date()


def new_york_time(day: date, clock_time: time) -> datetime:
    return datetime.combine(day, clock_time, NEW_YORK).astimezone(UTC)


@cache
def _special_days(year: int, category: str) -> frozenset[date]:
    from holidays.financial.ny_stock_exchange import NewYorkStockExchange

    return frozenset(NewYorkStockExchange(years=year, categories=(category,)))
