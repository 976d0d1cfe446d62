"""Reads the bars that the desk's charts ask for, so that the desk needs no source of its own."""

import asyncio
from functools import partial

import msgspec

from shared.bus import Bus
from shared.bus.cached_answers import answer_next
from shared.bus.periodic import repeat
from shared.bus.worker import ConsumerConfig
from shared.market.candles import CANDLES_TOPIC, CandleQuery, read_candles
from shared.market.deadlines import with_long_deadlines
from shared.market.source import Market

_CONCURRENCY = 2


async def run(bus: Bus, market: Market, consumer_config: ConsumerConfig | None = None) -> None:
    async def answer(question: str) -> bytes:
        query = msgspec.json.decode(question, type=CandleQuery)
        with with_long_deadlines():
            return msgspec.json.encode(await read_candles(market, query, bus.clock()))

    job = partial(answer_next, bus, CANDLES_TOPIC, answer)
    async with asyncio.TaskGroup() as tasks:
        for _ in range(_CONCURRENCY):
            tasks.create_task(repeat("chart bars", job, 0.05, consumer_config or ConsumerConfig()))
