"""Grades a past signal at once, with the events and times that the nightly job would give it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from services.auditor.attempt import find_grade, grade_events, try_baseline, try_grade
from services.auditor.baseline import entries_window
from services.auditor.schedule import first_check, next_attempt
from services.auditor.ungraded_signals import Ungraded, from_trail
from services.auditor.window import Window
from shared.events.base import Event, Output, Timer
from shared.events.outcomes import BaselineDue, Grade, GradePending, Levels, SignalGraded
from shared.events.verdicts import SignalVerdict
from shared.market.bars import closed_after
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
    events: list[Event] = []
    for output in await _grade(item, market, at, until) if at else ():
        if not isinstance(output, Timer):
            events.append(output)
        elif isinstance(output.event, BaselineDue):
            events += await _baseline(output.event, market, until)
    return events


async def _baseline(due: BaselineDue, market: Market, until: datetime) -> list[Event]:
    window = entries_window(due.entries)
    while due.at <= until:
        match await try_baseline(due.entries, market, due.at):
            case [Event() as measured]:
                return [measured]
            case [Timer(BaselineDue() as retry)] if _may_read_more(window, due.at):
                due = retry
            case _:
                break
    return []


async def _grade(item: Ungraded, market: Market, at: datetime, until: datetime) -> list[Output]:
    """One look at all the bars shows which of the nightly checks can be left out."""
    inputs, window = item.inputs, item.inputs.window
    if window.longest_bar:  # An intraday hold is over by its first check, or soon after.
        return await _check_each_time(item, market, at, until)
    found, bar_window, _ = await find_grade(inputs, market, until)
    earliest = max(at, inputs.awaits_card_until or at)
    if isinstance(found, Grade) and not any(bar_window.intraday):
        # Daily bars only ever add to a trade, so this is the grade of its night.
        if (night := _night_from(max(found.known_at, earliest))) and night <= until:
            daily = closed_after(bar_window.daily, window.starts_at, night)
            then = bar_window._replace(daily=daily, intraday=())
            return await grade_events(item, found, then, market, night)
    elif isinstance(found, Grade) and not found.notes:  # A note may say that bars were rescaled.
        # A later bar can change which of a day's bars are used, so the checks are still made.
        night = _night_from(max(_first_touch(bar_window, found.levels, window.ends_at), earliest))
        outputs = await _check_each_time(item, market, night, until)
        if outputs and isinstance(outputs[0], SignalGraded):
            return outputs
    return await _check_each_time(item, market, at, until)


def _may_read_more(window: Window, at: datetime) -> bool:
    """Whether a later attempt reads other bars. Past bars do not change while a backtest runs."""
    return window.bars_until(at) == at


def _night_from(at: datetime) -> datetime | None:
    return next_attempt(timedelta(), at - datetime.resolution)


def _first_touch(bar_window: BarWindow, levels: Levels, ends_at: datetime) -> datetime:
    """No trade ends before its time is up, or a bar reaches its stop or its first target."""
    bottom, top = sorted((levels.stop, levels.targets[0]))
    for series in (bar_window.daily, *bar_window.intraday):
        for _, closes_at, opening, high, low, close, _ in series:
            is_inside = bottom < low <= opening <= high < top and low <= close <= high
            if closes_at >= ends_at or not is_inside:
                ends_at = min(ends_at, closes_at)
                break
    return ends_at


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
        if audit.found.kind != "card" and not _may_read_more(item.inputs.window, at):
            break
        at = audit.retry_at
    return pending
