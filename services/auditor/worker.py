"""Schedules each signal for grading, grades those that are due, and later adds their baselines."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from services.auditor.attempt import Audit, try_baseline, try_grade
from services.auditor.schedule import first_check, next_attempt, timers
from services.auditor.ungraded_signals import UngradedCache
from shared.bus import Bus, Step, Transaction, Worker
from shared.bus.history import history
from shared.events.base import Event, Output
from shared.events.bus_events import EntryDeadLettered
from shared.events.outcomes import (
    BaselineDue,
    Grade,
    GradingDue,
)
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict, WhaleRouted
from shared.market.source import Market
from shared.store import queries
from shared.store.read_models import ReadModels

GROUP = "auditor"
READS = (SignalAdmitted, SignalRejected, WhaleRouted, EntryDeadLettered, GradingDue, BaselineDue)
TRAILS_AT_ONCE = 100  # Redis does nothing else while it reads them.


def worker(market: Market) -> Worker:
    cache = UngradedCache()

    async def handle(step: Step[Event]) -> list[Output]:
        now = step.now()
        due = {each for e in step.events if isinstance(e, GradingDue) for each in e.signal_ids}
        audits = await audit(step, market, sorted(due), cache)
        times = _first_checks(step.events, now)
        times |= {each.inputs.signal.id: each.retry_at for each in audits}
        outputs = [event for each in audits for event in each.events]
        for event in step.events:
            if isinstance(event, BaselineDue):
                outputs += await try_baseline(event.entries, market, now)
        return [*outputs, *timers(times)]

    return Worker(GROUP, READS, handle, batch=250, low_priority=True)


async def ungraded(bus: Bus) -> list[str]:
    """The ids of all the signals in history that have no grade."""
    letters = history(bus, streams=[EntryDeadLettered.stream])
    unjudged = [each async for page in letters for each in _judged(page)]
    return await ReadModels(bus).read(queries.ungraded_ids, unjudged)


async def audit(
    transaction: Transaction, market: Market, ids: Sequence[str], cache: UngradedCache | None = None
) -> list[Audit]:
    """Grade these signals. Each trail guards its grade, so concurrent graders store it once."""
    now, cache, audits = transaction.now(), cache or UngradedCache(), []
    for first in range(0, len(ids), TRAILS_AT_ONCE):
        for item in await cache.read(transaction, ids[first : first + TRAILS_AT_ONCE]):
            audits.append(done := await try_grade(item, market, now, transaction.bus))
            if done.events:
                cache.forget(item.inputs.signal.id)
    return sorted(audits, key=_by_known_time)


def _first_checks(events: Sequence[Event], now: datetime) -> dict[str, datetime | None]:
    times = dict.fromkeys(_judged(events), next_attempt(timedelta(), now))
    verdicts = (event for event in events if isinstance(event, SignalVerdict))
    return times | {each.subject: first_check(each.signal, now) for each in verdicts}


def _judged(events: Iterable[Event]) -> list[str]:
    """Return the ids of signals that the gatekeeper judged or dead-lettered."""
    return [
        event.subject
        for event in events
        if isinstance(event, SignalVerdict)
        or (isinstance(event, EntryDeadLettered) and event.about and event.worker == "gatekeeper")
    ]


def _by_known_time(audit: Audit) -> tuple[datetime, datetime]:
    starts_at = audit.inputs.starts_at
    return audit.found.known_at if isinstance(audit.found, Grade) else starts_at, starts_at
