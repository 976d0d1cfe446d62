"""The book's present value, from the monitor if one is running.

The monitor has the broker's prices, if any, and has loaded the market libraries, which take 70 MiB.
"""

import secrets
from contextlib import suppress
from datetime import datetime

import msgspec

from shared.api.book import value_book
from shared.bus import Bus
from shared.bus.cached_answers import fresh_answer
from shared.bus.health_data import read_health_data
from shared.core.errors import Outage
from shared.events.book import MergedBook
from shared.market.source import Market
from shared.portfolio.valuation import Valuation
from shared.views.worker_health import Limits, worker_health

VALUATION_TOPIC = "valuation"

_WAIT_SECONDS = 12  # Longer than the deadlines of a valuation's reads.


class _Question(msgspec.Struct):
    id: str
    book: MergedBook
    rate_pct: float
    at: datetime


async def present_value(bus: Bus, market: Market, book: MergedBook, rate_pct: float) -> Valuation:
    """`market` is read only if no monitor answers."""
    with suppress(Outage):
        if book.holdings and await _has_monitor(bus):
            question = _Question(secrets.token_hex(8), book, rate_pct, bus.clock())
            text = msgspec.json.encode(question).decode()
            if answer := await fresh_answer(bus, VALUATION_TOPIC, text, _WAIT_SECONDS):
                return msgspec.msgpack.decode(answer, type=Valuation)
    return await value_book(market, book, rate_pct, bus.clock())


async def answer_valuation(market: Market, text: str) -> bytes:
    asked = msgspec.json.decode(text, type=_Question)
    return msgspec.msgpack.encode(await value_book(market, asked.book, asked.rate_pct, asked.at))


async def _has_monitor(bus: Bus) -> bool:
    return worker_health("monitor", await read_health_data(bus), Limits(), bus.clock()).is_running
