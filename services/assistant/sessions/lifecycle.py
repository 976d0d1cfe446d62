"""Opening, finding and ending sessions on the bus. None of it needs a worker."""

import uuid
from datetime import datetime

from services.assistant.sessions.session import (
    CheckpointNotes,
    Session,
    checkpoint_events,
    session_of,
    sessions_in,
    why_ended,
)
from shared.bus import Bus, Transaction, transact
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.intents import responses_trail
from shared.events.sessions import SESSIONS_TRAIL, SessionClosed, SessionOpened, session_trail
from shared.formats.text import one_line


async def open_session(bus: Bus) -> Session:
    opened = SessionOpened(at=bus.clock(), session_id=str(uuid.uuid4()))
    await bus.append(opened)
    return Session(opened.session_id, opened.at)


async def all_sessions(bus: Bus) -> list[Session]:
    return sessions_in(await bus.trail(SESSIONS_TRAIL))


async def find_session(reader: Bus | Transaction, session_id: str) -> Session:
    name = one_line(session_id).lower()
    if session := session_of(await reader.trail(session_trail(name))):
        return session
    raise UserError(f"no session has the id {one_line(session_id)}: see committee session list")


async def latest_successor(bus: Bus, session_id: str) -> Session:
    """That session, or the one to which its checkpoints have led."""
    session = await find_session(bus, session_id)
    while session.successor:
        session = await find_session(bus, session.successor)
    return session


async def last_used(bus: Bus) -> Session:
    """The active session last opened or answered. Sessions outlive their MCP servers."""
    active = [session for session in await all_sessions(bus) if session.status == "ACTIVE"]
    if not active:
        raise UserError("no session is active: open one with committee session new")
    trails = await bus.trails([responses_trail(session.id) for session in active], 1)

    def used_at(session: Session) -> datetime:
        latest = trails[responses_trail(session.id)].events
        return latest[-1].at if latest else session.started_at

    return max(reversed(active), key=used_at)


async def checkpoint(bus: Bus, session_id: str, notes: CheckpointNotes) -> Session:
    """Returns the successor."""

    async def decide(transaction: Transaction) -> list[Event]:
        session = await _active(transaction, session_id)
        events, _ = checkpoint_events(session, notes, transaction.now(), cause="command")
        return events

    await transact(bus, decide)
    return await latest_successor(bus, session_id)


async def close(bus: Bus, session_id: str) -> Session:
    async def decide(transaction: Transaction) -> list[Event]:
        session = await _active(transaction, session_id)
        return [SessionClosed(at=transaction.now(), session_id=session.id)]

    await transact(bus, decide)
    return await find_session(bus, session_id)


async def _active(transaction: Transaction, session_id: str) -> Session:
    if (session := await find_session(transaction, session_id)).status != "ACTIVE":
        raise UserError(why_ended(session))
    return session
