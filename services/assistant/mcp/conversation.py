"""The lens: one conversation's way to the desk. An intent goes in, and summaries come out."""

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
import structlog

from services.assistant.decide import GROUP
from services.assistant.intake.store import take_in
from services.assistant.mcp import delivery
from services.assistant.replies import Reply, failure
from services.assistant.response_files.files import detail_path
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
from shared.formats.summaries import fit_summary

log = structlog.get_logger()

Progress = Callable[[float], Awaitable[None]]  # Is told the seconds that have passed.

_RECENT_EVENTS = 200
_HASH = "last_known_state_hash"


@dataclass(frozen=True)
class Patience:
    """In seconds."""

    progress: float = 5
    answer: float = 330  # The desk answers within five minutes, done or not.
    glance: float = 0.02


class Told(NamedTuple):
    paragraphs: list[str]
    failed: bool


class Lens:
    def __init__(
        self,
        bus: Bus,
        settings: Settings,
        session_id: str | None = None,
        patience: Patience | None = None,
    ) -> None:
        self._bus, self._settings, self._patience = bus, settings, patience or Patience()
        self._session_id = session_id
        self._state_hash: str | None = None
        self._heard_until: datetime | None = None
        self._awaited: set[str] = set()  # Intents whose own calls will tell their answers.
        self._one_at_a_time = asyncio.Lock()
        # Marked as delivered, and not yet returned: a cancelled call leaves them to the next.
        self._owed_header: Session | None = None
        self._owed: dict[str, IntentAnswered] = {}

    async def ask(self, asked: Mapping[str, Any], progress: Progress) -> Told:
        intent_id = str(uuid.uuid4())
        self._awaited.add(intent_id)
        ticking = asyncio.create_task(self._keep_telling(progress))
        try:
            return await self._ask(intent_id, asked)
        except (Outage, UserError) as error:
            return _failed(failure("INFRA_ERROR", str(error)))
        finally:
            ticking.cancel()
            self._awaited.discard(intent_id)

    async def _ask(self, intent_id: str, asked: Mapping[str, Any]) -> Told:
        kind = str(asked.get("type", "")).strip().upper()
        # It is not left in the queue, to be acted on when nobody expects it any more.
        if not kind.startswith("HALT") and not await self._desk_is_running():
            cause = "The desk is not running, so nothing was asked. HALT still works."
            mend = "Ask the trader to start it: `committee up`"
            return _failed(failure("INFRA_ERROR", cause, mend))
        async with self._one_at_a_time:
            session = await self._session()
        ours = {"intent_id": intent_id, "timestamp": self._bus.clock(), "session_id": session.id}
        intent = {**ours, **asked, **ours}  # Ours first, as only the start of a huge one is read.
        if kind.startswith("APPROVE") and not intent.get(_HASH):
            intent[_HASH] = self._state_hash
        data, secret = msgspec.json.encode(intent), self._settings.desk_token()
        await take_in(self._bus, secret, data, name=intent_id, arrival=intent_id)
        if isinstance(answer := await self._answer_to(intent_id), Reply):
            return _failed(answer)
        while True:
            async with self._one_at_a_time:
                if await self._mark_delivered(session, answer):
                    return await self._tell(answer)
            await asyncio.sleep(self._patience.glance)

    async def _keep_telling(self, progress: Progress) -> None:
        began = time.monotonic()
        while True:
            await asyncio.sleep(self._patience.progress)
            await progress(time.monotonic() - began)

    async def _desk_is_running(self) -> bool:
        return bool(await hosts_running(self._bus, GROUP))

    async def _session(self) -> Session:
        """The one in use, or else the successor that a checkpoint left waiting, or a new one."""
        if self._session_id:
            session = await lifecycle.latest_successor(self._bus, self._session_id)
            if session.status == "ACTIVE":
                await self._take(session)
                return session
        recent = sessions_in(await self._bus.trail(SESSIONS_TRAIL, last=_RECENT_EVENTS))
        for heir in [each for each in recent if each.predecessor][-1:]:
            is_unused = not await self._bus.trail(responses_trail(heir.id), last=1)
            if heir.status == "ACTIVE" and is_unused and await self._take(heir):
                return heir
        await self._take(session := await lifecycle.open_session(self._bus))
        return session

    async def _take(self, session: Session) -> bool:
        """True if this lens is the first to use the session, and so owes its header."""
        self._session_id, subject = session.id, responses_trail(session.id)
        while True:
            trail = (await self._bus.trails([subject], _RECENT_EVENTS))[subject]
            if any(isinstance(event, ResponseDelivered) for event in trail.events):
                return False
            self._owed_header = session
            mark = self._mark(session.id, response_id=None)
            if await self._bus.commit([mark], guards={subject: trail.length}):
                return True
            self._owed_header = None

    async def _answer_to(self, intent_id: str) -> IntentAnswered | Reply:
        deadline = time.monotonic() + self._patience.answer
        look = partial(wait_for, self._bus, intent_trail(intent_id), _first_answer)
        later = f"Intent {intent_id} is stored, and its answer will come with a later call."
        while time.monotonic() < deadline:
            try:
                if answer := await look(self._patience.progress):
                    return answer
                if not await self._desk_is_running():
                    return failure("INFRA_ERROR", f"The desk has stopped. {later}")
            except Outage as outage:
                return failure("INFRA_ERROR", f"{later} {outage}")
        return failure("TIMEOUT", f"The desk has not answered. {later}")

    async def _mark_delivered(self, session: Session, own: IntentAnswered) -> bool:
        """False if it is not this call's turn, since another has an earlier answer to tell."""
        # A job that began before a checkpoint ends in the session that asked for it.
        subjects = {
            responses_trail(each): each for each in (session.predecessor, session.id) if each
        }
        trails = await self._bus.trails(subjects, _RECENT_EVENTS)
        of_others = self._awaited - {own.intent_id}
        due, marks = list[IntentAnswered](), list[Event]()
        for subject, trail in trails.items():
            waiting, heard_until = delivery.unheard(trail.events)
            free = list(takewhile(lambda answer: answer.intent_id not in of_others, waiting))
            if own in waiting[len(free) :]:
                return False
            self._hear(heard_until)
            due += free
            marks += [
                self._mark(subjects[subject], last.response.response_id) for last in free[-1:]
            ]
        before = self._owed
        self._owed = before | {each.response.response_id: each for each in due}
        guards = {subject: trail.length for subject, trail in trails.items()}
        if not (is_marked := await self._bus.commit(marks, guards=guards)):
            self._owed = before
        return is_marked

    async def _tell(self, own: IntentAnswered) -> Told:
        others = [each for each in self._owed.values() if each != own]
        shown = delivery.to_show(own, others, self._heard_until)
        unsaved = await self._save(shown)
        # Nothing is awaited from here on, so what is forgotten is also returned.
        opening = fit_summary(header(self._owed_header).lines) if self._owed_header else None
        paragraphs = [opening] if opening and opening != own.response.summary else []
        if passed_over := len(others) + 1 - len(shown):
            log.warning("older responses were not delivered", count=passed_over)
            paragraphs.append(f"Older responses, only in the responses folder: {passed_over}.")
        for answer in shown:
            detail = unsaved or f"Detail: {detail_path(self._settings.data_dir, answer)}"
            paragraphs.append(delivery.in_words(answer, detail, is_own=answer == own))
            # A refusal does not show what changed, so a blind retry must meet the same conflict.
            if answer.response.error_type is None:
                self._state_hash = answer.response.state_hash or self._state_hash
            self._hear(answer.at)
        self._owed_header, self._owed = None, {}
        return Told(paragraphs, failed=own.response.error_type is not None)

    async def _save(self, answers: list[IntentAnswered]) -> str | None:
        """A path is given only once its file is there. Returns what to say instead, if not."""
        try:
            await write_files(self._bus, self._settings.data_dir, answers)
        except (Outage, UserError) as error:
            return f"INFRA_ERROR for the file alone, which will be tried again: {error}"
        return None

    def _hear(self, at: datetime | None) -> None:
        self._heard_until = max(filter(None, (self._heard_until, at)), default=None)

    def _mark(self, session_id: str, response_id: str | None) -> ResponseDelivered:
        now = self._bus.clock()
        return ResponseDelivered(at=now, session_id=session_id, response_id=response_id)


def _first_answer(trail: list[Event]) -> IntentAnswered | None:
    return next((event for event in trail if isinstance(event, IntentAnswered)), None)


def _failed(reply: Reply) -> Told:
    return Told([delivery.failure_in_words(reply)], failed=True)
