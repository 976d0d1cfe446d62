"""Parse dates and times with dateutil, refusing those that it would have to guess at."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from shared.formats.text import one_line

MAX_LENGTH = 80
_SPREADSHEET_EPOCH = datetime.combine(date(1899, 12, 30), time())
_US_ZONES = {
    **dict.fromkeys(("ET", "EST", "EDT"), "America/New_York"),  # People write EST all year round.
    **dict.fromkeys(("CT", "CST", "CDT"), "America/Chicago"),
    **dict.fromkeys(("MT", "MDT"), "America/Denver"),
    "MST": "America/Phoenix",  # Arizona has no daylight saving.
    **dict.fromkeys(("PT", "PST", "PDT"), "America/Los_Angeles"),
}

_ISO = re.compile(r"(19|2[01])\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:?[0-5]\d)?)?")
_WEEKDAY = re.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? ")
_BEFORE_TIME = re.compile(r"(?:T|,? (?:AT |@ )?)(?=\d\d?:\d\d)")
# 20260310 143000, 20260310T1430Z or 20260310143000.
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)[ T]?(\d\d)(\d\d)(\d\d)?(?!\d)")
# dateutil fills in what is missing and skips what is extra: it takes 1.5 or MAY for a date.
_DAY, _YEAR = r"\d\d?(ST|ND|RD|TH)?", r"(19|2[01])\d\d"
_MONTH = "(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"
_YEAR_LAST = re.compile(rf"(\d\d?)([-/. ]) ?\d\d?\2 ?({_YEAR}|\d\d)")
_UNAMBIGUOUS = re.compile(
    rf"{_YEAR}(([-/. ]) ?\d\d?\3 ?\d\d?\.?|\d{{4}}|[-/. ]*{_MONTH}[-/. ]*{_DAY})"
    rf"|({_MONTH}[-/. ]*{_DAY}[-/., ]+|{_DAY}[-/. ]*(OF )?{_MONTH}[-/., ]*)'?({_YEAR}|\d\d)"
)
_TIME = re.compile(
    r"(\d\d?:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,]\d+)? ?(?:([AP])\.?M\.?)? ?"
    r"(?:([A-Z]{2,3}|Z)|(?:UTC|GMT)? ?([+-][01]?\d):?([0-5]\d)?)?"
)


class AmbiguousDate(ValueError):
    """A date such as 03/04/2026, with nothing to say whether the day or the month is first."""


def read_date(text: str, *, day_first: bool | None = None) -> date:
    """The date as it is written, whatever time follows it. Raises ValueError with the cause."""
    return read_time(text, day_first=day_first).date()


def read_time(text: str, *, day_first: bool | None = None) -> datetime:
    """Read `2026-03-10T14:30Z`, `3/10/26 2:30 PM`, `10 Mar 2026`, Unix time or a serial date.

    The result has a zone only if the text has one, and a date alone is midnight. `day_first`
    applies only to an ambiguous date. Raises ValueError with the cause.
    """
    try:
        if _ISO.fullmatch(text):  # Most files of bars, and much faster than dateutil.
            return datetime.fromisoformat(text)
        if len(body := _normalize(text)) > MAX_LENGTH:
            raise ValueError
        if at := _from_number(body):
            return at
        written, *clock = _BEFORE_TIME.split(body, 1)
        days, time_of_day = _possible_dates(written), _time(*clock) if clock else time()
        if len(set(days.values())) == 1:
            return datetime.combine(min(days.values()), time_of_day)
        if day_first is not None:
            return datetime.combine(days[day_first], time_of_day)
    except (ValueError, KeyError, OverflowError):
        raise ValueError(f"{one_line(text, 40)!r} is not a date such as 2026-03-10") from None
    raise AmbiguousDate(
        f"{one_line(text, 40)!r} may be {days[False]} or {days[True]}: write it as YYYY-MM-DD"
    )


def read_zone(name: str) -> tzinfo | None:
    """Read `Europe/Athens`, `ET`, `UTC` or `UTC+2`. None if it is no time zone."""
    with suppress(ValueError):
        return read_time(f"2026-01-01 00:00 {name}").tzinfo
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def is_date(text: str) -> bool:
    """Whether `read_time` reads it, with either the day or the month first."""
    with suppress(ValueError):
        return bool(read_time(text, day_first=False))
    return False


def as_utc(at: datetime) -> datetime:
    """For the sources that write UTC with no offset, as TradingView and the upstream API do."""
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


def detect_day_first(texts: Iterable[str]) -> bool | None:
    """Whether a column puts the day first, as a day over 12 shows; None if no date shows it.

    Text that is not a date is ignored. Raises ValueError if the column has both orders.
    """
    examples: dict[bool, str] = {}
    for text in texts:
        written = _BEFORE_TIME.split(_normalize(text[:MAX_LENGTH]))[0]
        with suppress(ValueError):
            if _YEAR_LAST.fullmatch(written) and len(days := _possible_dates(written)) == 1:
                examples.setdefault(min(days), written)
    if len(examples) == 2:
        raise ValueError(
            f"{examples[True]!r} has the day first and {examples[False]!r} the month: "
            "write them as YYYY-MM-DD"
        )
    return next(iter(examples), None)


def _normalize(text: str) -> str:
    body = " ".join(text.upper().split()).lstrip("'")
    if found := _COMPACT.match(body):
        day, hour, minute, second = found.groups("00")
        body = f"{day} {hour}:{minute}:{second}{body[found.end() :]}"
    return _WEEKDAY.sub("", body if body.isascii() else re.sub("[‐-―−]", "-", body))


def _from_number(body: str) -> datetime | None:
    """Unix time, in seconds to microseconds, or a spreadsheet's count of days (1954 to 2091)."""
    if found := re.fullmatch(r"(\d{9,10})(?:\.\d+|\d{3}|\d{6})?", body):
        at = datetime.fromtimestamp(int(found[1]), UTC)
        return at if at.year < 2200 else None
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", body):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(body.replace(",", ".")) * 86400))
    return None


