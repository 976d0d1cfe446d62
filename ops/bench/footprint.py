"""Each worker's memory after real work, the CPU that `up` takes when idle, and `--help`.

The workers are processes of their own. Discord and the model are servers on loopback, and the bars
are the demo's, from a folder. Of 500 alerts, 20 are carded, charted and then decided in Discord.
The assistant, replay, research and earnings workers get no work, so theirs is memory at rest.
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from ops.bench.measuring import (
    RUNS,
    SECRET,
    cpu_seconds,
    environment,
    peak_megabytes,
    report,
    server_figure,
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
from tests.processes import COMMITTEE, Running, log_lines, post
from tests.support import eventually, free_port

ALERTS, CARDS = 500, 20
# What a run adds to the usual set-up, and the one worker that this changes.
EXTRAS = {"anthropic": "committee", "openai": "committee", "yfinance": "context"}
# No benchmark asks Yahoo, so its library is only loaded. Using it takes more.
WITH_YFINANCE = "import yfinance; from services.cli.main import main; main()"
TARGET_MB = {"ingestor": 70, "gatekeeper": 70, "approvals": 70}
TARGET_MB |= {"discord-publisher": 150, "context": 150, "committee": 150}
IDLE_SECONDS, TARGET_IDLE = 60, 0.01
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


def run(name: str, extra: str, env: dict[str, str]) -> Running:
    if extra == "yfinance" and name == EXTRAS[extra]:
        return Running("-c", WITH_YFINANCE, "run", name, program=sys.executable, **env)
    return Running("run", name, **env)


async def peaks(folder: Path, extra: str) -> dict[str, float]:
    script, model = says(), f"{extra}:bench" if EXTRAS.get(extra) == "committee" else ""
    async with fake_models(lambda asked: Reply(script(asked))) as llm, FakeDiscord() as discord:
        env = await set_up(folder, discord) | llm.env | {"COMMITTEE_LLM": model}
        with ExitStack() as running:
            workers = {name: running.enter_context(run(name, extra, env)) for name in WORKERS}
            await workers["ingestor"].says("listening")
            await work(env, discord)
            assert bool(llm.requests) == bool(model)
            return {name: peak_megabytes(each.process.pid) for name, each in workers.items()}


async def memory() -> None:
    found = defaultdict(list)
    for extra in ("", *EXTRAS) * RUNS:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            for name, peak in (await peaks(Path(folder), extra)).items():
                if not extra or name == EXTRAS[extra]:
                    found[name, extra].append(peak)
    for (name, extra), figures in found.items():
        peak, limit = statistics.median(figures), TARGET_MB.get(name)
        measure = f"Memory of {name}" + (f" with {extra}" if extra else "")
        report(measure, f"{peak:.0f} MB", limit and f"under {limit}", met=peak < (limit or 0))


async def idle_shares(folder: Path) -> tuple[float, float, float]:
    """Of one core, for `up` and for its server; and the megabytes of `up`."""
    async with FakeDiscord() as discord:
        env = await set_up(folder, discord)
        with Running("up", **env) as up:
            await up.says("Committee is up")
            await work(env, discord)
            async with EmbeddedServer(folder) as server, Bus(server.url) as bus:
                pids = up.process.pid, await server_figure(bus, "process_id")
            await asyncio.sleep(5)  # For the last edits.
            before = [cpu_seconds(pid) for pid in pids]
            await asyncio.sleep(IDLE_SECONDS)
            own, servers = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
            return own / IDLE_SECONDS, servers / IDLE_SECONDS, peak_megabytes(up.process.pid)


async def idle() -> None:
    runs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            runs.append(await idle_shares(Path(folder)))
    own, servers, peak = sorted(runs, key=lambda shares: sum(shares[:2]))[RUNS // 2]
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


async def main() -> None:
    help_time()
    await memory()
    await idle()
