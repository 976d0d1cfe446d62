"""Lays out one month of daily profit as a calendar."""

import calendar
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from shared.core.errors import UserError


class Day(NamedTuple):
    on: date
    profit: Decimal | None  # None if nothing was realised.


class Month(NamedTuple):
    first: date
    weekdays: list[str]
    weeks: list[list[Day | None]]  # None for a day of another month.
    profit: Decimal
    earlier: date | None  # A day in the nearest other month that has a result.
    later: date | None


def read_month(text: str) -> date:
    if not re.fullmatch("[12][0-9]{3}-(0[1-9]|1[0-2])", text):
        raise UserError("the month must be written as in 2026-03")
    return date.fromisoformat(f"{text}-01")


def month_of(day: date, profits: Mapping[date, Decimal]) -> Month:
    """Weekends are shown only if one of them has a result."""
    first = day.replace(day=1)
    own = {on: profit for on, profit in profits.items() if on.replace(day=1) == first}
    width = 7 if any(on.weekday() > calendar.FRIDAY for on in own) else 5
    weeks = [
        [Day(on, own.get(on)) if on.month == first.month else None for on in week[:width]]
        for week in calendar.Calendar().monthdatescalendar(first.year, first.month)
    ]
    return Month(
        first=first,
        weekdays=calendar.day_abbr[:width],
        weeks=[week for week in weeks if any(week)],
        profit=sum(own.values(), Decimal()),
        earlier=max((on for on in profits if on < first), default=None),
        later=min((on for on in profits if on > first and on not in own), default=None),
    )
