"""Turn a reply into events, with the current state hash and the session that should get it."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from services.assistant.notices import unless_recent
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

_NOTICE_INTERVAL = timedelta(minutes=10)


async def answer(
    transaction: Transaction, received: IntentReceived, reply: Reply, rules: Rules
) -> list[Output]:
    current, chain = None, []
    # Whatever made the checks fail must not also block the reply that reports it.
    with suppress(TimeoutError, ArchiveUnreadable):
        async with asyncio.timeout(HASH_SECONDS):
            current = await state_hash(transaction.bus, rules)
    with suppress(ArchiveUnreadable):
        chain = await session_chain(transaction, received.intent.session_id)
    event = answered(
        reply,
        # A conversation reads the responses of its session and of the one before.
        session_id=next(iter(chain[-2:]), None),
        at=transaction.now(),
        intent_id=received.intent_id,
        arrival=received.arrival,
        state_hash=current,
    )
    if reply.error_type != "TIMEOUT":
        return [event]
    title, text = "An assistant's request timed out", event.response.summary
    notice = NoticeRequested(at=event.at, topic="timeout", title=title, text=text)
    return [event, *await unless_recent(transaction, notice, _NOTICE_INTERVAL)]


async def session_chain(transaction: Transaction, session_id: str | None) -> list[str]:
    """A session and its successors. A concurrent checkpoint makes the commit fail."""
    chain = []
    while session_id:
        chain.append(session_id)
        ends = await transaction.trail(session_trail(session_id))
        session_id = next((e.successor for e in ends if isinstance(e, SessionCheckpointed)), None)
    return chain
