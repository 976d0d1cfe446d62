"""One seed: two days of alerts and faults, days with neither, and then the evidence."""

import asyncio
import hashlib
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from ops.chaos.evidence import Sent
from ops.chaos.intents import company_of_round
from ops.chaos.load import Alert
from ops.simulation import evidence
from ops.simulation.assistant import send_intents
from ops.simulation.channel import Channel
from ops.simulation.checks import SimulatedEvidence, violations
from ops.simulation.clock import SimulatedLoop, SimulatedTime
from ops.simulation.faults import Faults
from ops.simulation.outside import Filings, Model, Prices
from ops.simulation.patches import simulated
from ops.simulation.processes import CONFIG, PROCESS_ITSELF, Host, HostBus, Process
from ops.simulation.seeds import Seed, load_settings
from ops.simulation.server import SimulatedRedis
from ops.simulation.trader import Trader
from shared.api.scorecard import read_scorecard
from shared.bus.health_data import read_health_data
from shared.bus.server.embedded import EmbeddedServer
from shared.config.workers import WORKERS
from shared.store.journal import read_journal

_OPTIONS_EVERY = 10
_SENDERS = 1000
_WAVES = 8  # Of a burst. Alerts that came at once would be one batch, and no replicas would race.
_LONGEST_BACKLOG_SECONDS = 3600
_ALL_CLEAR_SECONDS = 45
_EVERY_CALLER = (*WORKERS, PROCESS_ITSELF)


class Result(NamedTuple):
    seed: int
    digest: str  # Of every event, in order.
    events: Counter[str]
    faults: Counter[str]
    work: Counter[str]  # Events by the worker that stored them. The projector's are those archived.
    violations: dict[str, list[str]]
    takeovers: int = 0
    commits: frozenset[tuple[str, str | None]] = frozenset()  # Each kind, and a fault that hit it.


@contextmanager
def scratch_server() -> Iterator[EmbeddedServer]:
    """A real Redis in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
        server = runner.run(EmbeddedServer(Path(folder)).__aenter__())
        try:
            yield server
        finally:
            runner.run(server.__aexit__())


def simulate(
    socket: Path,
    number: int,
    average_alerts: int,
    fault_rate: float,
    faulty: Collection[str] = _EVERY_CALLER,
) -> Result:
    """Run one seed, after emptying the server. Faults begin only at calls by `faulty` workers."""
    seed = Seed.of(number, average_alerts)
    time = SimulatedTime(seed.start)
    faults, bursts = Faults(seed, time, fault_rate, faulty), seed.bursts()
    alerts = [alert for _, burst in bursts for alert in burst]
    listed = [company_of_round(0), *(each.ticker for each in alerts if each.kind != "weak")]
    market = Prices(faults, set(listed), with_options=set(listed[1::_OPTIONS_EVERY]))
    channel, model = Channel(faults, time), Model(faults)
    limits = replace(seed, cap=seed.cap // 2)  # The load is for two days.
    seen = SimulatedEvidence(limits, [], [], [], [], [], [], 0, 0, [])
    with (
        tempfile.TemporaryDirectory() as name,
        closing(SimulatedRedis(str(socket), time)) as redis,
        simulated(time, seed.rng("tokens"), channel, model, Filings(faults, listed[:1])),
        asyncio.Runner(loop_factory=partial(SimulatedLoop, time)) as runner,
    ):
        limits.write_rules(folder := Path(name))
        host = Host(
            redis, time, faults, market, partial(load_settings, folder, has_model=seed.has_model)
        )
        channel.on_post = Trader(host, channel, seen).see
        runner.run(_run(seed, host, bursts, seen))
        runner.run(evidence.add_stored(seen, host, folder))
    evidence.add_messages(seen, channel)
    seen.calls_by_day, seen.usd_by_day, seen.job_calls = model.calls, model.usd, model.job_calls
    seen.worker_problems = host.problems
    # The record of the rules has their file's real time and place.
    history = [event for event in seen.events if event.type != "rules.recorded"]
    digest = hashlib.sha256(msgspec.json.encode(history).replace(name.encode(), b""))
    kinds = Counter(event.type for event in seen.events)
    work, found = +host.events_by_worker, violations(seen)
    commits = frozenset((name, fault) for name, hit in faults.commits.items() for fault in hit)
    return Result(
        number, digest.hexdigest()[:16], kinds, faults.done, work, found, redis.claims, commits
    )


async def _run(seed: Seed, host: Host, bursts: list, seen: SimulatedEvidence) -> None:
    bus = HostBus(host)
    for workers in seed.processes():
        Process(host, workers)
    asks_at = host.faults.rng.choice(bursts)[0]
    for at, alerts in bursts:
        await _skip_to(at - 1, bus)
        await asyncio.sleep(1)  # Overdue timers go first, or they would merge the waves.
        host.time.note_work()
        unsent = iter(alerts)
        for _ in (senders := alerts[:_SENDERS]):
            host.spawn(_send(host, unsent, seen.sent))
            if host.faults.rng.random() < _WAVES / len(senders):
                await asyncio.sleep(host.faults.rng.uniform(0, 0.02))
        if at == asks_at:
            host.spawn(send_intents(host, seen.intents))
        await asyncio.sleep(host.faults.rng.uniform(0, 3))
        host.faults.maybe_step_clock()
    await _drain(bus)
    await host.request("desk", lambda desk: read_scorecard(desk.bus))  # Which saves it.
    await _skip_to(seed.ends_at, bus)
    await _drain(bus)
    host.faults.rate = 0
    await _skip_to(host.time.elapsed + 3600, bus)  # For the timers that those set.
    await asyncio.sleep(_ALL_CLEAR_SECONDS)
    await _drain(bus)
    seen.ended_at = host.time.now()
    seen.live_journal = await host.request("desk", lambda desk: read_journal(desk.bus))
    await asyncio.gather(*(process.stop() for process in host.processes))
    segments = await bus.archive_reader.recorded()
    host.events_by_worker["projector"] = sum(each.entries for each in segments)


async def _send(host: Host, alerts: Iterator[Alert], sent: list[Sent]) -> None:
    async def submit(alert: Alert, ingestor: Process):
        while not ingestor.intake:
            await asyncio.sleep(1)
        return await ingestor.intake.submit(alert.body.encode(), "webhook")

    for alert in alerts:
        send = partial(host.request, "ingestor", partial(submit, alert))
        ids = [(await send()).signal_id for _ in range(alert.copies)]
        sent.append(Sent(alert.kind, alert.ticker, tuple(ids)))


async def _skip_to(seconds: float, bus: HostBus) -> None:
    """Once the desk is idle, skip ahead. To the workers it is as if the machine had slept."""
    await _drain(bus)
    bus.host.time.elapsed = max(bus.host.time.elapsed, seconds)
    bus.host.time.note_work()


async def _drain(bus: HostBus) -> None:
    time, waiting = bus.host.time, []
    deadline = time.elapsed + _LONGEST_BACKLOG_SECONDS
    while time.elapsed < deadline and not bus.host.problems:
        await asyncio.sleep(3)
        if not (waiting := [task.get_coro().__qualname__ for task in bus.host.tasks]):
            waiting = [
                each.group for each in (await read_health_data(bus)).backlogs if each.waiting
            ]
        if not waiting and time.elapsed - time.worked_at > CONFIG.low_priority_delay + 0.5:
            return
    raise RuntimeError(bus.host.problems[:3] or f"{sorted({*waiting})} never finished")
