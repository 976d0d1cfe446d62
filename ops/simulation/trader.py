"""A trader who races answers to each card, records the fills of each Take, and answers whales."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from decimal import Decimal
from itertools import count

from ops.chaos.evidence import TraderAction, WhaleReply
from ops.chaos.trader import CARD_ACTIONS, WHALE_REPLIES
from ops.simulation.channel import Channel, Message, hear
from ops.simulation.checks import SimulatedEvidence
from ops.simulation.processes import Host
from shared.api.decisions import decide, reevaluate
from shared.api.journal.entries import record_fills
from shared.api.requests import Caller
from shared.core.errors import UserError
from shared.events.decisions import DecisionMade
from shared.events.requests import DECISION_WORDS, Requester
from shared.portfolio.entries import LegEntry

_TRADER = Requester(surface="desk", user_id="trader", name="trader", allowed=True)
_PAUSE_SECONDS = 5
# An objection costs as much as a new card.
_WEIGHTS = [1 if steps and "object" in steps[0] else 4 for steps in CARD_ACTIONS]


class Trader:
    def __init__(self, host: Host, channel: Channel, seen: SimulatedEvidence) -> None:
        self._host, self._channel, self._seen = host, channel, seen
        self._rng, self._numbers, self._answered = host.faults.rng, count(), set[str]()

    def see(self, message: Message) -> None:
        card = message.card
        whale_id = (card.footer or "").partition("Whale alert: ")[2]
        signal_id = card.signal.id if card.call else whale_id
        if not signal_id or signal_id in self._answered:
            return
        self._answered.add(signal_id)
        if card.call:
            self._host.spawn(self._answer_card(signal_id, card.signal.ticker))
        else:
            self._host.spawn(self._answer_prompt(signal_id, message))

    async def _answer_card(self, signal_id: str, ticker: str) -> None:
        for verbs in self._rng.choices(CARD_ACTIONS, _WEIGHTS)[0]:
            await asyncio.sleep(self._rng.uniform(0, _PAUSE_SECONDS))
            answers = await asyncio.gather(*(self._click(signal_id, verb) for verb in verbs))
            if any(isinstance(a, DecisionMade) and a.request.decision == "TAKE" for a in answers):
                shares = self._rng.randint(1, 50)
                await self._fill(signal_id, ticker, shares)
                await asyncio.sleep(self._rng.uniform(0, _PAUSE_SECONDS))
                await self._fill(None, ticker, -shares)

    async def _answer_prompt(self, signal_id: str, prompt: Message) -> None:
        await asyncio.sleep(self._rng.uniform(0, _PAUSE_SECONDS))
        for kind in self._rng.choice(WHALE_REPLIES):
            if prompt.id in self._channel.messages:  # A duplicate may have been deleted meanwhile.
                reply = self._channel.reply(prompt, kind)
                self._seen.replied.append(
                    WhaleReply(signal_id, str(reply.id), kind, reply.created_at)
                )
                for process in self._host.processes:
                    process.spawn(hear(reply, process), "discord-publisher")

    async def _click(self, signal_id: str, verb: str) -> object:
        with suppress(UserError):
            if verb == "object":
                answer = await self._send(
                    self._new_caller(), reevaluate, signal_id, "Earnings are near"
                )
            else:
                answer = await self._send(
                    self._new_caller(), decide, signal_id, DECISION_WORDS[verb]
                )
            text = answer.reply if answer else "Stored"
            self._seen.actions.append(TraderAction(signal_id, verb, text))
            return answer

    async def _fill(self, signal_id: str | None, ticker: str, shares: int) -> None:
        price = Decimal(self._rng.randint(9800, 10300)) / 100
        self._seen.broker_fills.append((ticker, Decimal(shares), price))
        caller, legs = self._new_caller(), [LegEntry(ticker, shares, price)]
        for _ in range(self._rng.randint(1, 2)):  # A form may be submitted twice.
            await self._send(caller, record_fills, legs, signal_id=signal_id)

    def _new_caller(self) -> Caller:
        seconds = self._rng.choice((0, 10, 10, 10))
        return Caller(_TRADER, wait_seconds=seconds, request_id=f"request-{next(self._numbers)}")

    async def _send(self, caller: Caller, command: Callable[..., Coroutine], *arguments, **options):
        """Send a command until it is answered, always with the same request id."""
        return await self._host.request(
            "desk", lambda desk: command(desk.bus, caller, *arguments, **options)
        )
