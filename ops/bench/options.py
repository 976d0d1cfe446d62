"""How long choosing from a 2,000-contract chain takes, and how long another card waits for it.

The tests' binomial tree quotes ten expiries of 100 strikes. A choice runs from the source's whole
chain, already in memory, through the context's slice to the finished analysis. "Unsliced" gives
the search every contract. The other card has no chain, and is stored just behind one that has.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from ops.bench.measuring import environment, report
from services.cli.options import market_context
from services.committee import worker as committee
from services.committee.analysis.prepare import prepare
from services.context.sources import Sources
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.config.settings import Settings, settings_from
from shared.core.clock import ManualClock
from shared.events.contexts import ContextBuilt
from shared.events.options import Chain, Dividend
from shared.events.recommendations import RecommendationMade
from shared.market.source import Market, OptionQuotes
from tests.builders import NOW, a_context, a_signal, built, known
from tests.options.binomial import tree_chain
from tests.support import in_background

TARGET_MS = 100
PRICE = 600.0
EXPIRIES = [NOW.date() + timedelta(days) for days in (0, 1, 2, 3, 10, 17, 24, 31, 38, 59)]
DIVIDEND = ((NOW.date() + timedelta(10), 1.8),)  # It needs the slowest pricing model.
TRADES = {  # The hold, the stop, and any dividend.
    "A scalp": ("50m", 599.4, ()),
    "Ten sessions": ("10d", 591, ()),
    "Ten sessions, over a dividend": ("10d", 591, DIVIDEND),
    "The same, short": ("10d", 609, DIVIDEND),
}


class Quoted(Market):
    name = "benchmark"

    def __init__(self, paid: tuple) -> None:
        contracts = tree_chain(
            PRICE, NOW, EXPIRIES, range(550, 650), 0.18, spread_pct=1, dividends=paid, steps=50
        )
        self.quotes = OptionQuotes(contracts, NOW, PRICE)
        self.paid = [Dividend(ex_date=day, amount=amount) for day, amount in paid]

    async def chain(self, ticker, asset, as_of, expiries) -> OptionQuotes:
        days = expiries.pick({each.expiry for each in self.quotes.contracts})
        return self.quotes._replace(
            contracts=[c for c in self.quotes.contracts if c.expiry in days]
        )

    async def dividends(self, ticker, as_of, until) -> list[Dividend]:
        return self.paid


async def times_ms(work: Callable[[], Awaitable[object]], count: int) -> list[float]:
    found = []
    for _ in range(count + 1):  # The first loads the pricing library.
        began = time.perf_counter()
        await work()
        found.append((time.perf_counter() - began) * 1000)
    return found[1:]


async def measure_choice(settings: Settings, name: str, count: int) -> ContextBuilt:
    hold, stop, paid = TRADES[name]
    levels = {"price": PRICE, "stop": stop, "targets": (PRICE + 2 * (PRICE - stop),)}
    side = "BULLISH" if stop < PRICE else "BEARISH"
    signal, market = a_signal("SPY", side, hold=hold, **levels), Quoted(paid)
    whole = Chain(
        contracts=tuple(market.quotes.contracts), price=PRICE, dividends=tuple(market.paid)
    )

    async def sliced() -> ContextBuilt:
        context = await market_context(Sources(settings, market, None), signal, NOW)
        return choose(built(signal, context))

    async def unsliced() -> ContextBuilt:
        return choose(built(signal, a_context(quote=known(PRICE), chain=known(whole))))

    def choose(context: ContextBuilt) -> ContextBuilt:
        idea = prepare(context, settings.rules, NOW).options
        assert idea.structure, idea.reason
        return context

    for label, work in (name, sliced), ("  unsliced", unsliced):
        times = await times_ms(work, count)
        median = statistics.median(times)
        figure = f"median {median:.0f} ms, slowest {max(times):.0f} ms"
        target = f"under {TARGET_MS}" if work is sliced else None  # No card takes the other path.
        report(label, figure, target, met=median < TARGET_MS)
    return await sliced()


async def measure_delay(settings: Settings, priced: ContextBuilt, count: int) -> None:
    plain = built(a_signal("AMD", "BULLISH"), a_context())

    async def wait_ms(*contexts: ContextBuilt) -> dict[str, float]:
        """From storing the contexts to each ticker's card."""
        ids = {f"sig_{time.time_ns()}_{each.signal.ticker}": each for each in contexts}
        began, waits = time.perf_counter(), {}
        await bus.append(*(replace(c, signal=replace(c.signal, id=i)) for i, c in ids.items()))
        async with asyncio.timeout(30):
            while len(waits) < len(ids):
                for trail in (await bus.trails(list(ids), 1)).values():
                    if isinstance(made := trail.events[-1], RecommendationMade):
                        waits.setdefault(made.signal.ticker, (time.perf_counter() - began) * 1000)
                await asyncio.sleep(0.001)
        return waits

    async with (
        EmbeddedServer(settings.data_dir) as server,
        Bus(server.url, clock=ManualClock(NOW)) as bus,
        in_background(committee.run(bus, settings)),
    ):
        await wait_ms(plain)
        alone = [(await wait_ms(plain))["AMD"] for _ in range(count)]
        both = [await wait_ms(priced, plain) for _ in range(count)]
    behind, own = (statistics.median(each[ticker] for each in both) for ticker in ("AMD", "SPY"))
    first = sum(each["AMD"] < each["SPY"] for each in both)
    figure = (
        f"{behind:.0f} ms, against {statistics.median(alone):.0f} ms alone and {own:.0f} ms for "
        f"the priced card, which it overtook {first} times in {count}"
    )
    report("Another card", figure)


async def main(*, choices: int = 20) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        (Path(folder) / "rules.toml").write_text("[risk]\naccount_size = 100000\n")
        settings = settings_from(environment(folder))
        contexts = [await measure_choice(settings, name, choices) for name in TRADES]
        await measure_delay(settings, contexts[-1], choices)
