"""Limits a whole replay to one day's model budget, since its days pass in seconds."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import date

import msgspec

from services.committee.worker import open_worker
from shared.bus import Bus, Step, Worker
from shared.config.settings import Settings
from shared.events.base import Event, Output
from shared.events.model_calls import Spent, budget_trail
from shared.views.model_spending import add_spend, day_spend


@asynccontextmanager
async def open_committee(settings: Settings) -> AsyncIterator[Worker]:
    async with open_worker(settings) as committee, AsyncExitStack() as stack:
        if settings.card_llm is None:
            yield committee
        else:
            yield replace(committee, handle=_RunBudget(settings, committee, stack).handle)


class _RunBudget:
    """Reopens the committee each simulated day with the budget that is left."""

    def __init__(self, settings: Settings, committee: Worker, stack: AsyncExitStack) -> None:
        self._settings, self._committee, self._stack = settings, committee, stack
        self._day: date | None = None
        self._spent = Spent()

    async def handle(self, step: Step[Event]) -> Sequence[Output]:
        today = self._settings.rules.gates.day_of(step.now())
        if self._day and self._day != today:
            await self._close_day(step.bus, self._day)
        self._day = today
        return await self._committee.handle(step)

    async def _close_day(self, bus: Bus, day: date) -> None:
        spent = day_spend(await bus.trail(budget_trail(day), last=1))
        if spent.calls:
            self._spent = add_spend(self._spent, spent.calls, spent.usd)
            await self._stack.aclose()
            self._committee = await self._stack.enter_async_context(open_worker(self._remaining()))

    def _remaining(self) -> Settings:
        rules = self._settings.rules
        calls = rules.llm.daily_calls - self._spent.calls
        usd = rules.llm.daily_usd - self._spent.usd
        if calls <= 0:
            return replace(self._settings, llm=None)
        left = msgspec.structs.replace(rules.llm, daily_calls=calls, daily_usd=max(usd, 0))
        return self._settings.with_rules(msgspec.structs.replace(rules, llm=left))
