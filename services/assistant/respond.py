"""Turn a reply into events, with the current state hash and the session that should get it."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import timedelta

import msgspec

from services.assistant.notices import unless_recent
from services.assistant.replies import Reply, answered
from shared.api.open_cards import open_cards
from shared.bus import Bus, Transaction
from shared.bus.archive.segments import ArchiveUnreadable
from shared.events.base import Output
from shared.events.control import HALT_TRAIL
from shared.events.intents import IntentReceived
from shared.events.notices import NoticeRequested
from shared.events.sessions import SessionCheckpointed, session_trail
from shared.views.halt import active_halt
from shared.views.regime import REGIME_TRAILS, regime_view

HASH_SECONDS = 2

_NOTICE_INTERVAL = timedelta(minutes=10)
_HASH_CHARS = 12


async def answer(transaction: Transaction, received: IntentReceived, reply: Reply) -> list[Output]:
    current, chain = None, []
    # Whatever made the checks fail must not also block the reply that reports it.
    with suppress(TimeoutError, ArchiveUnreadable):
        async with asyncio.timeout(HASH_SECONDS):
            current = await state_hash(transaction.bus)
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


async def state_hash(bus: Bus) -> str:
    """A short hash of the halt, the bias, DEFCON, and each open card's revision and decision."""
    trails = await Transaction(bus).trails([HALT_TRAIL, *REGIME_TRAILS], last=1)
    regime = regime_view(trails).in_force(bus.clock())
    cards = await open_cards(bus)
    state = (
        active_halt(trails[HALT_TRAIL]) is not None,
        regime.bias,
        regime.defcon,
        sorted((signal_id, card.revision, card.outcome) for signal_id, card in cards.items()),
    )
    return hashlib.sha256(msgspec.json.encode(state)).hexdigest()[:_HASH_CHARS]
