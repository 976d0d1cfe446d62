"""Option expiries as traders write them: `03/21`, `Mar 21`, `Jan 2027`, `2026-03-20 (10 DTE)`."""

import re
from calendar import FRIDAY, WEDNESDAY
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from shared.formats.dates import detect_day_first, read_date
from shared.trading.hours import session

# How long an expired row may stay in the file before its date is read as next year's.
MAX_EXPIRED_AGE = timedelta(days=60)

_SUFFIX = re.compile(r"\(.*|,? \d+ ?dte\b.*", re.IGNORECASE)
_NO_YEAR = re.compile(r"\d\d?([-/.])\d\d?\.?")
_MONTH_AND_YEAR = re.compile(r"([a-z]{3,9})\.?[ -]?(?:'|’|20)(\d\d)", re.IGNORECASE)
_LEAP_YEAR = 2028
_MIDWEEK_AHEAD = timedelta(weeks=6)


def puts_day_first(expiries: Iterable[str]) -> bool:
    """US options are written month first, unless a date in the column, such as 17/04, is not."""
    try:
        return bool(
            detect_day_first(_with_year(_without_suffix(text), _LEAP_YEAR) for text in expiries)
        )
    except ValueError:
        return False


def read_expiry(text: str, written_on: date, *, day_first: bool) -> date | None:
    text = _without_suffix(text)
    if month := _MONTH_AND_YEAR.fullmatch(text):
        with suppress(ValueError):  # Monthly options expire on the third Friday.
            earliest = read_date(f"{month[1]} 15 20{month[2]}")
            return earliest + timedelta(days=(FRIDAY - earliest.weekday()) % 7)
    day_first = day_first or bool(re.match(r"\d\d?\.\d", text))
    with suppress(ValueError):
        return read_date(text, day_first=day_first)
    for year in range(written_on.year - 1, written_on.year + 2):
        with suppress(ValueError):
            dated = _with_year(text, year) if _NO_YEAR.fullmatch(text) else f"{text} {year}"
            if (day := read_date(dated, day_first=day_first)) >= written_on - MAX_EXPIRED_AGE:
                return _as_leaps(day, written_on) or day
    return None


def _as_leaps(day: date, written_on: date) -> date | None:
    """If no option expires on that day, the same date in a year when it is a third Friday."""
    is_weeks_end = day.weekday() == FRIDAY or (session(day) and not session(day + timedelta(1)))
    # The VIX's options expire on Wednesdays, and others do so in midweek only in the next weeks.
    if is_weeks_end or day.weekday() == WEDNESDAY or day - written_on <= _MIDWEEK_AHEAD:
        return None
    later = (day.replace(year=day.year + n) for n in (1, 2) if 15 <= day.day <= 21)
    return next((each for each in later if each.weekday() == FRIDAY), None)


def _without_suffix(text: str) -> str:
    return _SUFFIX.sub("", text).strip()


def _with_year(text: str, year: int) -> str:
    short = _NO_YEAR.fullmatch(text)
    return f"{text.rstrip('.')}{short[1]}{year}" if short else text
