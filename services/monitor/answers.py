"""Reads chart bars and values the book for other workers, which then load no market library."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec

from shared.api.valuation import VALUATION_TOPIC, answer_valuation
from shared.bus import Bus
from shared.bus.cached_answers import answer_next
from shared.bus.periodic import repeat
from shared.bus.worker import ConsumerConfig
from shared.market.candles import CANDLES_TOPIC, CandleQuery, read_candles
from shared.market.deadlines import with_long_deadlines
from shared.market.source import Market

_CONCURRENCY = 2


async def run(bus: Bus, market: Market, consumer_config: ConsumerConfig | None = None) -> None:
    async def candles(question: str) -> bytes:
        query = msgspec.json.decode(question, type=CandleQuery)
        with with_long_deadlines():
            return msgspec.json.encode(await read_candles(market, query, bus.clock()))

    answers: dict[str, Callable[[str], Awaitable[bytes]]] = {
        CANDLES_TOPIC: candles,
        VALUATION_TOPIC: partial(answer_valuation, bus, market),
    }
    async with asyncio.TaskGroup() as tasks:
        for topic, answer in [*answers.items()] * _CONCURRENCY:
            job = partial(answer_next, bus, topic, answer)
            tasks.create_task(repeat(topic, job, 0.05, consumer_config or ConsumerConfig()))
