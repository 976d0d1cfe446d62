"""Addressing an answer: to where its conversation will hear it, with the state as it is now."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from services.assistant.notices import unless_told
from services.assistant.replies import Reply, answered
from services.assistant.state_hash import state_hash
from shared.bus import Transaction
from shared.bus.archive.segments import ArchiveUnreadable
from shared.config.rules import Rules
from shared.events.base import Output
from shared.events.intents import IntentReceived
from shared.events.notices import NoticeRequested
from shared.events.sessions import SessionCheckpointed, session_trail

HASH_SECONDS = 2

_BETWEEN_NOTICES = timedelta(minutes=10)


async def answer(
    transaction: Transaction, received: IntentReceived, reply: Reply, rules: Rules
) -> list[Output]:
    current, line = None, []
    # What stalled or stopped the checks must not do so to word of it too.
    with suppress(TimeoutError, ArchiveUnreadable):
        async with asyncio.timeout(HASH_SECONDS):
            current = await state_hash(transaction.bus, rules)
    with suppress(ArchiveUnreadable):
        line = await line_of(transaction, received.intent.session_id)
    event = answered(
        reply,
        # A conversation hears its own session's responses, and those of the one before.
        session_id=next(iter(line[-2:]), None),
        at=transaction.now(),
        intent_id=received.intent_id,
        arrival=received.arrival,
        state_hash=current,
    )
    if reply.error_type != "TIMEOUT":
        return [event]
    title, text = "An assistant's request timed out", event.response.summary
    notice = NoticeRequested(at=event.at, topic="timeout", title=title, text=text)
    return [event, *await unless_told(transaction, notice, _BETWEEN_NOTICES)]


async def line_of(transaction: Transaction, session_id: str | None) -> list[str]:
    """A session, and each that has taken its place. A checkpoint meanwhile fails the turn."""
    line = []
    while session_id:
        line.append(session_id)
        ends = await transaction.trail(session_trail(session_id))
        session_id = next((e.successor for e in ends if isinstance(e, SessionCheckpointed)), None)
    return line
