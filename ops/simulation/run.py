"""One seed: two days of alerts and faults, hours with neither, and then the evidence."""

import asyncio
import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import msgspec

from ops.chaos.evidence import PostedCard, Sent, Stored
from ops.chaos.load import Alert, alerts_for
from ops.chaos.plan import FREE_MODEL, PAID_MODEL, USD_PER_MILLION_TOKENS, Plan
from ops.simulation.assistant import send_intents
from ops.simulation.checks import SimulatedEvidence, violations
from ops.simulation.clock import SimulatedLoop, SimulatedTime
from ops.simulation.faults import Faults
from ops.simulation.outside import Channel, Model, Prices
from ops.simulation.processes import Host, HostBus, Process
from ops.simulation.trader import Trader
from ops.simulation.workers import PROCESSES, build
from services.discord_publisher.bot.embed import content_for
from services.projector.worker import catch_up, project
from shared.bus import Worker
from shared.bus.server.embedded import EmbeddedServer
from shared.config.settings import Settings, settings_from
from shared.llm.budget import Budget
from shared.render.card import Card
from shared.store.journal import read_journal
from shared.store.read_models import ReadModels
from shared.store.tables import TABLES
from shared.trading.hours import NEW_YORK
from tests.assistant.answers import front_matter
from tests.support import stored

SECONDS = 30 * 3600  # From 09:00 in New York, so every run crosses midnight.
_QUIET_SECONDS = 12 * 3600
_JOB_SECONDS = 3600
_MAX_BURSTS = 60
# An ordinary day, the eve of a holiday and of a new year, and of each daylight saving change.
_FIRST_DAYS = ((2026, 3, 10), (2026, 11, 25), (2026, 12, 31), (2026, 3, 7), (2026, 10, 31))
# Ids take Redis's real time, unless the stream's last id is later.
_LAST_ID = "9000000000000-0"
_DISK = SimpleNamespace(total=10**11, used=10**10, free=9 * 10**10)

_reserved_on: ContextVar[date] = ContextVar("reserved_on")


class Result(NamedTuple):
    seed: int
    digest: str  # Of every event, in order.
    events: Counter[str]
    faults: Counter[str]
    violations: dict[str, list[str]]


@dataclass(frozen=True)
class _Plan(Plan):
    cap: int = 0

    @property
    def daily_cap(self) -> int:
        return self.cap


class _Finished(Exception):
    """Ends the processes' tasks."""


