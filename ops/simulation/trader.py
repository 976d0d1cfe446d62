"""A trader who races answers to each card, and records the fills of each Take."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from decimal import Decimal
from itertools import count

from ops.chaos.evidence import TraderAction
from ops.chaos.trader import CARD_ACTIONS
from ops.simulation.processes import Process
from shared.api.decisions import decide, reevaluate
from shared.api.journal.entries import record_fills
from shared.api.requests import Caller
from shared.core.errors import UserError
from shared.events.decisions import DecisionMade
from shared.events.requests import DECISION_WORDS, Requester
from shared.portfolio.entries import LegEntry
from shared.render.card import Card

_TRADER = Requester(surface="desk", user_id="trader", name="trader", allowed=True)


class Trader:
    def __init__(self, desk: Process) -> None:
        self._desk, self._rng, self._numbers = desk, desk.host.faults.rng, count()
        self._seen: set[str] = set()
        self.actions: list[TraderAction] = []
        self.fills: list[tuple[str, Decimal, Decimal]] = []  # As the broker would list them.

    def see(self, card: Card) -> None:
        if card.signal and card.call and card.signal.id not in self._seen:
            self._seen.add(card.signal.id)
            self._desk.host.tasks.create_task(self._answer(card.signal.id, card.signal.ticker))

    async def _answer(self, signal_id: str, ticker: str) -> None:
        for verbs in self._rng.choice(CARD_ACTIONS):
            await asyncio.sleep(self._rng.uniform(0, 120))
            answers = await asyncio.gather(*(self._click(signal_id, verb) for verb in verbs))
            if any(isinstance(a, DecisionMade) and a.request.decision == "TAKE" for a in answers):
                shares = self._rng.randint(1, 50)
                await self._fill(signal_id, ticker, shares)
                await asyncio.sleep(self._rng.uniform(0, 1800))
                await self._fill(None, ticker, -shares)

    async def _click(self, signal_id: str, verb: str) -> object:
        with suppress(UserError):
            if verb == "object":
                answer = await self._send(reevaluate, signal_id, "Earnings are near")
            else:
                answer = await self._send(decide, signal_id, DECISION_WORDS[verb])
            self.actions.append(TraderAction(signal_id, verb, answer.reply if answer else "Stored"))
            return answer

    async def _fill(self, signal_id: str | None, ticker: str, shares: int) -> None:
        price = Decimal(self._rng.randint(9800, 10300)) / 100
        self.fills.append((ticker, Decimal(shares), price))
        await self._send(record_fills, [LegEntry(ticker, shares, price)], signal_id=signal_id)

    async def _send(self, command: Callable[..., Coroutine], *arguments, **options):
        """Send a command until it is answered, always with the same request id."""
        caller = Caller(_TRADER, wait_seconds=0.5, request_id=f"request-{next(self._numbers)}")
        desk = self._desk
        return await desk.complete(lambda: command(desk.bus, caller, *arguments, **options))
