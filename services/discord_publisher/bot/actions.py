"""What a click or a command asks of the desk, and the lines that its user gets back."""

import asyncio
import re

from services.discord_publisher.bot import command_replies
from shared.api import halt_switch
from shared.api.health import read_health
from shared.api.open_cards import open_cards
from shared.api.requests import answer_to, submit, wait_for
from shared.api.research import start_deep_dive
from shared.bus import Bus
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError, unknown_signal
from shared.events.alerts import AlertRefused, SignalReceived
from shared.events.base import SIGNAL_ID_PATTERN, Event, Requester
from shared.events.decisions import CardRequestAnswered
from shared.events.lookups import BookRead
from shared.events.requests import (
    MAX_REASON_CHARS,
    BookRequested,
    CardRequest,
    Decision,
    DecisionRequested,
    ReviewRequested,
    RevisionRequested,
    review_id,
)
from shared.formats.text import one_line
from shared.views.book import book_lines
from shared.views.halt import NO_EVALUATION_WHILE_HALTED, refuse_review
from shared.views.health import health_lines
from shared.views.research_runs import NO_WORKER, lacks_a_worker

ANSWER_SECONDS = 10
_HALT_LOOK_SECONDS = 0.5


class Asking:
    """One interaction. Its id is the request's, so replicas that both hear it store it once."""

    def __init__(self, bus: Bus, settings: Settings, interaction_id: int, by: Requester) -> None:
        self._bus, self._settings = bus, settings
        self._interaction_id, self._by = interaction_id, by
        self._id, self._at = f"discord_{interaction_id}", bus.clock()

    async def decide(self, signal_id: str, decision: Decision, revision: int) -> list[str]:
        """A stranger's click is stored too: approvals refuses it, and the audit shows it."""
        request = DecisionRequested(
            at=self._at,
            request_id=self._id,
            by=self._by,
            signal_id=signal_id,
            decision=decision,
            revision=revision,
        )
        return await self._put_to_approvals(request)

    async def push_back(self, signal_id: str, text: str, revision: int) -> list[str]:
        request = RevisionRequested(
            at=self._at,
            request_id=self._id,
            by=self._by,
            signal_id=signal_id,
            objection=one_line(text, MAX_REASON_CHARS),  # The form takes no more than that.
            revision=revision,
        )
        return await self._put_to_approvals(request)

    async def is_halted(self) -> bool:
        """A form must open within Discord's 3 s. In doubt it does, and approvals has the say."""
        try:
            async with asyncio.timeout(_HALT_LOOK_SECONDS):
                return await halt_switch.read_halt(self._bus) is not None
        except (Outage, TimeoutError):
            return False

    async def refuse_sitting(self) -> list[str]:
        return [NO_EVALUATION_WHILE_HALTED]

    async def _put_to_approvals(self, request: CardRequest) -> list[str]:
        try:
            await submit(self._bus, request)
        except Outage:
            return ["Redis is away, so your click may not have been recorded. Try again."]
        try:
            answer = await answer_to(self._bus, request, CardRequestAnswered, ANSWER_SECONDS)
        except Outage:
            answer = None
        if answer is None:
            return [
                "Your click is recorded, but approvals has not answered yet. "
                "The card will show the outcome."
            ]
        return answer.reply.splitlines()

    async def review(self, ticker: str, side: str) -> list[str]:
        self._check_allowed()
        signal_id = review_id(self._interaction_id)
        request = ReviewRequested(
            at=self._at,
            request_id=self._id,
            by=self._by,
            signal_id=signal_id,
            ticker=ticker,
            side=side,
        )
        await submit(self._bus, request)
        match await wait_for(self._bus, signal_id, _reading, ANSWER_SECONDS):
            case AlertRefused(reason=reason):
                raise UserError(reason)
            case _ if await halt_switch.read_halt(self._bus):
                raise refuse_review(signal_id)
            case SignalReceived(signal=signal):
                idea = signal.idea
                return [f"The committee is convened on {idea}, as {signal_id}. A card will follow."]
        return [f"Your request is recorded as {signal_id}, but the ingestor has not read it yet."]

    async def dive(self, signal_id: str) -> list[str]:
        self._check_allowed()
        job_id, earlier = await start_deep_dive(self._bus, signal_id, self._by)
        page = f"On the desk: /research/{job_id}"
        if earlier and earlier.finished:
            return [
                "This card has had its deep dive.",
                *earlier.finished.summary.splitlines(),
                page,
            ]
        news = "This card's deep dive is asked for already" if earlier else "Deep dive asked for"
        waits = [NO_WORKER] if lacks_a_worker(await read_health(self._bus, self._settings)) else []
        return [f"{news}. Its summary will be posted here.", *waits, page]

    async def trail(self, signal_id: str) -> list[str]:
        self._check_allowed()
        signal_id = signal_id.strip()
        trail = await self._bus.trail(signal_id) if re.match(SIGNAL_ID_PATTERN, signal_id) else []
        if not trail:
            raise unknown_signal(signal_id)
        return command_replies.story(signal_id, trail)

    async def positions(self) -> list[str]:
        self._check_allowed()
        request = BookRequested(at=self._at, request_id=self._id, by=self._by)
        await submit(self._bus, request)
        if read := await answer_to(self._bus, request, BookRead, ANSWER_SECONDS):
            return book_lines(read.book, read.takes, self._bus.clock())
        return ["The book is unknown, which is not flat: the context worker has not answered."]

    async def halt(self, reason: str | None) -> list[str]:
        self._check_allowed()
        return [(await halt_switch.halt(self._bus, self._by, reason, self._id)).reply]

    async def resume(self) -> list[str]:
        self._check_allowed()
        return [(await halt_switch.resume(self._bus, self._by, self._id)).reply]

    async def status(self) -> list[str]:
        self._check_allowed()
        return health_lines(await read_health(self._bus, self._settings))

    async def tokens(self) -> list[str]:
        self._check_allowed()
        cards = await open_cards(self._bus, self._settings.rules)
        return command_replies.tokens([*cards.values()], self._settings.desk_token())

    def _check_allowed(self) -> None:
        if not self._by.allowed:
            raise UserError("you are not one of the users who may use this desk")


def _reading(trail: list[Event]) -> Event | None:
    return next((each for each in trail if isinstance(each, AlertRefused | SignalReceived)), None)
