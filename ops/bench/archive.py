"""Start-up time and Redis's memory, with a history and with ten times as much.

On desks from `seed`, `up` is timed from its start, with its server stopped, to a new alert's card
in a loopback Discord and to Today with its open cards.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import aiohttp

from ops.bench.measuring import RUNS, SECRET, environment, info_field, report
from ops.bench.seed import is_logged, seed
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from tests.fakes.discord import FakeDiscord
from tests.processes import Running, post
from tests.support import eventually, free_port

TARGET_GROWTH = 0.2


class StartTimes(NamedTuple):
    card: float
    today: float
    history: float  # Until History is complete.


async def megabytes(folder: Path) -> float:
    async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
        return await info_field(bus, "used_memory") / 1e6


async def wait_until_loaded(session: aiohttp.ClientSession) -> None:
    while True:
        with suppress(aiohttp.ClientConnectionError):
            if 'id="loading"' not in await (await session.get("/history")).text():
                return
        await asyncio.sleep(0.05)


async def start(folder: Path, ticker: str, open_card: str = "") -> StartTimes:
    webhook, desk = (f"127.0.0.1:{free_port()}" for _ in range(2))
    bearer = {"Authorization": f"Bearer {SECRET}"}

    async def until_card() -> float:
        alert = {"ticker": ticker, "direction": "LONG", "price": 100, "stop": 97}
        while True:
            with suppress(aiohttp.ClientConnectionError):
                await post(f"http://{webhook}/api/signals/webhook?secret={SECRET}", alert)
                break
            await asyncio.sleep(0.01)
        await eventually(discord.cards, 60)
        return time.perf_counter() - began

    async def until_today() -> float:
        while True:
            with suppress(aiohttp.ClientConnectionError):
                if open_card in await (await web.get("/", raise_for_status=True)).text():
                    return time.perf_counter() - began
            await asyncio.sleep(0.05)

    async with (
        asyncio.timeout(300),
        FakeDiscord() as discord,
        aiohttp.ClientSession(f"http://{desk}", headers=bearer) as web,
    ):
        env = environment(folder) | discord.env
        env |= {"COMMITTEE_LISTEN": webhook, "COMMITTEE_DESK_LISTEN": desk}
        began = time.perf_counter()
        with Running("up", **env) as up:
            card, today = await asyncio.gather(until_card(), until_today())
            await wait_until_loaded(web)
            loaded = time.perf_counter() - began
            await eventually(lambda: is_logged(folder, ticker), 120)
            await up.stop()
    return StartTimes(card, today, loaded)


def compare(measure: str, unit: str, small: float, large: float) -> None:
    growth = large / small - 1
    figure = f"{small:.2f} {unit}, and {large:.2f} {unit} at ten times the history: {growth:+.0%}"
    report(measure, figure, f"within {TARGET_GROWTH:.0%}", met=growth <= TARGET_GROWTH)


async def measure(folders: dict[int, Path]) -> None:
    compare("Redis memory", "MB", *[await megabytes(folder) for folder in folders.values()])
    starts: dict[int, list[StartTimes]] = {size: [] for size in folders}
    for run in range(RUNS):  # Alternately, so that a busy minute affects both.
        for size, folder in folders.items():
            starts[size].append(await start(folder, f"NEW{run}", f"/sig_{size - 10}/decision"))
    small, large = (
        StartTimes(*map(statistics.median, zip(*runs, strict=True))) for runs in starts.values()
    )
    compare("From `up` to the first card", "s", small.card, large.card)
    compare("From `up` to Today's open cards", "s", small.today, large.today)
    report("From `up` to all of History", f"{small.history:.1f} s, and {large.history:.1f} s")


async def main(*, signals: int = 10_000) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        folders = {size: Path(scratch) / str(size) for size in (signals, 10 * signals)}
        for size, folder in folders.items():
            await seed(folder, size)
        await measure(folders)
