"""Discord's clicks and slash commands: each calls the command API and returns its answer."""

import asyncio
from collections.abc import Awaitable

from services.discord_publisher.bot import command_replies
from services.discord_publisher.bot.journal_actions import JournalActions
from shared.api import decisions, halt_switch, reviews
from shared.api.health import read_health
from shared.api.open_cards import open_cards
from shared.api.requests import Caller, read_trail, request_book
from shared.api.research import start_deep_dive
from shared.bus import Bus
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.events.base import Requester
from shared.events.decisions import CardRequestAnswered
from shared.events.requests import Decision
from shared.formats.names import plain_text
from shared.render.card import Card
from shared.render.halted_card import halted_card
from shared.render.outcome_card import posted_card
from shared.views.book import merged_lines
from shared.views.card import card_view
from shared.views.halt import NO_EVALUATION_WHILE_HALTED
from shared.views.health import health_lines
from shared.views.research_runs import NO_WORKER, lacks_a_worker

_HALT_CHECK_SECONDS = 0.5


class InteractionActions:
    """One interaction. Its id is the request's, so replicas that both receive it store it once."""

    def __init__(self, bus: Bus, settings: Settings, interaction_id: int, by: Requester) -> None:
        self._bus, self._settings = bus, settings
        assert settings.discord
        self._caller = Caller(by, settings.discord.answer_seconds, f"discord_{interaction_id}")
        self.journal = JournalActions(bus, self._caller)

    async def decide(
        self, signal_id: str, decision: Decision, revision: int, choice: int | None
    ) -> list[str]:
        """A stranger's click is stored too: approvals refuses it, and the audit shows it."""
        return await _click_reply(
            decisions.decide(self._bus, self._caller, signal_id, decision, None, revision, choice)
        )

    async def reevaluate(self, signal_id: str, text: str, revision: int) -> list[str]:
        return await _click_reply(
            decisions.reevaluate(self._bus, self._caller, signal_id, text, revision)
        )

    async def is_halted(self) -> bool:
        """A form must open within Discord's 3 s. If Redis is slow it opens anyway."""
        try:
            async with asyncio.timeout(_HALT_CHECK_SECONDS):
                return await halt_switch.read_halt(self._bus) is not None
        except (Outage, TimeoutError):
            return False

    async def refuse_reevaluation(self) -> list[str]:
        return [NO_EVALUATION_WHILE_HALTED]

    async def refuse_unread(self) -> list[str]:
        return ["Not done: the card changed just as you pressed. Read it, and answer again."]

    async def full_card(self, signal_id: str) -> Card:
        view, now = card_view(await read_trail(self._bus, signal_id)), self._bus.clock()
        if view.made is None:
            raise UserError(f"{signal_id} has no card")
        card = posted_card(view, now)
        is_halted = view.is_open(now) and await halt_switch.read_halt(self._bus)
        return halted_card(card) if is_halted else card

    async def review(self, ticker: str, side: str) -> list[str]:
        signal_id, signal = await reviews.review(self._bus, self._caller, ticker, side)
        if signal:
            idea = signal.idea
            return [f"The committee is reviewing {idea}, as {signal_id}. A card will follow."]
        return [f"Your request is recorded as {signal_id}, but the ingestor has not read it yet."]

    async def deep_dive(self, signal_id: str) -> list[str]:
        job_id, earlier = await start_deep_dive(self._bus, self._caller, signal_id)
        page = f"On the desk: /research/{job_id}"
        if earlier and earlier.finished:
            summary = earlier.finished.summary.splitlines()
            return ["This card has had its deep dive.", *summary, page]
        status = "This card's deep dive is already requested" if earlier else "Deep dive requested"
        health = await read_health(self._bus, self._settings)
        warnings = [NO_WORKER] if lacks_a_worker(health) else []
        return [f"{status}. Its summary will be posted here.", *warnings, page]

    async def trail(self, signal_id: str) -> list[str]:
        signal_id = signal_id.strip()
        return command_replies.trail_lines(signal_id, await read_trail(self._bus, signal_id))

    async def positions(self) -> list[str]:
        """Ask the context worker, which has the positions file and the market's prices."""
        if read := await request_book(self._bus, self._caller):
            return list(read.lines) or merged_lines(read.merged, self._bus.clock())
        return ["The book is unknown, which is not flat: the context worker has not answered."]

    async def halt(self, reason: str | None) -> list[str]:
        return [(await halt_switch.halt(self._bus, self._caller, reason)).reply]

    async def resume(self) -> list[str]:
        return [(await halt_switch.resume(self._bus, self._caller)).reply]

    async def status(self) -> list[str]:
        return [*map(plain_text, health_lines(await read_health(self._bus, self._settings)))]

    async def tokens(self) -> list[str]:
        cards = await open_cards(self._bus)
        return command_replies.tokens([*cards.values()], self._settings.desk_token())

    async def refuse_stranger(self) -> list[str]:
        raise UserError("you are not one of the users who may use this desk")


async def _click_reply(command: Awaitable[CardRequestAnswered | None]) -> list[str]:
    try:
        answer = await command
    except Outage:
        return ["Redis is unreachable, so your click may not have been recorded. Try again."]
    if answer is None:
        return [
            "Your click is recorded, but approvals has not answered yet. "
            "The card will show the outcome."
        ]
    return plain_text(answer.reply).splitlines()
