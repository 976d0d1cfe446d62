"""What every command uses: the caller, text validation, submitting and waiting for an answer."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from shared.bus.bus import Bus
from shared.bus.consumer import hosts_running
from shared.core.errors import UserError, unknown_signal
from shared.events.base import SIGNAL_ID_PATTERN, Event, Requester
from shared.events.lookups import BookRead
from shared.events.requests import BookRequested, CardRequest, Request, request_trail
from shared.formats.text import flattened, printable

if TYPE_CHECKING:
    from shared.portfolio.journal import Journal

T = TypeVar("T")
E = TypeVar("E", bound=Event)

COMMITTEE_SECONDS = 20

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Caller:
    """Who sends one command, and how long they wait. A resend with the same id is stored once."""

    by: Requester
    wait_seconds: float = 0
    request_id: str = field(default_factory=lambda: secrets.token_hex(8))
    # Given the journal before and after a change. It raises UserError to refuse the change.
    check_change: "Callable[[Journal, Journal], None] | None" = None


def read_field(value: object, name: str, limit: int) -> str:
    """The user's text as one printable line. Raises UserError if it is too long or not text."""
    if not isinstance(value, str) or len(value) > limit:
        raise UserError(f"{name} must be text of up to {limit} characters")
    return flattened(value)


def read_lines(value: object, name: str, limit: int) -> str:
    """As `read_field`, but with its line breaks, each of which counts as one character."""
    text = "\n".join(value.splitlines()) if isinstance(value, str) else value
    read_field(text, name, limit)
    return printable(str(text)).strip()


async def read_trail(bus: Bus, signal_id: str, last: int | None = None) -> list[Event]:
    """A signal's events. Raises UserError if no signal has that id."""
    if re.match(SIGNAL_ID_PATTERN, signal_id) and (trail := await bus.trail(signal_id, last=last)):
        return trail
    raise unknown_signal(signal_id)


async def submit(bus: Bus, request: Request) -> None:
    """Store a request once, however many replicas receive it and however often it is retried."""
    if isinstance(request, CardRequest):
        # A request for an unknown signal would start its trail, and so use up its id.
        await read_trail(bus, request.signal_id, last=1)
    await bus.commit([request], guards={request_trail(request.request_id): 0})


async def request_book(bus: Bus, caller: Caller) -> BookRead | None:
    """The positions, as the context worker reads them; None if it does not answer in time."""
    request = BookRequested(at=bus.clock(), request_id=caller.request_id, by=caller.by)
    await submit(bus, request)
    return await answer_to(bus, request, BookRead, caller.wait_seconds)


async def answer_to(bus: Bus, request: Request, kind: type[E], seconds: float) -> E | None:
    """The request's answer of that kind; None if there is none in time."""
    return await wait_for_event(bus, request_trail(request.request_id), kind, seconds)


async def wait_for_event(bus: Bus, subject: str, kind: type[E], seconds: float) -> E | None:
    """The first event of that kind on a trail; None if there is none in time."""

    def first(trail: list[Event]) -> E | None:
        return next((event for event in trail if isinstance(event, kind)), None)

    return await wait_for(bus, subject, first, seconds)


async def wait_for(
    bus: Bus, subject: str, find: Callable[[list[Event]], T | None], seconds: float
) -> T | None:
    """Poll a trail until `find` returns something; None if it does not in time."""
    deadline = time.monotonic() + seconds
    while (found := find(await bus.trail(subject))) is None and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return found


async def seconds_to_wait(bus: Bus, *groups: str) -> float:
    """There is no point in waiting for workers that are not running."""
    running = [await hosts_running(bus, group) for group in groups]
    return COMMITTEE_SECONDS if all(running) else 0
