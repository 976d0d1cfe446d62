"""Schedules each signal for nightly grading, and grades those that are due."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from services.auditor.decide import Pending, blocker, grade
from services.auditor.lessons import lessons_from
from services.auditor.levels_and_start import GradingInputs
from services.auditor.schedule import timers
from services.auditor.ungraded_signals import Ungraded, UngradedCache
from shared.bus import Bus, Step, Transaction, Worker
from shared.bus.history import history
from shared.events.base import Event, Output
from shared.events.bus_events import EntryDeadLettered
from shared.events.outcomes import Grade, GradePending, GradingDue, SignalGraded
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict, WhaleRouted
from shared.formats.text import one_line
from shared.market.source import Market, NoData, SourceFailed

log = structlog.get_logger()

GROUP = "auditor"
READS = (SignalAdmitted, SignalRejected, WhaleRouted, EntryDeadLettered, GradingDue)
TRAILS_AT_ONCE = 100  # Redis does nothing else while it reads them.


class Audit(NamedTuple):
    """The result of one attempt to grade a signal."""

    inputs: GradingInputs
    found: Grade | Pending
    events: list[Event]
    source_failed: bool = False


def worker(market: Market) -> Worker:
    cache = UngradedCache()

    async def handle(step: Step[Event]) -> list[Output]:
        now = step.now()
        due = {each for e in step.events if isinstance(e, GradingDue) for each in e.signal_ids}
        audits = await audit(step, market, sorted(due), cache)
        ages = dict.fromkeys(_judged(step.events), timedelta()) | {
            each.inputs.signal.id: now - each.inputs.starts_at
            for each in audits
            if isinstance(each.found, Pending)
        }
        failed = {each.inputs.signal.id for each in audits if each.source_failed}
        return [*(event for each in audits for event in each.events), *timers(ages, now, failed)]

    return Worker(GROUP, READS, handle, batch=250, low_priority=True)


async def ungraded(bus: Bus) -> list[str]:
    """The ids of all the signals in history that have no grade, oldest first."""
    ids: dict[str, None] = {}
    graded: set[str] = set()
    async for page in history(bus, streams={kind.stream for kind in READS}):
        ids |= dict.fromkeys(_judged(page))
        graded.update(event.subject for event in page if isinstance(event, SignalGraded))
    return [each for each in ids if each not in graded]


async def audit(
    transaction: Transaction, market: Market, ids: Sequence[str], cache: UngradedCache | None = None
) -> list[Audit]:
    """Grade these signals. Each trail guards its grade, so concurrent graders store it once."""
    now, cache, audits = transaction.now(), cache or UngradedCache(), []
    for first in range(0, len(ids), TRAILS_AT_ONCE):
        for item in await cache.read(transaction, ids[first : first + TRAILS_AT_ONCE]):
            audits.append(done := await _audit_one(item, market, now))
            if done.events:
                cache.forget(item.inputs.signal.id)
    return sorted(audits, key=_by_known_time)


async def _audit_one(item: Ungraded, market: Market, now: datetime) -> Audit:
    inputs, card, last = item
    signal, failed = inputs.signal, False
    try:
        found: Grade | Pending | None = blocker(inputs, now)
        if found is None:
            bar_window = await market.bars_after(signal.ticker, signal.asset, inputs.starts_at, now)
            found = grade(inputs, bar_window, now)
    except NoData as error:
        found, failed = Pending("bars", one_line(str(error), 300)), isinstance(error, SourceFailed)
    except Exception as error:  # Raising would dead-letter every signal of the same timer.
        log.exception("grading failed", signal_id=signal.id)
        found = Pending("error", f"grading failed with {type(error).__name__}")
    if isinstance(found, Grade):
        graded = SignalGraded(at=now, signal=signal, grade=found)
        return Audit(inputs, found, [graded, *lessons_from(graded, card)])
    if last and last.kind == found.kind:
        return Audit(inputs, found, [], failed)
    pending = GradePending(at=now, signal_id=signal.id, kind=found.kind, reason=found.reason)
    return Audit(inputs, found, [pending], failed)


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
