"""Grades a past signal at once, with the events and times that the nightly job would give it."""

from collections.abc import Sequence
from datetime import datetime

from services.auditor.attempt import try_baseline, try_grade
from services.auditor.schedule import first_check
from services.auditor.ungraded_signals import Ungraded, from_trail
from shared.events.base import Event, Output, Timer
from shared.events.outcomes import BaselineDue, GradePending, SignalGraded
from shared.events.verdicts import SignalVerdict
from shared.market.source import Market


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
    outputs, events = await _grade(item, market, at, until), []
    for output in outputs:
        if not isinstance(output, Timer):
            events.append(output)
        elif isinstance(due := output.event, BaselineDue) and due.at <= until:
            outputs += await try_baseline(due.entries, market, due.at)
    return events


async def _grade(
    item: Ungraded, market: Market, at: datetime | None, until: datetime
) -> list[Output]:
    pending: list[Output] = []
    while at and at <= until:
        audit = await try_grade(item, market, at)
        match audit.events:
            case [SignalGraded(), *_]:
                return audit.events
            case [GradePending() as last]:
                pending.append(last)
                item = item._replace(last_pending=last)
        at = audit.retry_at
    return pending
