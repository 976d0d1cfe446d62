"""Runs the real workers on a simulated clock that advances only when they are idle."""

from contextlib import AsyncExitStack
from datetime import datetime
from typing import Self

from services.approvals import worker as approvals
from services.auditor import worker as auditor
from services.auditor.record_volatility import record_day
from services.context import worker as context
from services.context.regime.refresh import refresh
from services.discord_publisher import worker as publisher
from services.discord_publisher.surface import NullSurface
from services.gatekeeper import worker as gatekeeper
from services.ingestor.decide import Outcome
from services.ingestor.parsing import Patterns
from services.ingestor.store_alerts import Intake
from services.monitor import worker as monitor
from services.replay.model_budget import open_committee
from services.replay.past import past_sources
from services.whale_timer import worker as whale_timer
from shared.bus import Bus
from shared.bus.sequential_runner import SequentialRunner
from shared.config.settings import Settings
from shared.core.clock import ManualClock
from shared.market.deadlines import without_deadlines
from shared.market.source import Market
from shared.trading.hours import next_close


class Simulation:
    """An async context manager. Live workers may carry on from it, on the same bus.

    `clock` is the bus's own. Nothing is posted, printed or drawn, and today's positions and
    calendar files are not read.
    """

    def __init__(self, bus: Bus, clock: ManualClock, settings: Settings, market: Market) -> None:
        self._bus, self._clock = bus, clock
        self._sources = past_sources(settings, market)
        self._settings = self._sources.settings
        self._intake = Intake(
            bus, settings.given_webhook_secret, Patterns(settings.rules.strategies)
        )
        self._measured_at: datetime | None = None

    async def __aenter__(self) -> Self:
        rules = self._settings.rules
        async with AsyncExitStack() as opened:
            workers = [
                gatekeeper.worker(rules),
                *context.workers(self._sources),
                monitor.worker(self._sources.market),
                await opened.enter_async_context(open_committee(self._settings)),
                *publisher.workers(NullSurface()),
                approvals.worker(rules),
                whale_timer.worker(rules, has_discord=False),
                auditor.worker(self._sources.market),
            ]
            self._runner = SequentialRunner(self._bus, workers)
            await self._runner.join()
            await self.drain()
            self._opened = opened.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    async def drain(self) -> None:
        """Let the workers finish, as after appending an event. The clock does not move."""
        with without_deadlines():
            await self._runner.drain()

    async def submit(self, body: bytes, *, ticker: str | None = None) -> Outcome:
        """Submit an alert now, and run the workers until they are idle."""
        await self._measure_regime()
        outcome = await self._intake.submit(body, ticker=ticker)
        await self.drain()
        return outcome

    async def advance_to(self, at: datetime) -> None:
        """Stop at each timer, and at each close: a DEFCON level depends on those before it."""
        while self._clock() < at:
            close = next_close(self._clock())
            self._clock.set(stop := min(at, close, self._runner.next_timer or at))
            if stop == close:
                await self._measure_regime()
                with without_deadlines():
                    rate_pct = self._settings.rules.options.rate_pct
                    await record_day(self._bus, self._sources.market, rate_pct)
            if stop in (close, self._runner.next_timer):
                await self.drain()

    async def _measure_regime(self) -> None:
        if self._measured_at != (now := self._clock()):
            self._measured_at = now
            with without_deadlines():
                await refresh(self._bus, self._sources)
