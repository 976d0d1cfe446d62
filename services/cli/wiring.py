"""From settings to a bus, and from a service's name to its running code."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from urllib.parse import quote

import structlog

from services.cli.process import Work
from shared.bus import Bus, ConsumerConfig, consume
from shared.bus.connection import address_of
from shared.bus.recovery.watermark import monitor_data_loss
from shared.bus.server.embedded import EmbeddedServer
from shared.config.settings import Address, Settings
from shared.core.clock import Clock, wall_clock
from shared.core.errors import Outage
from shared.events.contexts import Book, Fact, Take
from shared.market import open_market
from shared.market.source import Market

log = structlog.get_logger()


@asynccontextmanager
async def open_bus(
    settings: Settings, clock: Clock = wall_clock, *, for_workers: bool = False
) -> AsyncIterator[Bus]:
    """The bus, checked for lost history meanwhile. That writes to a Redis that was emptied."""
    async with (
        open_unwatched_bus(settings, clock) as bus,
        monitor_data_loss(bus, settings.data_dir, server_of(settings), may_move=for_workers),
    ):
        yield bus


@asynccontextmanager
async def open_unwatched_bus(settings: Settings, clock: Clock = wall_clock) -> AsyncIterator[Bus]:
    """The bus on `REDIS_URL`, or else on the embedded server, which is kept alive meanwhile."""
    if settings.redis_url:
        async with _bus_on(settings.redis_url, settings, clock) as bus:
            yield bus
        return
    async with EmbeddedServer(settings.data_dir) as server:
        watching = asyncio.create_task(server.supervise())
        try:
            async with _bus_on(server.url, settings, clock) as bus:
                yield bus
        finally:
            watching.cancel()
            await asyncio.wait([watching])


def server_of(settings: Settings) -> str:
    return address_of(settings.redis_url) if settings.redis_url else "embedded"


@asynccontextmanager
async def _bus_on(url: str, settings: Settings, clock: Clock) -> AsyncIterator[Bus]:
    async with Bus(url, settings.namespace, clock, archive=settings.data_dir / "archive") as bus:
        with suppress(Outage, TimeoutError):  # Then the bus checks as soon as Redis answers.
            async with asyncio.timeout(1):
                await bus.connection.check_format()
        yield bus


@dataclass
class Wiring:
    """What the services of one process share. Each imports only its own code."""

    bus: Bus
    settings: Settings
    market: Market | None = None
    banner: str | None = None  # For the top of the desk's every page.
    webhook_at: asyncio.Future[Address] = field(default_factory=asyncio.Future)
    desk_at: asyncio.Future[Address] = field(default_factory=asyncio.Future)
    regime_measured: asyncio.Event = field(default_factory=asyncio.Event)

    async def ingestor(self) -> None:
        from services.ingestor.worker import run

        await run(self.bus, self.settings, self.webhook_at.set_result)

    async def gatekeeper(self) -> None:
        from services.gatekeeper.worker import worker

        await consume(self.bus, worker(self.settings.rules))

    async def context(self) -> None:
        from services.context.worker import run

        await run(
            self.bus, self.settings, self._market(), on_first_refresh=self.regime_measured.set
        )

    async def committee(self) -> None:
        from services.committee.worker import run

        await run(self.bus, self.settings)

    async def publisher(self) -> None:
        from services.discord_publisher import charts
        from services.discord_publisher.worker import run
        from shared.store.images import Images

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(run(self.bus, self.settings))
            await consume(self.bus, charts.worker(self._market(), Images(self.settings.data_dir)))

    async def monitor(self) -> None:
        from services.monitor.worker import run

        await run(self.bus, self.settings, self._market())

    async def approvals(self) -> None:
        from services.approvals.worker import worker

        await consume(self.bus, worker(self.settings.rules))

    async def whale_timer(self) -> None:
        from services.whale_timer.worker import worker

        has_discord = self.settings.discord is not None
        await consume(self.bus, worker(self.settings.rules, has_discord=has_discord))

    async def auditor(self) -> None:
        from services.auditor.worker import run

        await run(self.bus, self._market())

    async def watchdog(self) -> None:
        from services.cli.briefing import keep_briefing
        from services.watchdog.worker import run

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(run(self.bus, self.settings))
            tasks.create_task(keep_briefing(self.bus, self.settings, self._market()))

    async def desk(self) -> None:
        from services.desk.request_context import DeskDependencies
        from services.desk.worker import run
        from services.ingestor.parsing import TEMPLATE, read_alert

        bus, settings = self.bus, self.settings
        dependencies = DeskDependencies(
            alert_template=TEMPLATE,
            read_alert=lambda body: read_alert(body, bus.clock()).alert,
            read_book=self._read_book,
            webhook_url=self.webhook_url,
            banner=self.banner,
        )
        await run(bus, settings, dependencies, self.desk_at.set_result)

    async def projector(self) -> None:
        from services.projector.backup.daily import DailyBackup
        from services.projector.worker import run
        from shared.bus.archive.archiver import run_archiver

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(run(self.bus, self.settings.data_dir))
            tasks.create_task(run_archiver(self.bus, self.settings.rules.archive.after_days))
            tasks.create_task(DailyBackup(self.bus, self.settings).run())

    async def assistant(self) -> None:
        from services.assistant.worker import run

        await run(self.bus, self.settings, self._read_book)

    async def replay(self) -> None:
        from services.replay.worker import worker

        await consume(self.bus, worker(self.settings))

    async def research(self, consumer_config: ConsumerConfig | None = None) -> None:
        from services.research.worker import run

        await run(self.bus, self.settings, self._market(), consumer_config)

    async def earnings(self, consumer_config: ConsumerConfig | None = None) -> None:
        from services.earnings.worker import run

        await run(self.bus, self.settings, self._market(), self._read_book, consumer_config)

    async def _read_book(self) -> tuple[Fact[Book], tuple[Take, ...]]:
        from services.context.build_context import read_book

        no_market = open_market("off", self.bus.clock)  # No sectors are shown, so none is awaited.
        return await read_book(self.bus, self.settings.positions_file, no_market)

    def _market(self) -> Market:
        self.market = self.market or open_market(self.settings.market_data, self.bus.clock)
        return self.market

    def webhook_url(self, origin: str | None = None) -> str:
        from services.ingestor.webhook import ROUTES

        address = self.webhook_at.result() if self.webhook_at.done() else self.settings.listen
        secret = quote(self.settings.webhook_secret(), safe="")
        return f"{origin or f'http://{address.connect_address()}'}{ROUTES[0]}?secret={secret}"

    async def sign_in_link(self) -> str:
        token = quote(self.settings.desk_token(), safe="")
        return f"http://{(await self.desk_at).connect_address()}/login?token={token}"

    async def _desk_on_any_port(self) -> None:
        """A port in use is no reason for the alerts to stop."""
        from shared.net.http_server import CannotListen

        try:
            await self.desk()
        except CannotListen as error:
            await asyncio.shield(self.webhook_at)  # If that port is taken too, all of this ends.
            log.warning("the desk takes a free port on this machine instead", cause=str(error))
            self.settings = replace(self.settings, desk_listen=Address("127.0.0.1", 0))
            await self.desk()

    async def everything(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._desk_on_any_port())
            for name, service in SERVICES.items():
                if name not in ("gatekeeper", "desk"):
                    tasks.create_task(service(self))
            # Alerts are stored meanwhile, and then judged in today's regime rather than the last.
            await self.regime_measured.wait()
            await self.gatekeeper()


SERVICES: dict[str, Callable[[Wiring], Work]] = {
    "ingestor": Wiring.ingestor,
    "gatekeeper": Wiring.gatekeeper,
    "context": Wiring.context,
    "committee": Wiring.committee,
    "discord-publisher": Wiring.publisher,
    "approvals": Wiring.approvals,
    "monitor": Wiring.monitor,
    "whale-timer": Wiring.whale_timer,
    "auditor": Wiring.auditor,
    "watchdog": Wiring.watchdog,
    "desk": Wiring.desk,
    "projector": Wiring.projector,
    "assistant": Wiring.assistant,
    "replay": Wiring.replay,
    "research": Wiring.research,
    "earnings": Wiring.earnings,
}
