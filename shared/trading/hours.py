"""NYSE trading hours, with holidays, half days and daylight saving."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from shared.events.alerts import Asset

NEW_YORK = ZoneInfo("America/New_York")
_DAY = timedelta(days=1)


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
    return asset in ("stock", "index") and not is_open(at)


def next_close(at: datetime) -> datetime:
    """The first close after `at`."""
    day = new_york_date(at)
    while (found := session(day)) is None or found.closes <= at:
        day += _DAY
    return found.closes


def last_close(at: datetime) -> datetime:
    """The latest close at or before `at`."""
    day = new_york_date(at)
    while (found := session(day)) is None or found.closes > at:
        day -= _DAY
    return found.closes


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
