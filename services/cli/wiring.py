"""Opens the bus, and starts the workers that `shared/config/workers.py` lists."""

import asyncio
import inspect
import pkgutil
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from shared.api.follow_rules import restart_on_change
from shared.api.rules import use_copied_rules, use_recorded_rules
from shared.bus import Bus, ConsumerConfig, Worker, consume
from shared.bus.connection import address_of
from shared.bus.periodic import keep_timers_set
from shared.bus.recovery.watermark import monitor_data_loss
from shared.bus.server.embedded import EmbeddedServer
from shared.config.rules import Rules
from shared.config.settings import Address, Settings
from shared.config.workers import WORKERS
from shared.core.clock import Clock, wall_clock
from shared.core.errors import Outage
from shared.core.log import log
from shared.core.tasks import gather_or_cancel
from shared.events.alerts import Breaker, Signal
from shared.events.book import MergedBook
from shared.events.contexts import Catalyst, Fact
from shared.market import open_market
from shared.market.source import Market
from shared.views import lost_history

if TYPE_CHECKING:
    from services.briefing.inputs import BriefingSources
    from services.desk.request_context import DeskDependencies
    from shared.views.rules_preview import RulesPreview


@asynccontextmanager
async def open_bus(
    settings: Settings, clock: Clock = wall_clock, *, for_workers: bool = False
) -> AsyncIterator[Bus]:
    """Open the bus and watch for lost history, which writes even to an emptied Redis."""
    async with (
        open_plain_bus(settings, clock) as bus,
        monitor_data_loss(
            bus, settings.data_dir, server_of(settings), lost_history, may_move=for_workers
        ),
    ):
        yield bus


@asynccontextmanager
async def open_plain_bus(settings: Settings, clock: Clock = wall_clock) -> AsyncIterator[Bus]:
    """Open the bus on `REDIS_URL`, or else on the embedded server, which is kept running."""
    async with AsyncExitStack() as stack:
        if not (url := settings.redis_url):
            server = await stack.enter_async_context(EmbeddedServer(settings.data_dir))
            url, supervisor = server.url, asyncio.create_task(server.supervise())
            stack.push_async_callback(asyncio.wait, [supervisor])
            stack.callback(supervisor.cancel)
        bus = Bus(url, settings.namespace, clock, archive=settings.data_dir / "archive")
        await stack.enter_async_context(bus)
        try:
            async with asyncio.timeout(1):
                await bus.connection.check_format()
                await use_recorded_rules(bus, settings.rules_source)
        except (Outage, TimeoutError):  # The bus checks the format as soon as Redis answers.
            with suppress(Outage):
                use_copied_rules(settings)
        yield bus


def server_of(settings: Settings) -> str:
    return address_of(settings.redis_url) if settings.redis_url else "embedded"


