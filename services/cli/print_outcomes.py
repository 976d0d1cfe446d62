"""Prints what became of each alert, under `up` and in the demo."""

import asyncio
from contextlib import suppress

from services.cli.output import say
from shared.bus import Bus
from shared.bus.history import Cursor, end_cursor, follow
from shared.core.errors import Outage
from shared.events.alerts import AlertRefused
from shared.events.base import Event
from shared.events.decisions import CardExpired, DecisionMade
from shared.events.notices import ExitMatched, SignalExpired
from shared.events.posts import CardPosted, PromptPosted
from shared.events.verdicts import SignalAdmitted, SignalVerdict, Verdict, WhaleRouted
from shared.events.whales import WhaleConfirmed, WhaleExpired, WhaleMerged
from shared.views.event_text import describe_event


async def print_outcomes(bus: Bus, tasks: asyncio.TaskGroup) -> None:
    """Print the outcome of each alert from now on, so that no rejection is silent."""
    cursor = None
    with suppress(Outage):
        cursor = await end_cursor(bus)
    tasks.create_task(_print_from(bus, cursor))


async def _print_from(bus: Bus, cursor: Cursor | None) -> None:
    async for event in follow(bus, cursor):
        if line := _outcome_line(event):
            with suppress(OSError):  # The publisher reports a closed stdout.
                await asyncio.to_thread(say, line)


def _outcome_line(event: Event) -> str | None:
    """A line for an alert's outcome, unless a card or a prompt shows it in this terminal."""
    match event:
        case SignalAdmitted() | WhaleRouted():
            return None
        case SignalVerdict() | SignalExpired() | WhaleConfirmed() | WhaleExpired() | WhaleMerged():
            return f"{event.signal.named_idea} ({event.subject}): {describe_event(event)}"
        case Verdict() | AlertRefused() | ExitMatched() | DecisionMade() | CardExpired():
            return f"{event.subject}: {describe_event(event)}"
        case CardPosted(post=post) | PromptPosted(post=post) if post.surface != "terminal":
            return f"{event.subject}: {describe_event(event)}"
    return None
