"""IV rank: where a ticker's 30-day implied volatility lies in the last year's range."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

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
    record = IvRank(days=len(records), days_needed=DAYS_NEEDED, low=low, high=high)
    ranked = replace(rank_of(latest.iv, record), on=latest.day)
    return ranked if now - latest.at <= _CURRENT else replace(ranked, rank=None)


def rank_of(iv: float, record: IvRank) -> IvRank:
    """Rank a volatility in the record's range. A new high is 100, and a new low is 0."""
    low, high, rank = record.low, record.high, None
    if record.days >= record.days_needed and low and high and low < high:
        rank = round(100 * min(max((iv - low) / (high - low), 0.0), 1.0), 1)
    return replace(record, iv=round(iv, 4), on=None, rank=rank)
