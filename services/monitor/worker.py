"""The monitor worker: checks the price at each click, and polls the prices of watched cards."""

import asyncio
from functools import partial

from services.monitor.recheck import check_price
from services.monitor.watching import LONGEST_POLL_SECONDS, poll_watches
from shared.bus import Bus, ConsumerConfig, Worker, consume
from shared.bus.health_data import run_heartbeat
from shared.bus.periodic import repeat
from shared.config.market_sources import market_source
from shared.config.settings import Settings
from shared.events.requests import DecisionRequested
from shared.market.deadlines import warm_up
from shared.market.source import Market


def worker(market: Market) -> Worker:
    return Worker("recheck", (DecisionRequested,), partial(check_price, market), concurrency=16)


async def run(
    bus: Bus, settings: Settings, market: Market, consumer_config: ConsumerConfig | None = None
) -> None:
    consumer_config = consumer_config or ConsumerConfig()
    seconds = min(settings.poll_seconds, LONGEST_POLL_SECONDS)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(consume(bus, worker(market), consumer_config))
        tasks.create_task(run_heartbeat(bus, "monitor", consumer_config))
        if market_source(settings.market_data).is_remote:
            # Importing yfinance takes longer than a click can wait.
            await warm_up(market, bus.clock())
        await repeat("watch poll", partial(poll_watches, bus, market), seconds, consumer_config)
