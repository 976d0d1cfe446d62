"""Puts each signal down for the next night, and grades those whose night has come."""

import asyncio
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from services.auditor import weekly_scorecard
from services.auditor.decide import Pending, grade, hindrance
from services.auditor.grading_input import GradingInputs
from services.auditor.lessons import lessons_from
from services.auditor.schedule import timers
from services.auditor.ungraded_signals import Case, Cases
from shared.bus import Bus, ConsumerConfig, Step, Transaction, Worker, consume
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
    """One look at a signal that had no grade."""

    terms: GradingInputs
    found: Grade | Pending
    events: list[Event]
    source_failed: bool = False


async def run(bus: Bus, market: Market, consumer_config: ConsumerConfig | None = None) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(consume(bus, worker(market), consumer_config))
        tasks.create_task(weekly_scorecard.run(bus, consumer_config))


def worker(market: Market) -> Worker:
    cases = Cases()

    async def handle(step: Step[Event]) -> list[Output]:
        now = step.now()
        due = {each for e in step.events if isinstance(e, GradingDue) for each in e.signal_ids}
        audits = await audit(step, market, sorted(due), cases)
        ages = dict.fromkeys(_judged(step.events), timedelta()) | {
            each.terms.signal.id: now - each.terms.starts_at
            for each in audits
            if isinstance(each.found, Pending)
        }
        failed = {each.terms.signal.id for each in audits if each.source_failed}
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
    transaction: Transaction, market: Market, signal_ids: Sequence[str], cases: Cases | None = None
) -> list[Audit]:
    """Each grade rests on its signal's trail, so it is stored once whoever else is at it."""
    now, cases, audits = transaction.now(), cases or Cases(), []
    for first in range(0, len(signal_ids), TRAILS_AT_ONCE):
        for case in await cases.read(transaction, signal_ids[first : first + TRAILS_AT_ONCE]):
            audits.append(done := await _audit_one(case, market, now))
            if done.events:
                cases.forget(case.terms.signal.id)
    return sorted(audits, key=_as_they_became_known)


async def _audit_one(case: Case, market: Market, now: datetime) -> Audit:
    terms, card, last = case
    failed = False
    try:
        found = hindrance(terms, now) or await _graded(terms, market, now)
    except NoData as error:
        found, failed = Pending("bars", one_line(str(error), 300)), isinstance(error, SourceFailed)
    if isinstance(found, Grade):
        graded = SignalGraded(at=now, signal=terms.signal, grade=found)
        return Audit(terms, found, [graded, *lessons_from(graded, card)])
    if last and last.kind == found.kind:
        return Audit(terms, found, [], failed)
    news = GradePending(at=now, signal_id=terms.signal.id, kind=found.kind, reason=found.reason)
    return Audit(terms, found, [news], failed)


async def _graded(terms: GradingInputs, market: Market, now: datetime) -> Grade | Pending:
    signal = terms.signal
    try:
        bar_window = await market.bars_after(signal.ticker, signal.asset, terms.starts_at, now)
        return grade(terms, bar_window, now)
    except NoData:
        raise
    except Exception as error:  # As a dead letter, it would take all of its timer's signals along.
        log.exception("grading failed", signal_id=signal.id)
        return Pending("error", f"grading failed with {type(error).__name__}")


def _judged(events: Iterable[Event]) -> list[str]:
    """The signals that these events show to be past the gatekeeper, with a verdict or without."""
    return [
        event.subject
        for event in events
        if isinstance(event, SignalVerdict)
        or (isinstance(event, EntryDeadLettered) and event.about and event.worker == "gatekeeper")
    ]


def _as_they_became_known(audit: Audit) -> tuple[datetime, datetime]:
    starts_at = audit.terms.starts_at
    return audit.found.known_at if isinstance(audit.found, Grade) else starts_at, starts_at
