"""Chart timeframes, in the one spelling that events use: 15s, 5m, 4h, 1d, 1w, 1mo."""

import re
from datetime import timedelta
from functools import lru_cache

DAILY = "1d"
UNITS = {
    "s": timedelta(seconds=1),
    "m": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
    "w": timedelta(weeks=1),
    "mo": timedelta(days=30),
}
_TIMEFRAME = re.compile(r"([1-9][0-9]{0,3})(s|m|h|d|w|mo)")
_NOUNS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}
_ADJECTIVES = {"1h": "hourly", DAILY: "daily", "1w": "weekly", "1mo": "monthly"}


@lru_cache(maxsize=256)
def candle_length(timeframe: str | None) -> timedelta | None:
    """Return one candle's duration, or None if the timeframe is missing or not a duration."""
    found = _TIMEFRAME.fullmatch(timeframe or "")
    return int(found[1]) * UNITS[found[2]] if found else None


def split_timeframe(timeframe: str) -> tuple[int, str]:
    """The count and the unit. Raises ValueError if the timeframe is not a duration."""
    if not (found := _TIMEFRAME.fullmatch(timeframe)):
        raise ValueError(f"{timeframe!r} is not a timeframe such as 5m or 1w")
    return int(found[1]), found[2]


def show_timeframe(timeframe: str) -> str:
    """As an adjective: `5-minute`, `hourly`, `weekly`."""
    count, unit = split_timeframe(timeframe)
    return _ADJECTIVES.get(timeframe, f"{count}-{_NOUNS[unit]}")
