"""Schedules each signal for grading, grades those that are due, and later adds their baselines."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from services.auditor.baseline import entries_window, is_comparable, measure, plan_entries
from services.auditor.decide import Pending, blocker, grade
from services.auditor.lessons import lessons_from
from services.auditor.levels_and_start import GradingInputs
from services.auditor.options.audit import with_option_grade
from services.auditor.read_bars import read_own_bars, read_window
from services.auditor.schedule import NIGHTLY_FOR, next_attempt, next_check, next_retry, timers
from services.auditor.ungraded_signals import Ungraded, UngradedCache
from shared.bus import Bus, Step, Transaction, Worker
from shared.bus.history import history
from shared.events.base import Event, Output, Timer
from shared.events.bus_events import EntryDeadLettered
from shared.events.outcomes import (
    BaselineDue,
    Grade,
    GradePending,
    GradingDue,
    RandomEntries,
    SignalGraded,
)
from shared.events.verdicts import SignalAdmitted, SignalRejected, SignalVerdict, WhaleRouted
from shared.formats.text import one_line
from shared.market.source import Market, NoData, SourceFailed
from shared.trading.holding import hold_of, intraday_length

log = structlog.get_logger()

GROUP = "auditor"
READS = (SignalAdmitted, SignalRejected, WhaleRouted, EntryDeadLettered, GradingDue, BaselineDue)
TRAILS_AT_ONCE = 100  # Redis does nothing else while it reads them.


class Audit(NamedTuple):
    """The result of one attempt to grade a signal."""

    inputs: GradingInputs
    found: Grade | Pending
    events: list[Output]
    retry_at: datetime | None = None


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
                outputs += await _baseline(event.entries, market, now)
        return [*outputs, *timers(times)]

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
            audits.append(done := await _audit_one(item, transaction.bus, market, now))
            if done.events:
                cache.forget(item.inputs.signal.id)
    return sorted(audits, key=_by_known_time)


async def _audit_one(item: Ungraded, bus: Bus, market: Market, now: datetime) -> Audit:
    inputs, card, last = item
    signal, failed = inputs.signal, False
    try:
        found: Grade | Pending | None = blocker(inputs, now)
        if found is None:
            bar_window = await read_window(market, signal.ticker, inputs.window, now)
            found = grade(inputs, bar_window, now, await read_own_bars(market, inputs, bar_window))
    except NoData as error:
        found, failed = Pending("bars", one_line(str(error), 300)), isinstance(error, SourceFailed)
    except Exception as error:  # Raising would dead-letter every signal of the same timer.
        log.exception("grading failed", signal_id=signal.id)
        found = Pending("error", f"grading failed with {type(error).__name__}")
    if isinstance(found, Grade):
        graded = SignalGraded(at=now, signal=signal, grade=found)
        graded = await with_option_grade(graded, item, bar_window, bus, market)
        events: list[Output] = [graded, *lessons_from(graded, card)]
        entries = plan_entries(signal, found)
        if entries and is_comparable(inputs.window, bar_window, found.levels):
            ends_at = max(entries_window(entries).ends_at, now)
            events += _baseline_timer(entries, next_attempt(timedelta(), ends_at))
        return Audit(inputs, found, events)
    events = []
    if last is None or last.kind != found.kind:
        last = GradePending(at=now, signal_id=signal.id, kind=found.kind, reason=found.reason)
        events.append(last)
    retry_at = next_retry(now) if failed else None
    return Audit(
        inputs, found, events, retry_at or next_check(inputs.window, found.kind, last.at, now)
    )


async def _baseline(entries: RandomEntries, market: Market, now: datetime) -> Sequence[Output]:
    """Nothing waits for a baseline, so one that lacks bars is tried weekly at most."""
    window = entries_window(entries)
    try:
        bar_window = await read_window(market, entries.ticker, window, now)
        if measured := measure(entries, window, bar_window, now):
            return [measured]
    except NoData:
        pass
    except Exception:  # Raising would dead-letter the grades of the same batch.
        log.exception("baseline failed", signal_id=entries.signal_id)
    return _baseline_timer(entries, next_attempt(NIGHTLY_FOR + (now - window.ends_at), now))


def _baseline_timer(entries: RandomEntries, at: datetime | None) -> list[Timer]:
    return [Timer(BaselineDue(at=at, entries=entries))] if at else []


def _first_checks(events: Sequence[Event], now: datetime) -> dict[str, datetime | None]:
    tonight = next_attempt(timedelta(), now)
    times: dict[str, datetime | None] = dict.fromkeys(_judged(events), tonight)
    for event in events:
        if isinstance(event, SignalVerdict) and intraday_length(hold_of(event.signal)):
            window = GradingInputs(event.signal, now, None).window
            times[event.subject] = next_check(window, "open", now, now)
    return times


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
