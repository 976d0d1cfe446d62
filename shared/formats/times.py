"""Format dates and times. `shared.formats.dates` parses them.

The month comes first, as in an option's name: `17 Apr 25 call` would read as a year.
Text about nearby days leaves out the year; stored or historical text includes it.
"""

from datetime import date, datetime, tzinfo
from zoneinfo import ZoneInfo

_LARGER = {"s": (60, "m"), "m": (60, "h"), "h": (24, "d")}
_MONTHS = {month: f"{date(2000, month, 1):%b}" for month in range(1, 13)}
_EASTERN = ZoneInfo("America/New_York")


def show_day(on: date) -> str:
    """`Mar 10`. For a datetime, its date in New York."""
    day = _day(on)
    return f"{_MONTHS[day.month]} {day.day}"


def show_date(on: date) -> str:
    """A day in full: `Mar 10, 2026`."""
    return f"{show_day(on)}, {_day(on).year}"


def show_time(at: datetime, *, year: bool = False, zone: tzinfo = _EASTERN) -> str:
    """`Tue Mar 10 11:00 ET`: always with its day, so that yesterday is not mistaken for today."""
    local = at.astimezone(zone)
    day = f"{local.day}, {local.year}," if year else local.day
    return local.strftime(f"%a %b {day} %H:%M {'ET' if zone == _EASTERN else '%Z'}")


def show_time_from(at: datetime, now: datetime) -> str:
    """Like `show_time`, with the year if it is not the current one."""
    return show_time(at, year=_day(at).year != _day(now).year)


def in_largest_unit(timeframe: str) -> str:
    """`1h` for `60m`, so that each timeframe has one spelling."""
    unit = timeframe.lstrip("0123456789")
    count = int(timeframe.removesuffix(unit))
    while unit in _LARGER and count and count % _LARGER[unit][0] == 0:
        count, unit = count // _LARGER[unit][0], _LARGER[unit][1]
    return f"{count}{unit}"


def _day(on: date) -> date:
    return on.astimezone(_EASTERN).date() if isinstance(on, datetime) else on
