"""Grades a past signal at once, with the events and times that the nightly job would give it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from services.auditor.attempt import find_grade, grade_events, try_baseline, try_grade
from services.auditor.schedule import first_check, next_attempt
from services.auditor.ungraded_signals import Ungraded, from_trail
from shared.events.base import Event, Output, Timer
from shared.events.outcomes import BaselineDue, Grade, GradePending
from shared.events.verdicts import SignalVerdict
from shared.market.bars import closed_by
from shared.market.source import BarWindow, Market


async def grade_in_advance(trail: Sequence[Event], market: Market, until: datetime) -> list[Event]:
    """The auditor's events for one signal up to `until`, oldest first.

    `trail` is the signal's own events, up to its verdict and any card. The events lie in the
    signal's future: nothing may read one before its `at`. Only a signal that is still ungraded
    at `until` gets its `GradePending` events.
    """
    if (item := from_trail(trail)) is None:
        return []
    judged = (each for each in reversed(trail) if isinstance(each, SignalVerdict))
    at = first_check(item.inputs.signal, next(judged, trail[-1]).at)
    outputs, events = await _grade(item, market, at, until) if at else [], []
    for output in outputs:
        if not isinstance(output, Timer):
            events.append(output)
        elif isinstance(due := output.event, BaselineDue) and due.at <= until:
            outputs += await try_baseline(due.entries, market, due.at)
    return events


async def _grade(item: Ungraded, market: Market, at: datetime, until: datetime) -> list[Output]:
    """Daily bars only ever add to a trade, so one look at them all gives its grade and its night.

    Finer bars can change which of a day's bars are used, so with those every check is made.
    """
    inputs = item.inputs
    if not inputs.window.longest_bar:
        found, bar_window, _ = await find_grade(inputs, market, until)
        if isinstance(found, Grade) and not any(bar_window.intraday):
            known_at = max(found.known_at, inputs.awaits_card_until or at, at)
            night = next_attempt(timedelta(), known_at - datetime.resolution)
            if night and night <= until:
                before, daily, _, knows_splits = bar_window
                then = BarWindow(before, closed_by(daily, night, len(daily)), (), knows_splits)
                return await grade_events(item, found, then, market, night)
    return await _check_each_time(item, market, at, until)


async def _check_each_time(
    item: Ungraded, market: Market, at: datetime | None, until: datetime
) -> list[Output]:
    pending: list[Output] = []
    while at and at <= until:
        audit = await try_grade(item, market, at)
        if isinstance(audit.found, Grade):
            return audit.events
        if audit.events and isinstance(last := audit.events[0], GradePending):
            pending.append(last)
            item = item._replace(last_pending=last)
        if audit.found.kind != "card" and item.inputs.window.bars_until(at) < at:
            break  # Later checks would read the same bars.
        at = audit.retry_at
    return pending
