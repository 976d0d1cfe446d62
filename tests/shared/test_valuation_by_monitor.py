import asyncio
from decimal import Decimal

import pytest

from services.monitor import answers
from shared.api.valuation import present_value
from shared.bus.health_data import read_health_data, run_heartbeat
from shared.events.book import MergedBook
from shared.events.contexts import Fact
from shared.market.deadlines import seconds_to_deadline, with_long_deadlines
from shared.market.source import Market, NoData, Quote
from shared.portfolio.holdings import holding_of
from tests.support import eventually

BOOK = MergedBook(
    file=Fact(source="file", status="unavailable"),
    holdings=(holding_of("KO", Decimal(10), Decimal(60)),),
)


class Source(Market):
    def __init__(self, name, needs_seconds=0):
        self.name, self.needs_seconds = name, needs_seconds

    async def quote(self, ticker, asset, as_of):
        if seconds_to_deadline() < self.needs_seconds:
            raise NoData("too slow")
        return Quote(61, as_of)


@pytest.fixture
async def bus(real_bus, start):
    """It has a monitor's heartbeat."""

    async def has_beat():
        return (await read_health_data(real_bus)).beats

    await start(run_heartbeat(real_bus, "monitor"))
    await eventually(has_beat)
    return real_bus


async def test_the_monitor_gives_a_slow_source_as_long_as_the_asker_would(bus, start):
    await start(answers.run(bus, Source("monitor's", needs_seconds=10)))

    assert (await present_value(bus, Source("own"), BOOK, 4)).problem == "too slow"
    with with_long_deadlines():
        valued = await present_value(bus, Source("own"), BOOK, 4)
    assert (valued.source, valued.total("profit_usd").value) == ("monitor's", 10)


async def test_a_monitor_that_was_just_killed_is_not_waited_for(bus):
    async with asyncio.timeout(7):  # Discord and the assistant then give up on prices.
        valued = await present_value(bus, Source("own"), BOOK, 4)

    assert (valued.source, valued.total("profit_usd").value) == ("own", 10)
