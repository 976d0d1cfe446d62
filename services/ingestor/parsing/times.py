"""Parses an alert's firing time and timeframe."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import Refusal
from shared.formats.dates import as_utc
from shared.formats.times import in_largest_unit
from shared.trading.timeframes import candle_length

# No wrong clock or time zone explains more than this.
MAX_AHEAD = timedelta(days=1)

# Never `time`: TradingView fills that with the opening of the bar.
_FIRING_KEYS = ("timenow", "timestamp", "createdat", "firedat")
_TIMEFRAME_KEYS = ("timeframe", "tf", "interval", "resolution")
_NOT_A_TIME = "write it like 2026-02-23T14:30:00Z, or as epoch seconds or milliseconds"

_EPOCH_COUNT = re.compile(r"[0-9]{1,19}(\.[0-9]+)?([eE]\+?[0-9]{1,2})?")
_ISO = re.compile(r"[0-9]{4}-[0-9T:+.-]+Z?")
_RFC_2822 = re.compile(r"\w{3}, .* (GMT|UTC|[+-][0-9]{4})")
_NAMED_UTC = re.compile(r" ?(UTC|GMT)$")
_YEAR_AND_MONTH = re.compile(r"^([0-9]{4})[/.]([0-9]{2})[/.]")

_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), "s"),
    **dict.fromkeys(("", "m", "min", "minute"), "m"),
    **dict.fromkeys(("h", "hr", "hour", "hourly"), "h"),
    **dict.fromkeys(("d", "day", "daily"), "d"),
    **dict.fromkeys(("w", "wk", "week", "weekly"), "w"),
    **dict.fromkeys(("mo", "mn", "mon", "month", "monthly"), "mo"),
}


def read_firing_time(fields: Fields, arrival: datetime) -> datetime | None:
    """Return the stated firing time, capped at the arrival time."""
    fired_at = read_stated_time(fields)
    if fired_at and fired_at - arrival > MAX_AHEAD:
        raise Refusal(f"the timestamp {fired_at:%Y-%m-%d %H:%M} UTC is over a day in the future")
    return fired_at and min(fired_at, arrival)


def read_stated_time(fields: Fields) -> datetime | None:
    return fields.first("timestamp", _FIRING_KEYS, _parse_time)


def read_timeframe(fields: Fields) -> str | None:
    # Clipped to bound the cache.
    return fields.if_readable(_TIMEFRAME_KEYS, lambda value: _parse_timeframe(str(value)[:40]))


def _parse_time(value: Any) -> datetime | None:
    text = str(value)
    try:
        if _EPOCH_COUNT.fullmatch(text):
            return _from_epoch(float(text))
        if isinstance(value, str) and len(text) <= 60 and ":" in text:
            return as_utc(_from_text(text))
    except (ValueError, OverflowError):
        pass
    raise ValueError(_NOT_A_TIME)


def _from_epoch(count: float) -> datetime | None:
    """Seconds to nanoseconds: only one of the units puts a count between 2001 and 2096."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e9 <= count / per_second < 4e9:
            return datetime.fromtimestamp(count / per_second, UTC)
    if count:
        raise ValueError
    return None


def _from_text(text: str) -> datetime:
    if _ISO.fullmatch(text):  # As TradingView writes it.
        return datetime.fromisoformat(text)
    if _RFC_2822.fullmatch(text):
        return parsedate_to_datetime(text)
    text = _NAMED_UTC.sub("Z", text.upper())
    return datetime.fromisoformat(_YEAR_AND_MONTH.sub(r"\1-\2-", text))


@lru_cache(maxsize=256)
def _parse_timeframe(text: str) -> str | None:
    text = re.sub(r"^([MHDW]|MN)([0-9]+)$", r"\2 \1", text.removesuffix(".0"))  # H4, M15
    found = re.fullmatch(r"([0-9]{0,5})[ -]?([A-Za-z]*)", text)
    if not found or not text:
        return None
    count, word = int(found[1] or 1), found[2].lower()
    unit = _UNITS.get(word) or (_UNITS.get(word[:-1]) if re.fullmatch(r"..+s", word) else None)
    # TradingView's M is a month, but nobody charts 5 or 15 of them.
    if text in ("M", "1M", "2M", "3M", "4M", "6M", "12M"):
        unit = "mo"
    timeframe = in_largest_unit(f"{count}{unit}")
    return timeframe if candle_length(timeframe) else None
