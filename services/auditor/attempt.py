"""One attempt at a signal's grade or at its baseline, for the nightly job and for a backtest."""

from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from services.auditor.baseline import entries_window, is_comparable, measure, plan_entries
from services.auditor.decide import Pending, blocker, grade
from services.auditor.lessons import lessons_from
from services.auditor.levels_and_start import GradingInputs
from services.auditor.options.audit import with_option_grade
from services.auditor.read_bars import read_own_bars, read_window
from services.auditor.schedule import NIGHTLY_FOR, next_attempt, next_check, next_retry
from services.auditor.ungraded_signals import Ungraded
from shared.bus import Bus
from shared.events.base import Output, Timer
from shared.events.outcomes import BaselineDue, Grade, GradePending, RandomEntries, SignalGraded
from shared.formats.text import one_line
from shared.market.source import Market, NoData, SourceFailed

log = structlog.get_logger()


class Audit(NamedTuple):
    """The result of one attempt to grade a signal."""

    inputs: GradingInputs
    found: Grade | Pending
    events: list[Output]
    retry_at: datetime | None = None


async def try_grade(item: Ungraded, market: Market, now: datetime, bus: Bus | None = None) -> Audit:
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


async def try_baseline(entries: RandomEntries, market: Market, now: datetime) -> list[Output]:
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


def _baseline_timer(entries: RandomEntries, at: datetime | None) -> list[Output]:
    return [Timer(BaselineDue(at=at, entries=entries))] if at else []
