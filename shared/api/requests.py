"""Whoever needs an answer appends a request, and waits on a trail."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from shared.bus.bus import Bus
from shared.core.errors import unknown_signal
from shared.events.base import Event
from shared.events.requests import CardRequest, Request, request_trail

T = TypeVar("T")
E = TypeVar("E", bound=Event)

_GLANCE_SECONDS = 0.02


async def submit(bus: Bus, request: Request) -> None:
    """Store a request once, however many replicas heard it and however often it is tried."""
    # A request for an unknown signal would start its trail, and so use up its id.
    if isinstance(request, CardRequest) and not await bus.trail(request.signal_id, last=1):
        raise unknown_signal(request.signal_id)
    await bus.commit([request], guards={request_trail(request.request_id): 0})


async def answer_to(bus: Bus, request: Request, kind: type[E], seconds: float) -> E | None:
    """The request's answer of that kind; None if there is none in time."""

    def answer(trail: list[Event]) -> E | None:
        return next((event for event in trail if isinstance(event, kind)), None)

    return await wait_for(bus, request_trail(request.request_id), answer, seconds)


async def wait_for(
    bus: Bus, subject: str, look: Callable[[list[Event]], T | None], seconds: float
) -> T | None:
    """What `look` finds on a trail, as soon as it finds anything; None if it does not in time."""
    deadline = time.monotonic() + seconds
    while (found := look(await bus.trail(subject))) is None and time.monotonic() < deadline:
        await asyncio.sleep(_GLANCE_SECONDS)
    return found
