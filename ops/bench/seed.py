"""Desks with a made-up history, for the benchmarks.

Each day has 100 signals, from twelve strategies with six holds, on 997 tickers and both sides. One
in ten is carded by the real committee and decided, and all are graded. The fills are a tastytrade
export of options that are opened and closed.
"""

import asyncio
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import get_args

from ops.bench.measuring import environment, info_field
from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from shared.bus import Bus
from shared.bus.archiver.run import archive
from shared.bus.history import end_cursor
from shared.bus.server.embedded import EmbeddedServer
from shared.config.rules import Rules
from shared.core.clock import wall_clock
from shared.events.base import Event
from shared.events.options import Kind
from shared.events.outcomes import Basis
from shared.events.regime import Bias, Defcon
from shared.events.verdicts import SignalRejected
from shared.views import retention
from shared.views.scorecard_sections import GATES
from tests.approvals.cards import click, settled, shown
from tests.builders import a_regime, a_signal, admitted, built, received
from tests.portfolio.exports import export
from tests.processes import COMMITTEE, Running, committee, committee_json
from tests.shared.graded import baseline, graded, with_option
from tests.support import eventually

STRATEGIES = [
    *({"alert_type": kind} for kind in ("cta_scanner", "sniper", "exhaustion", "ict")),
    *(
        {"alert_type": "custom", "strategy": f"Strategy {n}", "hold": hold}
        for n, hold in enumerate(("50m", "10h", "3d", "3d", "10d", "10d", "6w", "10w"))
    ),
]
SIGNALS_A_DAY = 100
TICKERS = ("AAPL", "AMD", "AMZN", "INTC", "KO", "META", "MSFT", "NVDA", "QQQ", "SPY")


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


def random_rows(count: int) -> Iterator[str]:
    rng, now = random.Random(count), wall_clock() - timedelta(days=2)
    for n in range(count // 2):
        opened = now - timedelta(days=n // 20, seconds=rng.randrange(3600))
        expiry, strike = opened + timedelta(days=30), rng.randrange(50, 500) * 1000
        symbol = f"{rng.choice(TICKERS):6}{expiry:%y%m%d}{rng.choice('CP')}{strike:08}"
        size, closed = rng.randint(1, 9), opened + timedelta(hours=rng.choice((2, 26)))
        for at, action, sign in (closed, "SELL_TO_CLOSE", 1), (opened, "BUY_TO_OPEN", -1):
            value = sign * size * rng.randrange(5, 2000)
            yield (
                f"{at:%Y-%m-%dT%H:%M:%S%z},Trade,,{action},{symbol},Equity Option,,"
                f'"{value:,.2f}",{size},,-1.00,-0.13,100,,,,,,{400_000_001 + 2 * n + (sign > 0)},'
                f'"{value - 1.13:,.2f}",USD'
            )


async def groups_of_up() -> list[tuple[str, str]]:
    """Each stream with each group that reads it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        async with EmbeddedServer(Path(folder)) as server, Bus(server.url) as bus:
            await run_up_once(Path(folder))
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


async def run_up_once(folder: Path) -> None:
    """Until it has written its logs and its store, and carded a new alert."""
    env = environment(folder)
    async with EmbeddedServer(folder):
        with Running("up", **env) as up:
            alert = '{"ticker": "LOGS", "direction": "LONG", "price": 100, "stop": 97}'
            await asyncio.to_thread(committee, "send", "-", stdin=alert, **env)
            await eventually(lambda: is_logged(folder, "LOGS"), 600)
            await up.stop()


def is_logged(folder: Path, ticker: str) -> bool:
    log = folder / "committee_log.jsonl"
    return log.exists() and f'"ticker":"{ticker}"' in log.read_text()


async def seed(folder: Path, signals: int, fills: int = 0) -> None:
    """The real archiver takes all but 35 days."""
    if signals:
        await fill(folder, signals)
        await archive_old_days(folder)
    if fills:
        (file := folder / "history.csv").write_text(export("tastytrade", *random_rows(fills)))
        assert committee_json("import", file, **environment(folder))["added"] == fills
    await run_up_once(folder)
    catch_up(folder)


def catch_up(folder: Path) -> None:
    """Rebuild the store if the code has changed, and start the next briefing from here."""
    for command in "scorecard", "brief":
        env = os.environ | environment(folder)
        subprocess.run([COMMITTEE, command], env=env, stdout=subprocess.DEVNULL, check=True)
