"""Dates and times as people and their programs write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from shared.formats.text import one_line

MAX_LENGTH = 80
_YEARS = range(1900, 2200)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_SPREADSHEET_EPOCH = datetime.combine(date(1899, 12, 30), time())

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:t|,? (?:at |@ )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z+-].*)?$"
)
# 20260310 143000, 20260310T1430Z or 20260310143000.
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)[ t]?(\d\d)(\d\d)(\d\d)?(?!\d)")
_US_ZONES = {
    **dict.fromkeys(("et", "est", "edt"), "America/New_York"),  # People write EST all year round.
    **dict.fromkeys(("ct", "cst", "cdt"), "America/Chicago"),
    **dict.fromkeys(("mt", "mdt"), "America/Denver"),
    "mst": "America/Phoenix",  # Which keeps it all year.
    **dict.fromkeys(("pt", "pst", "pdt"), "America/Los_Angeles"),
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])([01]?\d):?([0-5]\d)?")
_YEAR_FIRST = re.compile(r"(\d{4})([-/. ]) ?(\d\d?)\2 ?(\d\d?)\.?|(\d{4})()(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})"
_WORDED = (
    re.compile(rf"{_MONTH}[-/. ]*{_DAY}[-/., ]+'?(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_DAY}[-/. ]*(?:of )?{_MONTH}[-/., ]*'?(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"(?P<year>\d{{4}})[-/. ]*{_MONTH}[-/. ]*{_DAY}"),
)


class AmbiguousDate(ValueError):
    """A date such as 03/04/2026, with nothing to say whether the day or the month is first."""


def read_date(text: str, *, day_first: bool | None = None) -> date:
    """The date as it is written, whatever time follows it. Raises ValueError with the cause."""
    return read_time(text, day_first=day_first).date()


def read_time(text: str, *, day_first: bool | None = None) -> datetime:
    """Read `2026-03-10T14:30Z`, `3/10/26 2:30 PM`, `10 Mar 2026`, Unix time or a serial date.

    The result has a zone only if the text has one, and a bare date is its midnight. `day_first`
    decides only what reads both ways. Raises ValueError with the cause.
    """
    body = _tidy(text)
    try:
        if len(body) > MAX_LENGTH:
            raise ValueError
        if counted := _counted(body):
            return counted
        written, clock = _split(body)
        days = _readings(written)
        if len(set(days.values())) == 1:
            return datetime.combine(days.popitem()[1], _time(clock))
        if day_first is not None:
            return datetime.combine(days[day_first], _time(clock))
    except ValueError:
        raise ValueError(f"{one_line(text, 40)!r} is not a date such as 2026-03-10") from None
    raise AmbiguousDate(
        f"{one_line(text, 40)!r} may be {days[False]} or {days[True]}: write it as YYYY-MM-DD"
    )


def as_utc(at: datetime) -> datetime:
    """For the sources that write UTC with no offset, as TradingView and the upstream API do."""
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


def detect_day_first(texts: Iterable[str]) -> bool | None:
    """Whether a column puts the day first, as one 13 or more shows; None if nothing shows it.

    Whatever is no date is passed over. Raises ValueError if the column has both orders.
    """
    proofs: dict[bool, str] = {}
    for text in texts:
        written = _split(_tidy(text[:MAX_LENGTH]))[0]
        with suppress(ValueError):
            if _YEAR_LAST.fullmatch(written) and len(days := _readings(written)) == 1:
                proofs.setdefault(days.popitem()[0], written)
    if len(proofs) == 2:
        raise ValueError(
            f"{proofs[True]!r} has the day first and {proofs[False]!r} the month: "
            "write them as YYYY-MM-DD"
        )
    return next(iter(proofs), None)


def _tidy(text: str) -> str:
    body = " ".join(text.lower().split()).lstrip("'")
    if found := _COMPACT.match(body):
        day, hour, minute, second = found.groups("00")
        body = f"{day} {hour}:{minute}:{second}{body[found.end() :]}"
    return _WEEKDAY.sub("", body if body.isascii() else re.sub("[‐-―−]", "-", body))


def _split(body: str) -> tuple[str, re.Match[str] | None]:
    clock = _CLOCK.search(body)
    return (body[: clock.start()] if clock else body), clock


def _counted(body: str) -> datetime | None:
    """Unix time, to the microsecond, or a spreadsheet's count of days (1954 to 2091)."""
    if found := re.fullmatch(r"(\d{9,10})(?:\.\d+|\d{3}|\d{6})?", body):
        at = datetime.fromtimestamp(int(found[1]), UTC)
        return at if at.year in _YEARS else None
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", body):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(body.replace(",", ".")) * 86400))
    return None


def _readings(written: str) -> dict[bool, date]:
    """Each date that the text can mean, by whether that puts the day first. Never empty."""
    if found := _YEAR_FIRST.fullmatch(written):
        year, month, day = (part for part in found.groups() if part and part.isdigit())
        return {False: _date(year, int(month), day)}
    days = {}
    if found := _YEAR_LAST.fullmatch(written):
        first, _, second, year = found.groups()
        for day_first, month, day in ((False, first, second), (True, second, first)):
            with suppress(ValueError):
                days[day_first] = _date(year, int(month), day)
    elif found := next(filter(None, (form.fullmatch(written) for form in _WORDED)), None):
        for number, name in enumerate(_MONTHS, 1):
            if name.startswith(found["month"]):
                days[False] = _date(found["year"], number, found["day"])
    if not days:
        raise ValueError
    return days


def _date(year: str, month: int, day: str) -> date:
    full_year = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 69 else 1900)
    if full_year not in _YEARS:
        raise ValueError
    return date(full_year, month, int(day))


def _time(clock: re.Match[str] | None) -> time:
    if clock is None:
        return time()
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), tzinfo=_zone(clock["zone"]))


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    if name in ("z", "utc", "gmt"):
        return UTC
    if name in _US_ZONES:
        return ZoneInfo(_US_ZONES[name])
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    raise ValueError
