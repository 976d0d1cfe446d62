"""From sending a webhook to Discord's receiving the card, under a real `committee up`.

Three desks alternate: one with `--history` past alerts, one with ten times as many, all in Redis,
and one whose tickers have option chains, from which each card must choose a structure. Each has
the rules committee, its embedded server, a folder of bars, a positions file and a Discord on
loopback. A day's 20 alerts come one at a time, 20 ms apart, and then the desk finishes its work
and the day's trail is deleted, as if at midnight. On one more day 11 alerts find the desk idle,
with cold CPU caches. The desk with options draws both pictures of each card, so it gets one day a
round. The others skip the chart: its group's floor is put past every entry.
"""

import asyncio
import json
import os
import random
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import aiohttp
from aiohttp import web
from msgspec.structs import replace

from ops.bench.measuring import RUNS, SECRET, environment, report
from services.cli.demo.chain import listed_expiries, made_up_series
from services.replay.simulation import Simulation
from shared.bus import Bus
from shared.bus.history import last_seq
from shared.bus.recovery.watermark_file import WatermarkFile
from shared.bus.server.embedded import EmbeddedServer
from shared.config.settings import settings_from
from shared.core.clock import ManualClock, wall_clock
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import day_trail
from shared.market.folder.market import FolderMarket
from tests.fakes.discord import FakeDiscord
from tests.options.binomial import chain_csv
from tests.processes import Running
from tests.replay.past import Past, made_up_past, sessions, walk
from tests.support import drained, free_port, stored

TARGET_P50_MS, TARGET_P99_MS, TARGET_GROWTH = 25, 50, 0.2
CARDS_A_DAY, PAST_ALERTS_A_DAY = 20, 40
IDLE_CARDS = 11
PAUSE_SECONDS, IDLE_SECONDS = 0.02, 0.2  # After each card.
RULES = f"[gates]\ndaily_cap = {CARDS_A_DAY + 1}\n[archive]\nafter_days = 3650\n"
POSITIONS = """\
## Open Positions

| Ticker | Direction | Type | Qty | Entry |
|---|---|---|---|---|
| ZAA | LONG | Stock | 50 | 120.50 |
| ZAB | SHORT | Stock | 20 | 310.00 |
| ZAC | LONG | Stock | 100 | 48.25 |
| SPY | LONG | Stock | 10 | 380.00 |
"""


class TimingDiscord(FakeDiscord):
    def __init__(self) -> None:
        super().__init__()
        self.arrivals: asyncio.Queue[tuple[float, str]] = asyncio.Queue()

    async def _create(self, request: web.Request) -> web.Response:
        self.arrivals.put_nowait((time.perf_counter(), await request.text()))
        return await super()._create(request)


@dataclass
class Desk:
    bus: Bus
    discord: TimingDiscord
    http: aiohttp.ClientSession
    url: str
    prices: dict[str, float]
    events_before: int
    data_dir: Path

    async def day_of_cards(self, *, idle: bool = False) -> list[float]:
        await self.start_day()
        times = []
        for ticker in [*self.prices][: IDLE_CARDS if idle else None]:
            times.append(await self.card_ms(ticker))
            if idle:
                await drained(self.bus)
                await asyncio.sleep(IDLE_SECONDS)
        await drained(self.bus, seconds=120)  # Or its pictures would slow another desk's cards.
        return times

    async def start_day(self) -> None:
        prefix = self.bus.connection.prefix
        file = WatermarkFile(self.data_dir, prefix.removesuffix(":"))
        async with file.locked(create=False):  # Or the desk would restore the trail from its copy.
            await self.bus.connection.call("DEL", f"{prefix}trail:{day_trail(wall_clock().date())}")
            await file.save(replace(file.mark, id=str(time.time_ns()), tails={}))

    async def card_ms(self, ticker: str) -> float:
        name, price = f"tv-{time.time_ns()}", self.prices[ticker]
        alert = {"id": name, "ticker": ticker, "direction": "LONG", "score": 90, "price": price}
        alert |= {"exchange": "NASDAQ", "interval": "15", "timenow": wall_clock().isoformat()}
        began = time.perf_counter()
        async with asyncio.timeout(30), self.http.post(self.url, json=alert) as reply:
            reply.raise_for_status()
            arrived, message = await self.discord.arrivals.get()
            while f"Signal ID: {name}" not in message:  # A notice.
                arrived, message = await self.discord.arrivals.get()
        await asyncio.sleep(PAUSE_SECONDS)
        return (arrived - began) * 1000


