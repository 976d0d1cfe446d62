"""When to look at a signal next. The nights are fixed, so that signals share their timers."""

from calendar import SATURDAY
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, time, timedelta

from shared.events.base import Timer
from shared.events.outcomes import GradingDue
from shared.trading.hours import NEW_YORK, new_york_date

NIGHTLY_AT = time(0, 30)  # In New York, where the last daily bars close at midnight.
NIGHTLY_FOR = timedelta(days=21)  # Ten trading days with their holidays, and a few to spare.
WEEKLY_FOR = timedelta(days=90)
MONTHLY_FOR = timedelta(days=365)
IDS_A_TIMER = 1000
SHORTEST_RETRY = timedelta(minutes=5)  # Longer than a source's pause after a rate limit.
LONGEST_RETRY = timedelta(hours=1)
RETRIES_END_AT = time(8, 30)  # Grading must not bring on a rate limit during the session.


def next_look(age: timedelta, now: datetime) -> datetime | None:
    """None for a signal that has lacked bars for so long that only `committee grade` tries it."""
    if age > MONTHLY_FOR:
        return None
    day = new_york_date(now)
    while True:
        night = datetime.combine(day, NIGHTLY_AT, NEW_YORK).astimezone(UTC)
        is_weekly = day.weekday() == SATURDAY and (age <= WEEKLY_FOR or day.day <= 7)
        if night > now and (age <= NIGHTLY_FOR or is_weekly):
            return night
        day += timedelta(days=1)


def next_retry(now: datetime) -> datetime | None:
    """When to ask again tonight, after a source failed. The waits double as the night goes on."""
    began, ends = (
        datetime.combine(new_york_date(now), at, NEW_YORK).astimezone(UTC)
        for at in (NIGHTLY_AT, RETRIES_END_AT)
    )
    retry = now + min(max(now - began, SHORTEST_RETRY), LONGEST_RETRY)
    return retry if retry <= ends else None


def timers(
    ages: Mapping[str, timedelta], now: datetime, failed: Collection[str] = ()
) -> list[Timer]:
    """The next look at each of these signals, by id. For those `failed`, the source was down."""
    nights, retry = defaultdict(list), next_retry(now) if failed else None
    for signal_id, age in sorted(ages.items()):
        if night := retry if retry and signal_id in failed else next_look(age, now):
            nights[night].append(signal_id)
    return [
        Timer(GradingDue(at=night, signal_ids=tuple(ids[first : first + IDS_A_TIMER])))
        for night, ids in sorted(nights.items())
        for first in range(0, len(ids), IDS_A_TIMER)
    ]
