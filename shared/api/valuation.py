"""The book's present value, from the monitor if one is running.

The monitor has the broker's prices, if any, and has loaded the market libraries, which take 70 MiB.
"""

import secrets
from contextlib import nullcontext, suppress

import msgspec

from shared.api.book import value_book
from shared.bus import Bus
from shared.bus.cached_answers import fresh_answer
from shared.bus.health_data import read_health_data
from shared.core.errors import Outage
from shared.events.book import MergedBook
from shared.market.deadlines import DEADLINE_SECONDS, deadline_seconds, with_long_deadlines
from shared.market.source import Market
from shared.portfolio.valuation import Valuation
from shared.views.worker_health import Limits, worker_health

VALUATION_TOPIC = "valuation"

_DEADLINES_TO_WAIT = 4  # A valuation's reads may take three, one after another.


class _Question(msgspec.Struct):
    id: str
    book: MergedBook
    rate_pct: float
    deadline_seconds: float  # The asker's, for each read.


async def present_value(bus: Bus, market: Market, book: MergedBook, rate_pct: float) -> Valuation:
    """`market` is read only if no monitor answers."""
    with suppress(Outage):
        if book.holdings and await _has_monitor(bus):
            question = _Question(secrets.token_hex(8), book, rate_pct, deadline_seconds())
            text = msgspec.json.encode(question).decode()
            wait = _DEADLINES_TO_WAIT * question.deadline_seconds
            if answer := await fresh_answer(bus, VALUATION_TOPIC, text, wait):
                return msgspec.msgpack.decode(answer, type=Valuation)
    return await value_book(market, book, rate_pct, bus.clock())


async def answer_valuation(bus: Bus, market: Market, text: str) -> bytes:
    asked = msgspec.json.decode(text, type=_Question)
    with with_long_deadlines() if asked.deadline_seconds > DEADLINE_SECONDS else nullcontext():
        valuation = await value_book(market, asked.book, asked.rate_pct, bus.clock())
    return msgspec.msgpack.encode(valuation)


async def _has_monitor(bus: Bus) -> bool:
    return worker_health("monitor", await read_health_data(bus), Limits(), bus.clock()).is_running
