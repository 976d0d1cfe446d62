"""Chart timeframes, in the one spelling that events use: 15s, 5m, 4h, 1d, 1w, 1mo."""

import re
from datetime import timedelta

DAILY = "1d"
UNITS = {
    "s": timedelta(seconds=1),
    "m": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
    "w": timedelta(weeks=1),
    "mo": timedelta(days=30),
}


def candle_length(timeframe: str | None) -> timedelta | None:
    """Return one candle's duration, or None if the timeframe is missing or not a duration."""
    found = re.fullmatch(r"([1-9][0-9]{0,3})(s|m|h|d|w|mo)", timeframe or "")
    return int(found[1]) * UNITS[found[2]] if found else None
