"""Answering a whale prompt."""

import asyncio

from shared.api.requests import Caller, read_field, read_trail, wait_for
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.replies import ReplyReceived
from shared.events.requests import MAX_REASON_CHARS
from shared.store.images import Images
from shared.views.whale import whale_view


async def answer_prompt(
    bus: Bus, caller: Caller, signal_id: str, images: Images, screenshot: bytes | None, note: object
) -> None:
    """Confirm the alert with a screenshot, or skip it with none, and wait for the prompt to end."""
    whale = whale_view(await read_trail(bus, signal_id))
    if whale.prompted is None or whale.outcome or bus.clock() >= whale.prompted.deadline:
        raise UserError("that prompt is no longer open")
    text = read_field(note or "", "the note", MAX_REASON_CHARS)
    reply = ReplyReceived(
        at=bus.clock(),
        signal_id=whale.prompted.signal.id,
        reply_id=caller.request_id,
        sent_at=bus.clock(),
        by=caller.by,
        text="skip" if screenshot is None else text,
        image=None if screenshot is None else await asyncio.to_thread(images.save, screenshot),
    )
    await bus.append(reply)
    await wait_for(bus, reply.subject, lambda trail: whale_view(trail).outcome, caller.wait_seconds)
