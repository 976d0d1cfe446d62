"""How long marking a book of 200 legs takes, and how many requests, through the tests' fakes.

The legs are verticals on 20 tickers, in the journal. The real clients talk to loopback servers in
this process, so the times include the fakes' work and no network. "Marked" is from a cold cache of
quotes. "Valued" adds the Greeks, the stress test and the betas, whose daily bars stay cached.
"""

import statistics
import tempfile
import time
from collections.abc import Sized
from datetime import timedelta

from ops.bench.measuring import environment, report
from shared.api.book import merge_book, value_book
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.config.settings import settings_from
from shared.core.clock import ManualClock
from shared.events.contexts import Book
from shared.market import open_market
from shared.market.deadlines import with_long_deadlines
from shared.market.marks import read_marks
from shared.market.source import Market
from tests.builders import NOW, known
from tests.fakes.tradier import fake_tradier
from tests.fakes.yahoo import fake_yahoo
from tests.portfolio.listed_book import list_book
from tests.portfolio.traders import changed

TARGET_MS = 1000
RATE_PCT = 4


async def measure(bus: Bus, market: Market, requests: Sized, rounds: int) -> None:
    async def timed(value: bool) -> tuple[float, int]:
        bus.clock.set(bus.clock() + timedelta(minutes=1))  # Past the caches of quotes.
        began, before = time.perf_counter(), len(requests)
        book = (await merge_book(bus, known(Book()))).book
        if value:
            legs = (await value_book(market, book, RATE_PCT, bus.clock())).legs
            assert all(leg.mark.status == "live" and leg.spy_delta for leg in legs)
        else:
            marks = await read_marks(market, book.holdings, bus.clock())
            assert all(each.symbol in marks.prices for each in book.holdings), marks.problem
        return (time.perf_counter() - began) * 1000, len(requests) - before

    for label, value in ("marked", False), ("valued", True):
        with with_long_deadlines():
            (first_ms, first_requests), *later = [await timed(value) for _ in range(rounds + 1)]
        median = statistics.median(ms for ms, _ in later)
        figure = (
            f"median {median:.0f} ms in {max(count for _, count in later)} requests; the first "
            f"time, with libraries to load, {first_ms:.0f} ms in {first_requests}"
        )
        report(f"{market.name}, {label}", figure, f"under {TARGET_MS}", met=median < TARGET_MS)


async def main(*, tickers: int = 20, rounds: int = 5) -> None:
    clock = ManualClock(NOW)
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        fake_yahoo(clock) as yahoo,
        fake_tradier(clock) as tradier,
    ):
        settings = settings_from(environment(folder) | tradier.env)
        fills = list_book(tradier, yahoo, tickers)
        async with EmbeddedServer(settings.data_dir) as server, Bus(server.url, clock=clock) as bus:
            await bus.append(changed(*fills))
            await measure(bus, open_market(settings.market_data, clock), tradier.requests, rounds)
            assert not tradier.refused
            await measure(bus, open_market("yahoo", clock), yahoo.requests, rounds)
