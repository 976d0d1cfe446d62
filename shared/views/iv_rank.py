"""IV rank: where a ticker's latest 30-day implied volatility lies in the last year's range."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from shared.events.base import Event
from shared.events.lookups import VolatilityRecorded
from shared.events.options import IvRank

DAYS_NEEDED = 30
MOST_DAYS = 260  # A year of trading days, and a few to spare.
_YEAR = timedelta(days=365)
_CURRENT = timedelta(days=5)  # Over a long weekend. An older record does not describe today.


def iv_rank(trail: Iterable[Event], now: datetime) -> IvRank:
    """From the records that had been made by `now`."""
    records = [
        each
        for each in trail
        if isinstance(each, VolatilityRecorded) and now - _YEAR < each.at <= now
    ]
    if not records:
        return IvRank(days=0, days_needed=DAYS_NEEDED)
    latest, low, high = records[-1], min(r.iv for r in records), max(r.iv for r in records)
    is_known = len(records) >= DAYS_NEEDED and now - latest.at <= _CURRENT and low < high
    return IvRank(
        days=len(records),
        days_needed=DAYS_NEEDED,
        iv=latest.iv,
        on=latest.day,
        low=low,
        high=high,
        rank=round(100 * (latest.iv - low) / (high - low), 1) if is_known else None,
    )
