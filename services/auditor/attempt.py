"""One attempt at a signal's grade or at its baseline, for the nightly job and for a backtest."""

from datetime import datetime, timedelta
from typing import NamedTuple

from services.auditor.baseline import entries_window, is_comparable, measure, plan_entries
from services.auditor.decide import Pending, blocker, grade
from services.auditor.lessons import lessons_from
from services.auditor.levels_and_start import GradingInputs
from services.auditor.options.audit import with_option_grade
from services.auditor.read_bars import read_own_bars, read_window
from services.auditor.schedule import NIGHTLY_FOR, next_attempt, next_check, next_retry
from services.auditor.ungraded_signals import Ungraded
from shared.bus import Bus
from shared.core.log import log
from shared.events.base import Output, Timer
from shared.events.outcomes import BaselineDue, Grade, GradePending, RandomEntries, SignalGraded
from shared.formats.text import one_line
from shared.market.source import BarWindow, Market, NoData, SourceFailed

_NO_BARS = BarWindow([], [])


class Audit(NamedTuple):
    """The result of one attempt to grade a signal."""

    inputs: GradingInputs
    found: Grade | Pending
    events: list[Output]
    retry_at: datetime | None = None


async def try_grade(item: Ungraded, market: Market, now: datetime, bus: Bus | None = None) -> Audit:
    inputs, _, last = item
    found, bar_window, failed = await find_grade(inputs, market, now)
    if isinstance(found, Grade):
        return Audit(inputs, found, await grade_events(item, found, bar_window, market, now, bus))
    events: list[Output] = []
    since = (last.since or last.at) if last and last.kind == found.kind else None
    if last is None or (last.kind, last.reason) != found:
        kind, reason = found
        events.append(
            GradePending(at=now, signal_id=inputs.signal.id, kind=kind, reason=reason, since=since)
        )
    retry_at = next_retry(now) if failed else None
    retry_at = retry_at or next_check(inputs.window, found.kind, since or now, now)
    return Audit(inputs, found, events, retry_at)


async def find_grade(
    inputs: GradingInputs, market: Market, now: datetime
) -> tuple[Grade | Pending, BarWindow, bool]:
    """The grade or why there is none, the bars that were read, and whether the source failed."""
    if blocked := blocker(inputs, now):
        return blocked, _NO_BARS, False
    try:
        bar_window = await read_window(market, inputs.signal.ticker, inputs.window, now)
        own_bars = await read_own_bars(market, inputs, bar_window)
        return grade(inputs, bar_window, now, own_bars), bar_window, False
    except NoData as error:
        return Pending("bars", one_line(str(error), 300)), _NO_BARS, isinstance(error, SourceFailed)
    except Exception as error:  # Raising would dead-letter every signal of the same timer.
        log.exception("grading failed", signal_id=inputs.signal.id)
        return Pending("error", f"grading failed with {type(error).__name__}"), _NO_BARS, False


async def grade_events(
    item: Ungraded,
    found: Grade,
    bar_window: BarWindow,
    market: Market,
    now: datetime,
    bus: Bus | None = None,
) -> list[Output]:
    """The grade with its option's, the lesson, and a timer for the baseline."""
    inputs, card, _ = item
    graded = SignalGraded(at=now, signal=inputs.signal, grade=found)
    events: list[Output] = [graded]
    if card.made:
        graded = await with_option_grade(graded, item, bar_window, bus, market)
        events = [graded, *lessons_from(graded, card)]
    entries = plan_entries(inputs.signal, found)
    if entries and is_comparable(inputs.window, bar_window, found.levels):
        ends_at = max(entries_window(entries).ends_at, now)
        events += _baseline_timer(entries, next_attempt(timedelta(), ends_at))
    return events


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
