"""Each worker's memory after real work, the CPU that `up` takes when idle, and `--help`.

The workers are separate processes. Discord, the model and Yahoo are fakes on loopback. Without
Yahoo, the demo's bars come from a folder. Of 500 alerts, 20 are carded, charted and decided.
The assistant, replay, research and earnings workers get no work, so their figures are for idling.
"""

import asyncio
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import timedelta
from itertools import product
from pathlib import Path

from ops.bench.measuring import (
    RUNS,
    SECRET,
    cpu_seconds,
    environment,
    info_field,
    peak_megabytes,
    report,
)
from services.cli.demo.market import DemoMarket
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.config.workers import WORKERS
from shared.core.clock import wall_clock
from shared.trading.hours import last_close, new_york_date, session
from tests.committee.scripts import says
from tests.fakes.discord import FakeDiscord
from tests.fakes.models import Reply, fake_models
from tests.fakes.yahoo import FakeYahoo, serving
from tests.processes import COMMITTEE, Running, log_lines, post
from tests.support import eventually, free_port

ALERTS, CARDS = 500, 20
# Each variant of the base set-up, and the workers whose memory it changes.
MODELS = {"anthropic": ("committee",), "openai": ("committee",)}
VARIANTS = MODELS | {"Yahoo": ("context", "monitor", "discord-publisher")}
TARGET_MB = {"ingestor": 70, "gatekeeper": 70, "approvals": 70}
TARGET_MB |= {"discord-publisher": 150, "context": 150, "committee": 150}
TARGET_IDLE = 0.01
TARGET_HELP_SECONDS = 0.5


async def set_up(folder: Path, discord: FakeDiscord) -> dict[str, str]:
    """Write the demo's bars, moved up to today. Returns the settings."""
    (folder / "bars").mkdir()
    now = wall_clock()
    for name in ("SPY", "VIX", *(f"T{n}" for n in range(CARDS))):
        bars = await DemoMarket().daily_bars(name if name[0] != "T" else "ACME", "stock", now)
        lines, closes = [], last_close(now)
        for bar in reversed(bars):
            day = new_york_date(closes)
            lines.append(f"{day},{bar.open},{bar.high},{bar.low},{bar.close}\n")
            closes = last_close(session(day).opens)
        text = "Date,Open,High,Low,Close\n" + "".join(reversed(lines))
        (folder / "bars" / f"{name}.csv").write_text(text)
    market = {"COMMITTEE_MARKET_DATA": str(folder / "bars")}
    return environment(folder) | discord.env | market | {"COMMITTEE_LISTEN": str(free_port())}


async def work(env: dict[str, str], discord: FakeDiscord) -> None:
    url = f"http://127.0.0.1:{env['COMMITTEE_LISTEN']}/api/signals/webhook?secret={SECRET}"
    await discord.connected()
    for n in range(ALERTS):
        alert = {"ticker": f"T{n}", "direction": "LONG", "strategy": "CTA Scanner", "price": 142.5}
        await post(url, alert | {"score": 85 if n < CARDS else 45})
    await eventually(lambda: len(discord.cards()) == CARDS, 120)
    await eventually(lambda: all(map(discord.images, discord.cards())), 120)
    for n, card in enumerate(discord.cards()):
        await discord.click(card, "take" if n % 2 else "pass")
    await eventually(lambda: len(log_lines(env["COMMITTEE_DATA_DIR"], "decision")) == CARDS)


def add_listings(yahoo: FakeYahoo) -> None:
    yahoo.add("SPY", days=460, kind="ETF", price=580)
    yahoo.add("^VIX", kind="INDEX", price=15)
    expiry = yahoo.clock().date() + timedelta(days=35)
    for n in range(CARDS):
        yahoo.add(f"T{n}", days=460, price=142.5, sector="Technology")
        for right, strike in product(("call", "put"), range(120, 170, 5)):
            yahoo.add_option(f"T{n}", expiry, right, strike)


async def peaks(folder: Path, variant: str) -> dict[str, float]:
    script, model = says(), f"{variant}:bench" if variant in MODELS else ""
    async with fake_models(lambda asked: Reply(script(asked))) as llm, FakeDiscord() as discord:
        env = await set_up(folder, discord) | llm.env | {"COMMITTEE_LLM": model}
        with ExitStack() as stack:
            yahoo = stack.enter_context(serving(FakeYahoo(wall_clock)))
            if variant == "Yahoo":
                add_listings(yahoo)
                env |= yahoo.env | {"COMMITTEE_MARKET_DATA": "yahoo"}
            workers = {name: stack.enter_context(Running("run", name, **env)) for name in WORKERS}
            await workers["ingestor"].says("listening")
            await work(env, discord)
            assert bool(llm.requests) == bool(model)
            assert bool(yahoo.requests) == (variant == "Yahoo")
            return {name: peak_megabytes(each.process.pid) for name, each in workers.items()}


async def memory(runs: int, variants: list[str]) -> None:
    found = defaultdict(list)
    for variant in ("", *variants) * runs:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            for name, peak in (await peaks(Path(folder), variant)).items():
                if not variant or name in VARIANTS[variant]:
                    found[name, variant].append(peak)
    medians = {key: statistics.median(values) for key, values in found.items()}
    for (name, variant), peak in medians.items():
        measure, figure, limit = f"Memory of {name}", f"{peak:.0f} MB", TARGET_MB.get(name)
        if variant:
            measure += f" with {variant}"
            figure += f", which adds {peak - medians[name, '']:.0f} MB"
        report(measure, figure, limit and f"under {limit}", met=peak < (limit or 0))


async def idle_usage(folder: Path, seconds: int) -> tuple[float, float, float]:
    """The share of a core that `up` and its server each use, and the megabytes of `up`."""
    async with FakeDiscord() as discord:
        env = await set_up(folder, discord)
        with Running("up", **env) as up:
            await up.says("Committee is up")
            await work(env, discord)
            async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
                pids = up.process.pid, await info_field(bus, "process_id")
            await asyncio.sleep(5)  # For the last edits.
            before = [cpu_seconds(pid) for pid in pids]
            await asyncio.sleep(seconds)
            own, servers = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
            return own / seconds, servers / seconds, peak_megabytes(up.process.pid)


async def idle_cpu(runs: int, seconds: int) -> None:
    found = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            found.append(await idle_usage(Path(folder), seconds))
    own, servers, peak = sorted(found, key=lambda shares: sum(shares[:2]))[runs // 2]
    figure = f"{own + servers:.2%} of a core, of which the server takes {servers:.2%}"
    report("Idle CPU of `up`", figure, f"under {TARGET_IDLE:.0%}", met=own + servers < TARGET_IDLE)
    report("Memory of `up`", f"{peak:.0f} MB")


def help_time() -> None:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run([COMMITTEE, "--help"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    seconds = statistics.median(once() for _ in range(RUNS))
    target = f"under {TARGET_HELP_SECONDS}"
    report("`committee --help`", f"{seconds:.2f} s", target, met=seconds < TARGET_HELP_SECONDS)


async def main(*, runs: int = RUNS, idle: int = 60, variants: str = ",".join(VARIANTS)) -> None:
    names = variants.split(",") if variants else []
    if not set(names) <= VARIANTS.keys():
        raise SystemExit(f"--variants must be some of {','.join(VARIANTS)}")
    help_time()
    await memory(runs, names)
    await idle_cpu(runs, idle)
