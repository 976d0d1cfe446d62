"""Start-up time and Redis's memory, with a history and with ten times as much.

Each day has 100 signals, of which ten are carded and decided, and all are graded. The real archiver
takes all but 35 days, and `up` runs once to write its logs and its store. Then `up` is timed from
its start, with its server stopped, to a new alert's card in a loopback Discord and to Today with
its open cards.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import aiohttp

from ops.bench.desk import events_for, scorecard_command_ms, wait_until_loaded
from ops.bench.measuring import RUNS, SECRET, environment, info_field, report
from shared.bus import Bus
from shared.bus.archiver.run import archive
from shared.bus.history import end_cursor
from shared.bus.server.embedded import EmbeddedServer
from shared.core.clock import wall_clock
from shared.views import retention
from tests.fakes.discord import FakeDiscord
from tests.processes import Running, post
from tests.support import eventually, free_port

SIGNALS_A_DAY = 100
TARGET_GROWTH = 0.2


class StartTimes(NamedTuple):
    card: float
    today: float
    history: float  # Until History is complete.


async def groups_of_up() -> list[tuple[str, str]]:
    """Each stream with each group that reads it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        async with EmbeddedServer(Path(folder)) as server, Bus(server.url) as bus:
            await start(Path(folder), "ANY")
            return [
                (stream, flat[1].decode())
                for stream in bus.event_registry.streams
                for flat in await bus.connection.call(
                    "XINFO", "GROUPS", bus.connection.prefix + stream
                )
            ]


async def fill(folder: Path, signals: int) -> None:
    """Store a history, and mark it as processed by every group of `up`."""
    async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
        call, prefix, now = bus.connection.call, bus.connection.prefix, wall_clock()
        await call("CONFIG", "SET", "appendonly", "no")
        for first in range(0, signals, 100):
            events = []
            for n in range(first, first + 100):
                at = now - timedelta(days=(signals - n) / SIGNALS_A_DAY)
                events += events_for(n, at, is_open=n == signals - 10)
            await bus.append(*events)
        ends = await end_cursor(bus)
        for stream, group in await groups_of_up():
            await call("XGROUP", "CREATE", prefix + stream, group, "$", "MKSTREAM")
            await call("SET", f"{prefix}floor:{stream}:{group}", ends[stream].entry_id)
        await save(bus)


async def archive_old_days(folder: Path) -> None:
    async with EmbeddedServer(folder) as server, Bus(server.url, archive=folder / "archive") as bus:
        await bus.connection.call("CONFIG", "SET", "appendonly", "no")
        assert not (await archive(bus, retention, bus.clock() - timedelta(days=35))).held_by
        await save(bus)


async def save(bus: Bus) -> None:
    await bus.connection.call("CONFIG", "SET", "appendonly", "yes")
    while await info_field(bus, "aof_rewrite_in_progress"):
        await asyncio.sleep(0.1)


async def megabytes(folder: Path) -> float:
    async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
        return await info_field(bus, "used_memory") / 1e6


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


def is_logged(folder: Path, ticker: str) -> bool:
    log = folder / "committee_log.jsonl"
    return log.exists() and f'"ticker":"{ticker}"' in log.read_text()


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
    commands = [await scorecard_command_ms(environment(folder)) for folder in folders.values()]
    report(
        "`committee scorecard`, with its server stopped",
        "{:.0f} ms, and {:.0f} ms".format(*commands),
    )


async def main(*, signals: int = 10_000) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        folders = {size: Path(scratch) / str(size) for size in (signals, 10 * signals)}
        for size, folder in folders.items():
            await fill(folder, size)
            await archive_old_days(folder)
            await start(folder, "LOGS")
        await measure(folders)
