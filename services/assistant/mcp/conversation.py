"""One MCP conversation: submits each intent, waits for its answer and returns summaries."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec

from services.assistant.decide import GROUP
from services.assistant.intake.submit import submit
from services.assistant.mcp import delivery
from services.assistant.response_files.worker import write_files
from services.assistant.sessions import lifecycle
from services.assistant.sessions.session import Session, header, sessions_in
from shared.api.requests import wait_for
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.events.base import Event
from shared.events.intents import IntentAnswered, ResponseDelivered, intent_trail, responses_trail
from shared.events.sessions import SESSIONS_TRAIL
from shared.formats.fit_summary import fit_summary

Progress = Callable[[float], Awaitable[None]]  # Called with the seconds elapsed.

_RECENT_EVENTS = 200
_HASH = "last_known_state_hash"


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    progress: float = 5
    answer: float = 330  # The desk answers within five minutes, done or not.
    retry: float = 0.02


class ToolResult(NamedTuple):
    paragraphs: list[str]
    failed: bool


class Conversation:
    def __init__(
        self,
        bus: Bus,
        settings: Settings,
        session_id: str | None = None,
        timeouts: Timeouts | None = None,
    ) -> None:
        self._bus, self._settings, self._timeouts = bus, settings, timeouts or Timeouts()
        self._session_id = session_id
        self._state_hash: str | None = None
        self._delivered_until: datetime | None = None
        self._awaited: set[str] = set()  # Intents whose own calls will return their answers.
        self._lock = asyncio.Lock()
        # Marked as delivered, and not yet returned: a cancelled call leaves them to the next.
        self._pending_header: Session | None = None
        self._pending: dict[str, IntentAnswered] = {}

    async def ask(self, arguments: Mapping[str, Any], progress: Progress) -> ToolResult:
        intent_id = str(uuid.uuid4())
        self._awaited.add(intent_id)
        reporter = asyncio.create_task(self._report_progress(progress))
        try:
            return await self._ask(intent_id, arguments)
        except (Outage, UserError) as error:
            return _failed(str(error))
        finally:
            reporter.cancel()
            self._awaited.discard(intent_id)

    def saw_state(self, state_hash: str) -> None:
        """Note the state that another tool showed, on which an approval may now rely."""
        self._state_hash = state_hash

    async def _ask(self, intent_id: str, arguments: Mapping[str, Any]) -> ToolResult:
        kind = str(arguments.get("type", "")).strip().upper()
        # It is not left in the queue, to be acted on when nobody expects it any more.
        if not kind.startswith("HALT") and not await hosts_running(self._bus, GROUP):
            cause = "The desk is not running, so nothing was asked. HALT still works."
            return _failed(cause, "Ask the trader to start it: `committee up`")
        async with self._lock:
            session = await self._session()
        ours = {"intent_id": intent_id, "timestamp": self._bus.clock(), "session_id": session.id}
        intent = {**ours, **arguments, **ours}  # Ours first: only a huge one's start is read.
        if kind.startswith("APPROVE") and not intent.get(_HASH):
            intent[_HASH] = self._state_hash
        data, secret = msgspec.json.encode(intent), self._settings.desk_token()
        await submit(self._bus, secret, data, name=intent_id, arrival=intent_id)
        if isinstance(answer := await self._await_answer(intent_id), ToolResult):
            return answer
        while True:
            async with self._lock:
                if await self._mark_delivered(session, answer):
                    return await self._deliver(answer)
            await asyncio.sleep(self._timeouts.retry)

    async def _report_progress(self, progress: Progress) -> None:
        began = time.monotonic()
        while True:
            await asyncio.sleep(self._timeouts.progress)
            await progress(time.monotonic() - began)

    async def _session(self) -> Session:
        """The one in use, or else the successor that a checkpoint left waiting, or a new one."""
        if self._session_id:
            session = await lifecycle.latest_successor(self._bus, self._session_id)
            if session.status == "ACTIVE":
                await self._join(session)
                return session
        recent = sessions_in(await self._bus.trail(SESSIONS_TRAIL, last=_RECENT_EVENTS))
        for successor in [each for each in recent if each.predecessor][-1:]:
            is_unused = not await self._bus.trail(responses_trail(successor.id), last=1)
            if successor.status == "ACTIVE" and is_unused and await self._join(successor):
                return successor
        await self._join(session := await lifecycle.open_session(self._bus))
        return session

    async def _join(self, session: Session) -> bool:
        """Use the session. True if it is the first use, which must deliver its header."""
        self._session_id, subject = session.id, responses_trail(session.id)
        while True:
            trail = (await self._bus.trails([subject], _RECENT_EVENTS))[subject]
            if any(isinstance(event, ResponseDelivered) for event in trail.events):
                return False
            self._pending_header = session
            mark = self._mark(session.id, response_id=None)
            if await self._bus.commit([mark], guards={subject: trail.length}):
                return True
            self._pending_header = None

    async def _await_answer(self, intent_id: str) -> IntentAnswered | ToolResult:
        deadline = time.monotonic() + self._timeouts.answer
        poll = partial(wait_for, self._bus, intent_trail(intent_id), _first_answer)
        later = f"Intent {intent_id} is stored, and its answer will come with a later call."
        while time.monotonic() < deadline:
            try:
                if answer := await poll(self._timeouts.progress):
                    return answer
                if not await hosts_running(self._bus, GROUP):
                    return _failed(f"The desk has stopped. {later}")
            except Outage as outage:
                return _failed(f"{later} {outage}")
        return _failed(f"The desk has not answered. {later}", error_type="TIMEOUT")

    async def _mark_delivered(self, session: Session, own: IntentAnswered) -> bool:
        """False if this call must retry, as when another has an earlier answer to return."""
        # A job that began before a checkpoint ends in the session that asked for it.
        subjects = {
            responses_trail(each): each for each in (session.predecessor, session.id) if each
        }
        trails = await self._bus.trails(subjects, _RECENT_EVENTS)
        of_others = self._awaited - {own.intent_id}
        due, marks = list[IntentAnswered](), list[Event]()
        for subject, trail in trails.items():
            waiting, delivered_until = delivery.undelivered(trail.events)
            free = list(takewhile(lambda answer: answer.intent_id not in of_others, waiting))
            if own in waiting[len(free) :]:
                return False
            self._advance_to(delivered_until)
            due += free
            marks += [
                self._mark(subjects[subject], last.response.response_id) for last in free[-1:]
            ]
        before = self._pending
        self._pending = before | {each.response.response_id: each for each in due}
        guards = {subject: trail.length for subject, trail in trails.items()}
        if not (is_marked := await self._bus.commit(marks, guards=guards)):
            self._pending = before
        return is_marked

    async def _deliver(self, own: IntentAnswered) -> ToolResult:
        others = [each for each in self._pending.values() if each != own]
        shown = delivery.to_show(own, others, self._delivered_until)
        unsaved = await self._save(shown)
        # Nothing is awaited from here on, so a cancellation cannot lose what is cleared below.
        opening = fit_summary(header(self._pending_header).lines) if self._pending_header else None
        paragraphs = [opening] if opening and opening != own.response.summary else []
        if skipped := [each.intent_id for each in others if each not in shown]:
            paragraphs.append(f"Older responses, which `detail` reads by id: {', '.join(skipped)}")
        for answer in shown:
            detail = f"{unsaved}Detail: call `detail` with id {answer.intent_id}"
            paragraphs.append(delivery.format_answer(answer, detail, is_own=answer == own))
            # A refusal does not show what changed, so a blind retry must meet the same conflict.
            if answer.response.error_type is None:
                self._state_hash = answer.response.state_hash or self._state_hash
            self._advance_to(answer.at)
        self._pending_header, self._pending = None, {}
        return ToolResult(paragraphs, failed=own.response.error_type is not None)

    async def _save(self, answers: list[IntentAnswered]) -> str:
        """Write the response files. If that fails, returns a line that says so."""
        try:
            await write_files(self._bus, self._settings.data_dir, answers)
        except (Outage, UserError) as error:
            return f"INFRA_ERROR for the file alone, which will be tried again: {error}\n"
        return ""

    def _advance_to(self, at: datetime | None) -> None:
        self._delivered_until = max(filter(None, (self._delivered_until, at)), default=None)

    def _mark(self, session_id: str, response_id: str | None) -> ResponseDelivered:
        now = self._bus.clock()
        return ResponseDelivered(at=now, session_id=session_id, response_id=response_id)


def _first_answer(trail: list[Event]) -> IntentAnswered | None:
    return next((event for event in trail if isinstance(event, IntentAnswered)), None)


def _failed(cause: str, *next_actions: str, error_type: str = "INFRA_ERROR") -> ToolResult:
    return ToolResult([delivery.format_failure(error_type, cause, next_actions)], failed=True)
