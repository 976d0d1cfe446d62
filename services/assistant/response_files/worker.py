"""The `responses` group: writes the files of answers and sessions."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from services.assistant.response_files import files
from services.assistant.sessions.session import session_of
from shared.bus import Bus, Step, Worker
from shared.bus.history import history
from shared.config.settings import Settings
from shared.core.errors import Outage, disk_errors
from shared.core.files import make_data_dir
from shared.core.locks import FileLock
from shared.events.base import Event
from shared.events.intents import IntentAnswered, responses_trail
from shared.events.sessions import (
    SessionCheckpointed,
    SessionClosed,
    SessionEvent,
    SessionOpened,
    session_trail,
)

GROUP = "responses"
_READS = (IntentAnswered, SessionOpened, SessionCheckpointed, SessionClosed)
_RECENT_EVENTS = 100


def worker(settings: Settings) -> Worker:
    async def handle(step: Step[Event]) -> tuple[()]:
        await write_files(step.bus, settings.data_dir, step.events)
        return ()

    async def rebuild(bus: Bus) -> None:
        async for page in history(bus, streams=(IntentAnswered.stream, SessionEvent.stream)):
            await write_files(bus, settings.data_dir, page)

    return Worker(GROUP, _READS, handle, batch=50, on_rewind=rebuild)


async def write_files(bus: Bus, data_dir: Path, events: Sequence[Event]) -> None:
    """Update every file that these events affect. Safe to call from any process."""
    answers = _answers(events)
    sessions = [
        each.session_id for each in events if isinstance(each, IntentAnswered | SessionEvent)
    ]
    if not sessions:
        return
    # Trails are read under the lock, so that nobody writes an older state over a newer one.
    async with _locked(data_dir):
        for answer in answers:
            await _write_response(bus, data_dir, answer)
        if answers:
            newest = max(reversed(answers), key=lambda answer: answer.at)
            await asyncio.to_thread(files.save_latest, data_dir, newest, bus.clock())
    # A successor first, so that no file names a session that has none.
    await write_sessions(bus, data_dir, dict.fromkeys(filter(None, reversed(sessions))))


async def write_sessions(bus: Bus, data_dir: Path, session_ids: Iterable[str]) -> None:
    async with _locked(data_dir):
        for session_id in session_ids:
            if session := session_of(await bus.trail(session_trail(session_id))):
                trail = await bus.trail(responses_trail(session_id), last=_RECENT_EVENTS)
                await asyncio.to_thread(files.save_session, data_dir, session, _answers(trail))


async def _write_response(bus: Bus, data_dir: Path, answer: IntentAnswered) -> None:
    *earlier, last = _answers(await bus.trail(answer.subject, last=_RECENT_EVENTS)) or [answer]
    for replaced in earlier[-1:] if answer == last else [answer]:
        await asyncio.to_thread(files.save_response, data_dir, replaced, is_replaced=True)
    await asyncio.to_thread(files.save_response, data_dir, last, is_replaced=False)


@asynccontextmanager
async def _locked(data_dir: Path) -> AsyncIterator[None]:
    """Lock the folder. A full disk is an outage, which is retried and the watchdog reports."""
    with disk_errors(f"responses and sessions cannot be written in {data_dir}", Outage):
        make_data_dir(data_dir)
        (folder := data_dir / files.RESPONSES).mkdir(exist_ok=True)
        async with FileLock(folder):
            yield


def _answers(events: Iterable[Event]) -> list[IntentAnswered]:
    return [event for event in events if isinstance(event, IntentAnswered)]
