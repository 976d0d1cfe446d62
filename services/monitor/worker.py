"""The monitor worker: checks the price at each click, and starts the poll of watched cards."""

import asyncio
from datetime import timedelta
from functools import partial

from services.monitor.leg_quotes import read_leg_quotes
from services.monitor.watches import poll_watches
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.health_data import run_heartbeat
from shared.bus.periodic import repeat
from shared.config.market_sources import market_source
from shared.config.settings import Settings
from shared.events.lookups import PriceChecked
from shared.events.requests import RECHECK_WAIT, DecisionRequested
from shared.facts.quote import QUOTE
from shared.facts.read import read_fact
from shared.market.deadlines import WARM_UP_SECONDS, ask, warm_up
from shared.market.priority import reading_for
from shared.market.source import Market
from shared.views.card import card_view
from shared.views.option_choices import chosen

MARGIN = timedelta(milliseconds=150)  # For the answer to be stored, and for approvals to see it.
LONGEST_POLL_SECONDS = 60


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
        if is_remote := market_source(settings.market_data).is_remote:
            # Importing yfinance and signing in take longer than a click can wait.
            await warm_up(market, bus.clock())
            tasks.create_task(ask(market.connect(), within_seconds=WARM_UP_SECONDS))
        poll = partial(poll_watches, bus, market, is_remote=is_remote)
        await repeat("watch poll", poll, seconds, consumer_config)


async def check_price(market: Market, step: Step[DecisionRequested]) -> list[PriceChecked]:
    """Fetch the underlying's and the option's prices at a click. Approvals waits one second."""
    request = step.event
    if not request.wants_price:
        return []
    # Read from the bus, not the step, so that another click does not force a retry.
    card, now = card_view(await step.bus.trail(request.signal_id)), step.now()
    # The click may be stamped by a clock that is ahead of ours.
    left = min(request.at, now) + RECHECK_WAIT - MARGIN - now
    if card.made is None or not card.is_open(request.at) or left <= timedelta(0):
        return []
    signal, seconds = card.made.signal, left.total_seconds()
    order = chosen(card.made, request.choice) if request.decision == "TAKE" else None
    with reading_for("click"):
        quote, legs = await asyncio.gather(
            read_fact(QUOTE, market, signal, now, within_seconds=seconds),
            read_leg_quotes(market, signal, order, now, seconds),
        )
    return [
        PriceChecked(
            at=step.now(),
            signal_id=request.signal_id,
            request_id=request.request_id,
            quote=quote,
            legs=legs,
        )
    ]
