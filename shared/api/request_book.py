"""Reading the positions from a process that has no access to their file."""

from shared.api.requests import Caller, answer_to, submit
from shared.bus import Bus
from shared.events.lookups import BookRead
from shared.events.requests import BookRequested


async def request_book(bus: Bus, caller: Caller) -> BookRead | None:
    request = BookRequested(at=bus.clock(), request_id=caller.request_id, by=caller.by)
    await submit(bus, request)
    return await answer_to(bus, request, BookRead, caller.wait_seconds)
