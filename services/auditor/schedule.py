"""Schedules grading attempts. The times are fixed, so that signals share timers."""

from calendar import SATURDAY
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from services.auditor.window import Window, hold_window
from shared.events.alerts import Signal
from shared.events.base import Timer
from shared.events.outcomes import GradingDue, PendingKind
from shared.market.bars import DAY
from shared.trading.holding import bars_timeframe, hold_of, intraday_length
from shared.trading.hours import new_york_date, new_york_time, next_session

NIGHTLY_AT = time(0, 30)  # In New York, where the last daily bars close at midnight.
AFTER_THE_CLOSE = timedelta(minutes=45)  # Past a source's delay, and the life of its cached bars.
# How long a signal that lacks data is tried at each rate.
NIGHTLY_FOR = timedelta(days=21)
WEEKLY_FOR = timedelta(days=90)
MONTHLY_FOR = timedelta(days=365)
COARSE_FOR = timedelta(days=2)  # Finer bars that have not come by then are not on their way.
IDS_PER_TIMER = 1000
SHORTEST_RETRY = timedelta(minutes=5)  # Longer than a source's pause after a rate limit.
LONGEST_RETRY = timedelta(hours=1)
RETRIES_END_AT = time(8, 30)  # Grading must not bring on a rate limit during the session.


def first_check(signal: Signal, judged_at: datetime) -> datetime | None:
    if not intraday_length(hold := hold_of(signal)):
        return next_attempt(timedelta(), judged_at)
    window = hold_window(signal.asset, judged_at, hold, bars_timeframe(signal))
    return next_check(window, "open", judged_at, judged_at)


def next_check(
    window: Window, kind: PendingKind, since: datetime, now: datetime
) -> datetime | None:
    """When to try a signal that has been pending for this kind of reason since then.

    A running trade is checked every night, and an intraday one after each close as well.
    """
    waited = now - min(now if kind == "open" else since, window.ends_at)
    if kind == "coarse" and now - since >= COARSE_FOR:
        return None
    night = next_attempt(waited, now)
    if night and window.longest_bar and kind in ("open", "card"):
        opens, closes = next_session(window.asset, now - AFTER_THE_CLOSE)
        if opens < window.ends_at:
            return min(night, closes + AFTER_THE_CLOSE)
    return night


@lru_cache(maxsize=512)  # Many signals end at the same close.
def next_attempt(waited: timedelta, now: datetime) -> datetime | None:
    """Return the next nightly attempt, or None once only `committee grade` should retry."""
    if waited > MONTHLY_FOR:
        return None
    night = _night(day := new_york_date(now))
    while night <= now or not (waited <= NIGHTLY_FOR or _is_weekly(day, waited)):
        night = _night(day := day + DAY)
    return night


def next_retry(now: datetime) -> datetime | None:
    """Return tonight's next retry after a source failure. The waits double through the night."""
    began, ends = (new_york_time(new_york_date(now), at) for at in (NIGHTLY_AT, RETRIES_END_AT))
    retry = now + min(max(now - began, SHORTEST_RETRY), LONGEST_RETRY)
    return retry if retry <= ends else None


def timers(times: Mapping[str, datetime | None]) -> list[Timer]:
    """Group signals by the time of their next attempt."""
    due = defaultdict(list)
    for signal_id, at in sorted(times.items()):
        if at:
            due[at].append(signal_id)
    return [
        Timer(GradingDue(at=at, signal_ids=tuple(ids[first : first + IDS_PER_TIMER])))
        for at, ids in sorted(due.items())
        for first in range(0, len(ids), IDS_PER_TIMER)
    ]


@lru_cache(maxsize=512)
def _night(day: date) -> datetime:
    return new_york_time(day, NIGHTLY_AT)


def _is_weekly(day: date, waited: timedelta) -> bool:
    return day.weekday() == SATURDAY and (waited <= WEEKLY_FOR or day.day <= 7)