@contextmanager
def scratch_server() -> Iterator[EmbeddedServer]:
    """A real Redis in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
        server = runner.run(EmbeddedServer(Path(folder)).__aenter__())
        try:
            yield server
        finally:
            runner.run(server.__aexit__())


def simulate(url: str, seed: int, alerts: int, fault_rate: float) -> Result:
    """Run one seed, after emptying the server."""
    plan = _Plan(alerts, 0, SECONDS, seed, cap=max(10, alerts // 100))
    time = SimulatedTime(datetime(*_FIRST_DAYS[seed % len(_FIRST_DAYS)], 9, tzinfo=NEW_YORK))
    drawn, tokens = Faults(plan, time, fault_rate), plan.rng("tokens")
    model, reserve = Model(drawn, _reserved_on.get), Budget._reserve

    async def reserve_and_note_day(*arguments):
        """A call that is allowed just before midnight is billed to that day."""
        _reserved_on.set(getattr(answer := await reserve(*arguments), "day", None))
        return answer

    with (
        tempfile.TemporaryDirectory() as folder,
        patch("time.monotonic", time.monotonic),
        patch("time.perf_counter", time.monotonic),
        patch("secrets.token_hex", lambda size: tokens.randbytes(size).hex()),
        patch("shared.llm.client._load_provider", lambda _: model),
        patch.object(Budget, "_reserve", reserve_and_note_day),
        patch("shutil.disk_usage", lambda _: _DISK),
        patch("os.fsync", lambda _: None),
        asyncio.Runner(loop_factory=partial(SimulatedLoop, time)) as runner,
    ):
        host = Host(url, time, drawn)
        with host.redis:
            seen = runner.run(_Run(plan, host, model, Path(folder)).run())
    digest = hashlib.sha256(msgspec.json.encode(seen.events).replace(folder.encode(), b""))
    kinds = Counter(event.type for event in seen.events)
    return Result(seed, digest.hexdigest()[:16], kinds, drawn.done, violations(seen))


def _settings(limits: Plan, folder: Path) -> Settings:
    price = USD_PER_MILLION_TOKENS
    (folder / "rules.toml").write_text(f"""
        gates.daily_cap = {limits.daily_cap}
        gates.day_timezone = "{NEW_YORK.key}"
        [llm]
        daily_calls = {limits.daily_calls}
        daily_usd = {limits.daily_usd}
        prices.{PAID_MODEL} = {{ input = {price}, output = {price} }}
        prices.{FREE_MODEL} = {{ input = 0, output = 0 }}
    """)
    return settings_from(
        {
            "COMMITTEE_DATA_DIR": str(folder),
            "COMMITTEE_MARKET_DATA": "off",
            "COMMITTEE_LLM": f"openai:{FREE_MODEL}",
            "COMMITTEE_LLM_PIVOT": f"openai:{PAID_MODEL}",
            "OPENAI_API_KEY": "never-sent",
        }
    )


def _is_prompt(card: Card) -> bool:
    return (card.footer or "").startswith("Whale alert: ")


class _Run:
    def __init__(self, plan: _Plan, host: Host, model: Model, folder: Path) -> None:
        self._host, self._model, self._folder = host, model, folder
        self._limits = replace(plan, cap=plan.cap // 2)  # The load is for two days.
        self._alerts, self._sent, self._intents = alerts_for(plan), [], []
        self._channel = Channel(host.faults, host.time.now)
        market = Prices(host.faults, {a.ticker for a in self._alerts if a.kind != "weak"})
        settings = _settings(self._limits, folder)
        self._processes = {
            name: Process(host, partial(build, name, settings, market, self._channel))
            for name in PROCESSES
        }
        self._trader = Trader(self._processes["desk"])
        self._channel.on_post = self._trader.see

    async def run(self) -> SimulatedEvidence:
        host, bus = self._host, HostBus(self._host)
        host.redis.config_set("appendonly", "no")
        host.redis.flushall()
        for stream in bus.event_registry.streams:
            host.redis.xadd(
                bus.connection.prefix + stream, {"": ""}, _LAST_ID, maxlen=0, approximate=False
            )
        try:
            async with host.tasks:
                for process in self._processes.values():
                    await self._start(process, bus)
                host.tasks.create_task(self._processes["whale-timer"].fire_timers())
                host.tasks.create_task(send_intents(self._processes["assistant"], self._intents))
                await self._send_alerts()
                await asyncio.sleep(3600)
                host.faults.rate = 0
                await asyncio.sleep(_QUIET_SECONDS + 0.5 * _JOB_SECONDS)
                raise _Finished
        except* _Finished:
            pass
        for process in self._processes.values():
            await process.stop()
        return await self._evidence(bus)

    async def _start(self, process: Process, bus: HostBus) -> None:
        async def repeat(number: int) -> None:
            while True:
                await process.complete(lambda: process.parts["jobs"][number]())
                await asyncio.sleep(_JOB_SECONDS)

        await process.start()
        for part in process.parts.values():
            if isinstance(part, Worker):
                self._host.tasks.create_task(process.consume(part))
                await bus.append(*(part.next_timers(bus.clock()) if part.next_timers else ()))
        for number in range(len(process.parts.get("jobs", ()))):
            self._host.tasks.create_task(repeat(number))

    async def _send_alerts(self) -> None:
        """In bursts, as at a candle's close. One burst comes just before midnight."""
        host, rng = self._host, self._host.faults.rng
        times = [rng.uniform(0, SECONDS) for _ in range(min(_MAX_BURSTS, len(self._alerts) // 5))]
        times.append(15 * 3600 - rng.uniform(0, 2))
        for number, at in enumerate(sorted(times)):
            await asyncio.sleep(at - host.time.elapsed)
            host.faults.maybe_step_clock()
            first, end = (len(self._alerts) * n // len(times) for n in (number, number + 1))
            for alert in self._alerts[first:end]:
                host.tasks.create_task(self._send(alert))

    async def _send(self, alert: Alert) -> None:
        ingestor = self._processes["ingestor"]

        def submit():
            return ingestor.parts["intake"].submit(alert.body.encode(), "webhook")

        ids = [(await ingestor.complete(submit)).signal_id for _ in range(alert.copies)]
        self._sent.append(Sent(alert.kind, alert.ticker, tuple(ids)))

    async def _evidence(self, bus: HostBus) -> SimulatedEvidence:
        def tables(projection) -> dict[str, list]:
            return {t.name: projection.execute(f"SELECT * FROM {{{t.name}}}") for t in TABLES}

        def logs(name: str) -> dict[str, bytes]:
            return {p.name: p.read_bytes() for p in (self._folder / name).glob("[a-z]*.jsonl*")}

        await catch_up(bus, self._folder / "live")
        await project(bus, self._folder / "rebuilt")
        desk, messages = self._processes["desk"], self._channel.messages.values()
        journal, live_logs = await read_journal(desk.bus), logs("live")
        events = [
            (msgspec.json.decode(msgspec.json.encode(e)), e.subject) for e in await stored(bus)
        ]
        waiting = self._host.unfinished + len(self._alerts) - len(self._sent)
        return SimulatedEvidence(
            self._limits,
            self._sent,
            self._trader.actions,
            replied=[],
            cards=[
                PostedCard(card.signal.id, content_for(card, ()), card.call.revision)
                for card in messages
                if card.call
            ],
            prompts=[card.footer for card in messages if _is_prompt(card)],
            notices=[card.title for card in messages if not (card.call or _is_prompt(card))],
            model_calls=self._model.calls.total(),
            model_usd=self._model.usd.total(),
            events=[Stored(data["type"].rpartition(".")[0], about, data) for data, about in events],
            logged=[
                json.loads(line)["signal_id"]
                for name, text in live_logs.items()
                if name.startswith("gatekeeper")
                for line in text.splitlines()
            ],
            live_logs=live_logs,
            rebuilt_logs=logs("rebuilt"),
            worker_problems=[f"{waiting} alerts or batches never finished"] if waiting else [],
            intents=self._intents,
            response_files={
                path.stem: front_matter(path)["response_id"]
                for path in self._folder.glob("responses/*.md")
            },
            calls_by_day=self._model.calls,
            usd_by_day=self._model.usd,
            broker_fills=self._trader.fills,
            journal_fills=[(f.symbol, f.quantity, f.price) for f in journal.fills.values()],
            live_tables=await desk.parts["models"].read(tables),
            rebuilt_tables=await ReadModels(bus).read(tables),
        )