@dataclass
class Wiring:
    """What the workers of one process share. A worker's code is imported only when it starts."""

    bus: Bus
    settings: Settings
    market: Market | None = None  # Opened from the settings when first needed.
    banner: str | None = None  # The demo's, shown at the top of every desk page.
    webhook_at: asyncio.Future[Address] = field(default_factory=asyncio.Future)
    desk_at: asyncio.Future[Address] = field(default_factory=asyncio.Future)
    regime_measured: asyncio.Event = field(default_factory=asyncio.Event)

    async def run(self, name: str, consumer_config: ConsumerConfig | None = None) -> None:
        """Run one worker until cancelled."""
        # What an entry point may ask for, by parameter name.
        providers: dict[str, Callable[[], object]] = {
            "bus": lambda: self.bus,
            "settings": lambda: self.settings,
            "rules": lambda: self.settings.rules,
            "is_demo": lambda: self.banner is not None,
            "has_discord": lambda: self.settings.discord is not None,
            "market": self._market,
            "merged_book": lambda: self.merged_book,
            "next_earnings": lambda: self.next_earnings,
            "briefing_sources": self.briefing_sources,
            "dependencies": self._desk_dependencies,
            "on_listening": lambda: (
                (self.desk_at if name == "desk" else self.webhook_at).set_result
            ),
            "on_first_refresh": lambda: self.regime_measured.set,
        }
        if consumer_config:
            providers["consumer_config"] = lambda: consumer_config

        async def start(entry_point: str) -> Any:
            function = pkgutil.resolve_name(f"services.{entry_point}")
            wanted = inspect.signature(function).parameters.keys() & providers

            def build() -> Any:
                return function(**{each: providers[each]() for each in wanted})

            if not isinstance(work := build(), Worker):
                return await work
            if "rules" in wanted:  # Such a worker has no state, so each step gets a new one.
                work = replace(work, handle=lambda step: build().handle(step))
            return await self._consume(work, consumer_config or ConsumerConfig())

        await gather_or_cancel(start, WORKERS[name].entry_points)

    async def _consume(self, worker: Worker, config: ConsumerConfig) -> None:
        """A change of the rules may move a schedule, so its next timers are then set again."""
        if not (timers := worker.next_timers):
            return await consume(self.bus, worker, config)
        source = self.settings.rules_source
        set_timers = partial(keep_timers_set, self.bus, timers, config)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(restart_on_change(source, lambda rules: rules, set_timers))
            await consume(self.bus, replace(worker, next_timers=None), config)
        return None

    async def run_all(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._desk_on_any_port())
            for name in WORKERS:
                if name not in ("gatekeeper", "desk"):
                    tasks.create_task(self.run(name))
            # Alerts are stored meanwhile, and then judged in today's regime rather than the last.
            await self.regime_measured.wait()
            await self.run("gatekeeper")

    def webhook_url(self, origin: str | None = None) -> str:
        from services.ingestor.webhook import ROUTES

        address = self.webhook_at.result() if self.webhook_at.done() else self.settings.listen
        secret = quote(self.settings.webhook_secret(), safe="")
        return f"{origin or f'http://{address.connect_address()}'}{ROUTES[0]}?secret={secret}"

    async def sign_in_link(self) -> str:
        token = quote(self.settings.desk_token(), safe="")
        return f"http://{(await self.desk_at).connect_address()}/login?token={token}"

    def briefing_sources(self) -> "BriefingSources":
        from services.briefing.inputs import BriefingSources
        from services.context.sources import Sources

        sources = Sources(self.settings, self._market(), None)

        async def ticker_events(signal: Signal, now: datetime) -> Fact[tuple[Catalyst, ...]]:
            return (await sources.catalysts(signal, now))[0]

        return BriefingSources(self.merged_book, sources.macro_events, ticker_events)

    def _desk_dependencies(self) -> "DeskDependencies":
        from services.desk.request_context import DeskDependencies
        from services.ingestor.parsing import TEMPLATE, Patterns, read_alert
        from services.ingestor.parsing.alert import find_mismatch

        def try_alert(body: bytes, ticker: str, rules: Rules) -> Signal | Breaker | str:
            secret, patterns = self.settings.given_webhook_secret, Patterns(rules.strategies)
            now = self.bus.clock()
            return read_alert(body, now, ticker=ticker, secret=secret, patterns=patterns).alert

        async def preview(current: Rules, tried: Rules) -> "RulesPreview":
            from services.replay.preview import preview_rules

            return await preview_rules(self.bus, current, tried)

        return DeskDependencies(
            alert_template=TEMPLATE,
            read_alert=try_alert,
            find_mismatch=find_mismatch,
            merged_book=self.merged_book,
            webhook_url=self.webhook_url,
            preview_rules=preview,
            banner=self.banner,
        )

    async def merged_book(self) -> MergedBook:
        from services.context.merged_book import read_merged_book

        return await read_merged_book(self.bus, self.settings.positions_file)

    async def next_earnings(self, signal: Signal, now: datetime) -> Catalyst | None:
        from services.context.sources import Sources

        return (await Sources(self.settings, self._market(), None).catalysts(signal, now))[2]

    def _market(self) -> Market:
        self.market = self.market or open_market(self.settings.market_data, self.bus.clock)
        return self.market

    async def _desk_on_any_port(self) -> None:
        """Alerts must keep flowing even if the desk's port is in use."""
        from shared.net.http_server import CannotListen

        try:
            await self.run("desk")
        except CannotListen as error:
            await asyncio.shield(self.webhook_at)  # If that port is taken too, all of this ends.
            log.warning("the desk takes a free port on this machine instead", cause=str(error))
            self.settings = replace(self.settings, desk_listen=Address("127.0.0.1", 0))
            await self.run("desk")
