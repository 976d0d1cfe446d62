"""Schedules grading attempts. The times are fixed, so that signals share timers."""

from calendar import SATURDAY
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, time, timedelta

from shared.events.base import Timer
from shared.events.outcomes import GradingDue
from shared.trading.hours import new_york_date, new_york_time

NIGHTLY_AT = time(0, 30)  # In New York, where the last daily bars close at midnight.
NIGHTLY_FOR = timedelta(days=21)  # Ten trading days with their holidays, and a few to spare.
WEEKLY_FOR = timedelta(days=90)
MONTHLY_FOR = timedelta(days=365)
IDS_PER_TIMER = 1000
SHORTEST_RETRY = timedelta(minutes=5)  # Longer than a source's pause after a rate limit.
LONGEST_RETRY = timedelta(hours=1)
RETRIES_END_AT = time(8, 30)  # Grading must not bring on a rate limit during the session.


def next_attempt(age: timedelta, now: datetime) -> datetime | None:
    """Return the next nightly attempt, or None once only `committee grade` should retry."""
    if age > MONTHLY_FOR:
        return None
    day = new_york_date(now)
    while True:
        night = new_york_time(day, NIGHTLY_AT)
        is_weekly = day.weekday() == SATURDAY and (age <= WEEKLY_FOR or day.day <= 7)
        if night > now and (age <= NIGHTLY_FOR or is_weekly):
            return night
        day += timedelta(days=1)


def next_retry(now: datetime) -> datetime | None:
    """Return tonight's next retry after a source failure. The waits double through the night."""
    began, ends = (new_york_time(new_york_date(now), at) for at in (NIGHTLY_AT, RETRIES_END_AT))
    retry = now + min(max(now - began, SHORTEST_RETRY), LONGEST_RETRY)
    return retry if retry <= ends else None


def timers(
    ages: Mapping[str, timedelta], now: datetime, failed: Collection[str] = ()
) -> list[Timer]:
    """Schedule each signal's next attempt. `failed` are those whose data source was down."""
    nights, retry = defaultdict(list), next_retry(now) if failed else None
    for signal_id, age in sorted(ages.items()):
        if night := retry if retry and signal_id in failed else next_attempt(age, now):
            nights[night].append(signal_id)
    return [
        Timer(GradingDue(at=night, signal_ids=tuple(ids[first : first + IDS_PER_TIMER])))
        for night, ids in sorted(nights.items())
        for first in range(0, len(ids), IDS_PER_TIMER)
    ]
