"""Memory and idle CPU of compose.yaml's commands and health checks, run as processes with Redis.

Discord and Yahoo are fakes on loopback. A new desk is measured first. In the second run Yahoo is
on, and of 500 alerts 20 are carded, charted and decided. Shares and options are then bought, a
briefing is written, and the pages, a chart and the marked book are opened. Docker and Caddy are not
counted.
"""

import asyncio
import json
import resource
import shlex
import tempfile
import time
from contextlib import ExitStack
from datetime import timedelta
from itertools import product
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import aiohttp
import yaml

from ops.bench.measuring import SECRET, cpu_seconds, environment, info_field, report
from shared.api.jobs import is_finished, request_job
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.core.clock import wall_clock
from tests.fakes.discord import FakeDiscord
from tests.fakes.yahoo import FakeYahoo, serving
from tests.processes import ROOT, Running, committee, log_lines, post
from tests.support import eventually, free_port

ALERTS, CARDS = 500, 20
TICKERS = [f"T{letter}" for letter in ascii_uppercase[:CARDS]]
EXPIRY = wall_clock().date() + timedelta(days=35)
TARGET_MIB, TARGET_MIB_IN_USE, TARGET_IDLE = 450, 650, 0.02
_SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
_WORKERS = {name: each for name, each in _SERVICES.items() if name not in ("redis", "caddy")}
_TUNING = ("MALLOC_ARENA_MAX", "MALLOC_MMAP_THRESHOLD_", "OPENBLAS_NUM_THREADS")


async def work(env: dict[str, str], discord: FakeDiscord) -> None:
    url = f"http://{env['COMMITTEE_LISTEN']}/api/signals/webhook?secret={SECRET}"
    await discord.connected()
    for n in range(ALERTS):
        ticker = TICKERS[n] if n < CARDS else f"T{n}"
        alert = {"ticker": ticker, "direction": "LONG", "strategy": "CTA Scanner", "price": 142.5}
        await post(url, alert | {"score": 85 if n < CARDS else 45})
    await eventually(lambda: len(discord.cards()) == CARDS, 120)
    await eventually(lambda: all(map(discord.images, discord.cards())), 120)
    for n, card in enumerate(discord.cards()):
        await discord.click(card, "take" if n % 2 else "pass")
    await eventually(lambda: len(log_lines(env["COMMITTEE_DATA_DIR"], "decision")) == CARDS)
    for held in "TB", f"TD{EXPIRY:%y%m%d}C00140000":
        bought = await asyncio.to_thread(committee, "buy", held, 1, "--price", 3, **env)
        assert bought.returncode == 0, bought.stderr
    async with Bus(env["REDIS_URL"]) as bus:
        job_id, _ = await request_job(bus, "briefing", {})
        await eventually(lambda: is_finished(bus, job_id), 60)
    await browse(env["COMMITTEE_DESK_LISTEN"], log_lines(env["COMMITTEE_DATA_DIR"], "decision")[0])


async def browse(address: str, decision: dict[str, Any]) -> None:
    jar, signal = aiohttp.CookieJar(unsafe=True), f"/signals/{decision['signal_id']}"
    bearer = {"Authorization": f"Bearer {SECRET}"}
    async with aiohttp.ClientSession(
        f"http://{address}", cookie_jar=jar, headers=bearer
    ) as browser:

        async def read(path: str) -> str:
            async with browser.get(path, raise_for_status=True) as reply:
                return await reply.text()

        async def has_bars() -> bool:
            return bool(json.loads(await read(f"{signal}/chart"))["bars"])

        for page in (f"/login?token={SECRET}", "/history", "/scorecard", "/trades", signal):
            await read(page)
        await eventually(has_bars, 60)
        book = json.loads(await read("/api/book"))
        assert book["theta"], book


def add_listings(yahoo: FakeYahoo) -> None:
    yahoo.add("SPY", days=460, kind="ETF", price=580)
    yahoo.add("^VIX", kind="INDEX", price=15)
    for ticker in TICKERS:
        yahoo.add(ticker, days=460, price=142.5, sector="Technology")
        for right, strike in product(("call", "put"), range(120, 170, 5)):
            yahoo.add_option(ticker, EXPIRY, right, strike)