async def simulate_past(alerts: int, url: str, folder: Path) -> None:
    """Run that many past alerts through the real workers."""
    past = made_up_past(max(1, alerts // PAST_ALERTS_A_DAY), PAST_ALERTS_A_DAY, CARDS_A_DAY)
    _, bars = past.save(folder)
    times = [datetime.fromisoformat(alert["timenow"]) for alert in past.alerts]
    clock = ManualClock(times[0])
    settings = settings_from(
        {"COMMITTEE_DATA_DIR": str(folder), "COMMITTEE_MARKET_DATA": str(bars)}
    )
    market = FolderMarket(bars, clock, backtest=True)
    async with Bus(url, clock=clock) as bus, Simulation(bus, clock, settings, market) as desk:
        await bus.connection.call("CONFIG", "SET", "appendfsync", "no")
        for at, alert in zip(times, past.alerts, strict=True):
            await desk.advance_to(at)
            await desk.submit(json.dumps(alert).encode())
        await desk.advance_to(times[-1] + timedelta(days=30))
        await bus.connection.call("CONFIG", "SET", "appendfsync", "always")


def save_bars(folder: Path) -> dict[str, float]:
    """A year of bars up to the last close, in a calm market. Returns each ticker's price."""
    now, rng = wall_clock(), random.Random(8)
    year = [hours for hours in sessions(300, now.date() - timedelta(days=365)) if hours[1] <= now]
    bars = {f"ZA{chr(65 + n)}": walk(rng, year, 100, 0.015) for n in range(CARDS_A_DAY)}
    calm = {"SPY": walk(rng, year, 380, 0.001), "VIX": walk(rng, year, 13, 0.001)}
    Past(bars | calm, alerts=[]).save(folder)
    return {ticker: each[-1].close for ticker, each in bars.items()}


def save_chains(folder: Path, prices: dict[str, float]) -> None:
    """Seven weekly expiries for each ticker, quoted now."""
    now = wall_clock()
    expiries = [*listed_expiries(now, daily=False)][:7]
    for ticker, price in prices.items():
        contracts = [c for day in expiries for c in made_up_series(day, price, 1, 0.3, 0, now)]
        (folder / f"{ticker}.options.csv").write_text(chain_csv(ticker, (now, contracts)))


async def check_structures(desk: Desk) -> None:
    cards = (await stored(desk.bus, RecommendationMade))[-CARDS_A_DAY:]
    if lacking := [card.options for card in cards if not (card.options and card.options.structure)]:
        raise SystemExit(f"{len(lacking)} cards have no option structure: {lacking[0]}")


@asynccontextmanager
async def open_desk(history: int, *, chains: bool = False) -> AsyncIterator[Desk]:
    async with AsyncExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = await stack.enter_async_context(EmbeddedServer(data))
        await simulate_past(history, server.url, data / "past")
        bus = await stack.enter_async_context(Bus(server.url))
        if not chains:
            floor = bus.connection.prefix + "floor:recommendations:charts"
            await bus.connection.call("SET", floor, f"{2**52}-0")
        events = await last_seq(bus)
        prices, port = save_bars(data), free_port()
        if chains:
            save_chains(data / "bars", prices)
        (data / "rules.toml").write_text(RULES)
        (data / "SESSION-STATE.md").write_text(POSITIONS)
        discord = await stack.enter_async_context(TimingDiscord())
        env = environment(data) | discord.env
        env |= {"COMMITTEE_MARKET_DATA": str(data / "bars"), "COMMITTEE_LISTEN": str(port)}
        up = stack.enter_context(Running("up", **env))
        stack.push_async_callback(up.stop)  # While our Discord can still answer it.
        await up.says("Committee is up")
        await discord.connected()
        await drained(bus, seconds=120)
        http = await stack.enter_async_context(aiohttp.ClientSession())
        url = f"http://127.0.0.1:{port}/api/signals/webhook?secret={SECRET}"
        desk = Desk(bus, discord, http, url, prices, events, data)
        await desk.day_of_cards()  # So that every file has been read once.
        yield desk


def fsync_ms() -> float:
    """The median cost of appending a kilobyte to a file, and waiting for the disk."""
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(200):
            began = time.perf_counter()
            file.write(b"x" * 1024)
            os.fsync(file.fileno())
            times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


async def run_rounds(desks: list[Desk], cards: int) -> list[list[list[float]]]:
    """Each desk's rounds. They alternate daily, so that background load affects both."""
    found: list[list[list[float]]] = [[[] for _ in range(RUNS)] for _ in desks]
    for number in range(RUNS):
        for _ in range(0, cards, CARDS_A_DAY):
            for desk, rounds in zip(desks, found, strict=True):
                rounds[number] += await desk.day_of_cards()
    return found


def percentile(rank: int, rounds: list[list[float]]) -> float:
    each = (statistics.quantiles(times, n=100, method="inclusive")[rank - 1] for times in rounds)
    return statistics.median(each)


async def main(*, history: int = 240, cards: int = 100) -> None:
    async with (
        open_desk(history) as small,
        open_desk(history * 10) as large,
        open_desk(history, chains=True) as priced,
    ):
        found = await run_rounds([small, large], cards)
        [with_options] = await run_rounds([priced], CARDS_A_DAY)
        idle = [statistics.median(await each.day_of_cards(idle=True)) for each in (small, priced)]
        await check_structures(priced)
    print(f"{cards} cards a round, median of {RUNS}; an fsync here takes {fsync_ms():.2f} ms")
    p50, p99 = ([percentile(rank, rounds) for rounds in found] for rank in (50, 99))
    for desk, median, slow in zip((small, large), p50, p99, strict=True):
        print(f"  after {desk.events_before:>7,} events: p50 {median:.1f} ms, p99 {slow:.1f} ms")
    print(f"  to an idle desk: p50 {idle[0]:.1f} ms, and {idle[1]:.1f} ms with options")
    for name, ms, target in (
        ("p50", p50[0], TARGET_P50_MS),
        ("p99", p99[0], TARGET_P99_MS),
        ("with options, p50", percentile(50, with_options), TARGET_P50_MS),
    ):
        report(
            f"Webhook to Discord, {name}",
            f"{ms:.1f} ms",
            f"under {target}",
            met=ms < target,
        )
    for name, (before, after) in ("p50", p50), ("p99", p99):
        growth = after / before - 1
        measure, target = f"Ten times the history, {name}", f"within {TARGET_GROWTH:.0%}"
        report(measure, f"{growth:+.0%}", target, met=growth <= TARGET_GROWTH)