@lru_cache(maxsize=16384)  # Decades of days: the files of one folder repeat their dates.
def _possible_dates(written: str) -> dict[bool, date]:
    """Each date that the text can mean, keyed by whether it puts the day first. Never empty."""
    from dateutil.parser import parse

    if not ((numeric := _YEAR_LAST.fullmatch(written)) or _UNAMBIGUOUS.fullmatch(written)):
        raise ValueError
    parts = re.findall(rf"\d+|{_MONTH}", written)
    if not re.search(r"\d{4}", written):  # dateutil's choice of century changes with the year.
        parts[-1] = ("20" if parts[-1] < "69" else "19") + parts[-1]
    day = parse(" ".join(parts)).date()
    if numeric and day.day <= 12:
        return {False: day, True: day.replace(month=day.day, day=day.month)}
    return {bool(numeric and int(numeric[1]) == day.day): day}


@lru_cache(maxsize=4096)
def _time(clock: str) -> time:
    from dateutil.parser import parse

    if not (found := _TIME.fullmatch(clock)):
        raise ValueError
    digits, half, name, hours, minutes = found.groups("")
    if len(digits) == 8 and not (half or hours) and name in ("", *_US_ZONES):  # Far quicker.
        return time.fromisoformat(digits).replace(
            tzinfo=ZoneInfo(_US_ZONES[name]) if name else None
        )
    zone = f"{hours}:{minutes or 0}" if hours else name  # After GMT, dateutil reverses the sign.
    at: datetime = parse(f"{digits} {half} {zone}", tzinfos=_zone)
    return at.timetz()


def _zone(name: str | None, offset_seconds: int | None) -> ZoneInfo | int | None:
    return ZoneInfo(_US_ZONES[name]) if name and offset_seconds is None else offset_seconds