def pss_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]) / 1024


def client_beside(server_pid: int) -> Path:
    return Path(f"/proc/{server_pid}/exe").resolve().with_name("valkey-cli")


def in_folder(text: str, folder: Path, name: str) -> str:
    """Each container has a /tmp of its own."""
    return text.replace("/tmp/", f"{folder}/{name}-")


async def run_check(command: str) -> tuple[bool, float]:
    """Whether a health check passed, and the CPU seconds that it took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    status = await (await asyncio.create_subprocess_shell(command)).wait()
    return status == 0, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


async def idle_shares(
    pids: dict[str, int], checks: dict[str, str], seconds: int
) -> dict[str, float]:
    """The share of a core that each process takes, and the health checks at their intervals."""
    before, began = {name: cpu_seconds(pid) for name, pid in pids.items()}, time.monotonic()
    await asyncio.sleep(seconds)
    took = time.monotonic() - began
    shares = {name: (cpu_seconds(pid) - before[name]) / took for name, pid in pids.items()}
    shares["health checks"] = 0
    for name, command in checks.items():
        passed, cost = await run_check(command)
        assert passed, f"{name} is unhealthy"
        interval = int(_SERVICES[name]["healthcheck"]["interval"].removesuffix("s"))
        shares["health checks"] += cost / interval
    return shares


def start(name: str, service: dict[str, Any], folder: Path, env: dict[str, str]) -> Running:
    tuning = {key: service["environment"][key] for key in _TUNING}
    return Running(*shlex.split(in_folder(service["command"], folder, name))[1:], **env | tuning)


async def measure(folder: Path, seconds: int, *, in_use: bool) -> None:
    async with EmbeddedServer(folder / "redis") as server, FakeDiscord() as discord:
        async with Bus(server.url) as bus:
            pids = {"redis": await info_field(bus, "process_id")}
        env = environment(folder / "data") | discord.env | {"REDIS_URL": server.url}
        env |= {f"COMMITTEE_{key}": f"127.0.0.1:{free_port()}" for key in ("LISTEN", "DESK_LISTEN")}
        client = client_beside(pids["redis"])
        ping = _SERVICES["redis"]["healthcheck"]["test"][1]
        checks = {"redis": ping.replace("redis-cli", f"{client} -s {server.socket}")}
        with ExitStack() as stack:
            if in_use:
                add_listings(yahoo := stack.enter_context(serving(FakeYahoo(wall_clock))))
                env |= yahoo.env | {"COMMITTEE_MARKET_DATA": "yahoo"}
            for name, service in _WORKERS.items():
                pids[name] = stack.enter_context(start(name, service, folder, env)).process.pid
                checks[name] = in_folder(service["healthcheck"]["test"][1], folder, name)
            await eventually(lambda: len([*folder.glob("*-healthy")]) == len(_WORKERS), 120)
            if in_use:
                await work(env, discord)
            await asyncio.sleep(5)  # For the last imports and edits.
            shares = await idle_shares(pids, checks, seconds)
            memory = {name: pss_mib(pid) for name, pid in pids.items()}
    case, limit = (
        ("with Yahoo and charts", TARGET_MIB_IN_USE) if in_use else ("of a new desk", TARGET_MIB)
    )
    total, idle = sum(memory.values()), sum(shares.values())
    report(f"Memory {case}", f"{total:.0f} MiB PSS", f"under {limit}", met=total < limit)
    print("  " + ", ".join(f"{name} {mib:.0f}" for name, mib in memory.items()))
    target = f"under {TARGET_IDLE:.0%}"
    report(f"Idle CPU {case}", f"{idle:.2%} of a core", target, met=idle < TARGET_IDLE)
    print("  " + ", ".join(f"{name} {share:.2%}" for name, share in shares.items()))


async def main(*, idle: int = 20) -> None:
    for in_use in (False, True):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            # Open trades are polled once a minute, which a shorter time would miss or overstate.
            await measure(Path(folder), 60 if in_use else idle, in_use=in_use)
