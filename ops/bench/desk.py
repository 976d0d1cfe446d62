"""How long the desk's pages take with a long history on record.

The signals come from twelve strategies with six holds, on 997 tickers and both sides, over a year.
The desk is a process of its own on the embedded server. One signal in ten is carded, by the real
committee, and most of those are decided; the latest twenty cards are still open. All but the
open cards are graded. The desk's first start builds the store; the second start is timed, and so
is `committee scorecard` with no worker running.
"""

import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import get_args

import aiohttp

from ops.bench.measuring import SECRET, environment, report
from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.config.rules import Rules
from shared.events.base import Event
from shared.events.options import Kind
from shared.events.outcomes import Basis
from shared.events.regime import Bias, Defcon
from shared.events.verdicts import SignalRejected
from shared.views.scorecard_sections import GATES
from tests.approvals.cards import click, settled, shown
from tests.builders import a_regime, a_signal, admitted, built, received
from tests.processes import COMMITTEE, Running
from tests.shared.graded import baseline, graded, with_option
from tests.support import free_port

STRATEGIES = [
    *({"alert_type": kind} for kind in ("cta_scanner", "sniper", "exhaustion", "ict")),
    *(
        {"alert_type": "custom", "strategy": f"Strategy {n}", "hold": hold}
        for n, hold in enumerate(("50m", "10h", "3d", "3d", "10d", "10d", "6w", "10w"))
    ),
]
MINUTES_APART = 5
OPEN_CARDS = 20
REQUESTS = 20
TARGET_MS = 200
TARGET_AFTER_START_MS = 1000


def events_for(n: int, at: datetime, *, is_open: bool) -> Iterator[Event]:
    rng = random.Random(n)  # More kinds of signal make a scorecard slower.
    strategy, gate = rng.choice(STRATEGIES), rng.choice(list(GATES))
    regime = a_regime(rng.choice(get_args(Bias)), rng.choice(get_args(Defcon)))
    side = rng.choice(("BULLISH", "BEARISH"))
    signal = a_signal(f"T{n % 997}", side, id=f"sig_{n}", fired_at=at, price=100.0, **strategy)
    r = rng.choice((-1, -1, 2, None))
    outcomes = [graded(signal, r, at=at), *([baseline(signal, rng.gauss(0, 0.4), at)] if r else [])]
    yield received(signal, at)
    if n % 10:
        reason = "Score 45 below threshold 60"
        yield SignalRejected(at=at, regime=regime, signal=signal, gate=gate, reason=reason)
        yield from outcomes
        return
    context = built(signal, at=at)
    card = [build_recommendation(prepare(context, Rules(), at)), shown(signal.id, at)]
    yield from (admitted(signal, at), context, *card)
    if not is_open:
        if r:
            basis, kind = rng.choice(get_args(Basis)), rng.choice(get_args(Kind))
            outcomes[0] = with_option(outcomes[0], round(rng.gauss(50 * r, 60), 2), basis, kind)
        request = click("PASS" if n % 20 else "TAKE", at, signal_id=signal.id)
        yield from (request, *settled(*card, request), *outcomes)


async def fill(bus: Bus, signals: int) -> None:
    now = bus.clock()
    for first in range(0, signals, 250):
        events = []
        for n in range(first, min(first + 250, signals)):
            left = signals - n
            is_open = left <= OPEN_CARDS * 10
            ago = timedelta(minutes=left if is_open else left * MINUTES_APART)
            events += events_for(n, now - ago, is_open=is_open)
        await bus.append(*events)


async def wait_until_loaded(session: aiohttp.ClientSession) -> None:
    while True:
        with suppress(aiohttp.ClientConnectionError):
            if 'id="loading"' not in await (await session.get("/history")).text():
                return
        await asyncio.sleep(0.05)


async def milliseconds(session: aiohttp.ClientSession, path: str) -> float:
    began = time.perf_counter()
    await (await session.get(path, raise_for_status=True)).read()
    return (time.perf_counter() - began) * 1000


async def scorecard_command_ms(env: dict[str, str]) -> float:
    began = time.perf_counter()
    command = await asyncio.create_subprocess_exec(
        COMMITTEE, "scorecard", env=env, stdout=asyncio.subprocess.DEVNULL
    )
    assert await command.wait() == 0
    return (time.perf_counter() - began) * 1000


async def main(*, signals: int = 100_000) -> None:
    paths = ["/", "/history", f"/history?page={signals // 50}", "/history?q=t99+below"]
    paths += ["/history?q=below+threshold+score+bearish&status=rejected", "/history?status=taken"]
    paths += ["/signals/sig_0", "/api/signals/sig_0", "/setup"]
    paths += ["/scorecard", "/scorecard?days=30", "/api/scorecard"]
    port, bearer = free_port(), {"Authorization": f"Bearer {SECRET}"}
    with tempfile.TemporaryDirectory() as folder:
        env = environment(folder) | {"COMMITTEE_DESK_LISTEN": str(port)}
        async with EmbeddedServer(Path(folder)) as server, Bus(server.url) as bus:
            await fill(bus, signals)
            async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers=bearer) as web:
                for start in ("with no store", "with its store"):
                    began = time.perf_counter()
                    with Running("run", "desk", **env):
                        await wait_until_loaded(web)
                        report(f"A start {start}", f"{time.perf_counter() - began:.1f} s")
                        timings = {
                            p: [await milliseconds(web, p) for _ in range(REQUESTS)] for p in paths
                        }
            command = statistics.median([await scorecard_command_ms(env) for _ in range(3)])

    for path, times in timings.items():
        print(
            f"  {path:<58} median {statistics.median(times):4.0f} ms, slowest {max(times):4.0f} ms"
        )
    for name, ms in {
        "The first History page": timings["/history"][0],
        "The first scorecard page": timings["/scorecard"][0],
        "`committee scorecard`": command,
    }.items():
        target = TARGET_AFTER_START_MS
        report(name, f"{ms:.0f} ms", f"under {target}", met=ms < target)
    slowest = max(map(max, timings.values()))
    report("The slowest of all", f"{slowest:.0f} ms", f"under {TARGET_MS}", met=slowest < TARGET_MS)
