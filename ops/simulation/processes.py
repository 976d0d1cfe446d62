"""Simulated processes. Each runs its workers as `committee run` does, and can crash or stall."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from contextvars import Context
from functools import lru_cache
from typing import Any

import msgspec

from ops.simulation.clock import PROCESS, WORKER, SimulatedTime
from ops.simulation.faults import OF_CONNECTION, OF_PROCESS, Faults
from ops.simulation.server import SimulatedRedis
from services.cli.wiring import Wiring
from services.watchdog.worker import monitor_watchdog
from shared.api.follow_rules import following_rules
from shared.bus import Bus, ConsumerConfig
from shared.bus.connection import client_for
from shared.bus.consumer import EntryFailures
from shared.bus.entries import EventRegistry, id_sort_key
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.events import EVENTS
from shared.market.source import Market

# The product's lease, with fewer idle polls. A step that raises is dead-lettered, and so noticed.
CONFIG = ConsumerConfig(tick=2.5, reclaim=5, heartbeat=10, low_priority_delay=1, max_failures=1)
PROCESS_ITSELF = "process"  # It records the rules, and reports a silent watchdog.


class Host:
    """What the processes share."""

    def __init__(
        self,
        redis: SimulatedRedis,
        time: SimulatedTime,
        faults: Faults,
        market: Market,
        load_settings: Callable[[], Settings],
    ) -> None:
        self.redis, self.time, self.faults = redis, time, faults
        self.market, self.load_settings = market, load_settings
        self.archive = load_settings().data_dir / "archive"
        self.client = client_for("redis://")  # It never connects.
        self.registry = EventRegistry(EVENTS)  # Slow to build at every start.
        self.decode = lru_cache(4096)(self.registry.decode)
        self.processes: list[Process] = []  # Those that are running or stalled.
        self.tasks: dict[asyncio.Task, None] = {}  # Senders, and faults that have yet to end.
        self.problems: list[str] = []
        self.events_by_worker = Counter[str]()

    def spawn(self, work: Coroutine) -> None:
        """Run work outside any process. The clock skips nothing until it is done."""
        self.tasks[task := asyncio.create_task(work, context=Context())] = None
        task.add_done_callback(self.tasks.pop)
        task.add_done_callback(self.report_error)

    def report_error(self, task: asyncio.Task) -> None:
        if not task.cancelled() and (error := task.exception()):
            self.problems.append(f"{task.get_coro().__qualname__} raised {error!r}")

    async def request(self, worker: str, work: Callable[["Process"], Coroutine]) -> Any:
        """Have a replica of the worker do `work`, and try again until one answers."""
        while True:
            if replicas := [each for each in self.processes if worker in each.workers]:
                process = self.faults.rng.choice(replicas)
                await asyncio.wait([task := process.spawn(work(process), worker)])
                with suppress(Outage, asyncio.CancelledError):
                    return task.result()
            await asyncio.sleep(5)


class HostBus(Bus):
    """A bus without faults."""

    def __init__(self, host: Host) -> None:
        super().__init__(host.client, clock=host.time.now, events=(), archive=host.archive)
        self.host, self.event_registry, self.decode = host, host.registry, host.decode
        self.connection._exchange = host.redis.exchange

    async def _commit(self, plan, lines) -> bool:
        host = self.host
        host.time.note_work()
        if is_stored := await super()._commit(plan, lines):
            host.events_by_worker[WORKER.get()] += len(plan.labels)
            for stream in dict.fromkeys(label[0] for label in plan.labels):
                host.redis.wake_readers(self.connection.prefix + stream)
        return is_stored


class _FaultyBus(HostBus):
    def __init__(self, process: "Process") -> None:
        super().__init__(process.host)
        self._process, self.connection._exchange = process, self._exchange
        self._last_tries: set[asyncio.Task] = set()  # One more crash would dead-letter their entry.

    async def _exchange(self, commands: Sequence[tuple]) -> list[Any]:
        self._process.check_alive()
        match commands[0]:
            case "HSET", key, _, record if ":trouble:" in key:
                tries = len(msgspec.json.decode(record, type=EntryFailures).unreturned)
                if tries >= CONFIG.max_crashes:
                    self._last_tries.add(task := asyncio.current_task())
                    task.add_done_callback(self._last_tries.discard)
        return await self.host.redis.exchange(commands)

    async def _commit(self, plan, lines) -> bool:
        faults, process = self.host.faults, self._process
        if not (plan.labels or plan.timers or plan.steps):
            return await self.connection.script("commit", plan, lines)  # A health check.
        if plan.labels:  # Others may commit between a read and its write.
            self.host.time.note_work()
            await asyncio.sleep(faults.rng.uniform(0, 0.03))
        process.check_alive()
        # The product rightly gives up on an entry that keeps crashing or hanging workers.
        kinds = OF_CONNECTION if self._last_tries else OF_CONNECTION + OF_PROCESS
        kinds += ("double delivery",) if plan.steps else ()
        group = plan.steps.group if plan.steps else "no group"
        tags = dict.fromkeys(label[1] for label in plan.labels) or ["no event"]
        names = [f"{group}/{tag}" for tag in tags]
        fault = faults.draw_for_commit(names, kinds, 1 if plan.labels or plan.timers else 0.1)
        if fault == "stall":
            await process.stall()
        if fault == "crash before a commit":
            process.crash()
        is_stored = fault != "commit lost" and await super()._commit(plan, lines)
        if fault == "crash after a commit":
            process.crash()
        if fault == "double delivery":
            self._rewind(plan.steps)
        if fault in ("commit lost", "reply lost"):
            raise Outage("Redis is unreachable")
        return is_stored

    def _rewind(self, steps) -> None:
        key, (ms, number) = self.connection.prefix + steps.stream, id_sort_key(steps.ids[0])
        [info] = (
            g for g in self.host.redis.call("XINFO", "GROUPS", key) if g[1] == steps.group.encode()
        )
        if id_sort_key(info[info.index(b"last-delivered-id") + 1]) >= (ms, number):
            self.host.redis.call("XGROUP", "SETID", key, steps.group, f"{ms}-{number - 1}")
            self.host.redis.wake_readers(key)


class Process:
    def __init__(self, host: Host, workers: Sequence[str]) -> None:
        self.host, self.workers = host, workers
        self.is_dead = self.is_stalled = False
        self.held: list[asyncio.Handle] = []  # What it would have done while stalled.
        self.intake = self.gateway = None  # Set by the workers that have them.
        self._tasks: dict[asyncio.Task, None] = {}
        self.bus = _FaultyBus(self)
        self._main = self.spawn(self._run(), PROCESS_ITSELF)
        self._main.add_done_callback(host.report_error, context=Context())
        host.processes.append(self)

    def spawn(self, work: Coroutine, worker: str) -> asyncio.Task:
        context = Context()
        context.run(PROCESS.set, self)
        context.run(WORKER.set, worker)
        self._tasks[task := asyncio.create_task(work, context=context)] = None
        task.add_done_callback(self._tasks.pop)
        return task

    async def _run(self) -> None:
        settings = self.host.load_settings()
        wiring = Wiring(self.bus, settings, self.host.market)

        async def run_worker(name: str) -> None:
            WORKER.set(name)
            await wiring.run(name, CONFIG)

        async with following_rules(self.bus, settings.rules_source), asyncio.TaskGroup() as tasks:
            if "watchdog" not in self.workers:
                tasks.create_task(monitor_watchdog(self.bus, settings))
            for name in self.workers:
                tasks.create_task(run_worker(name))

    def check_alive(self) -> None:
        """A killed process cannot clean up, so its tasks end at their next outside call."""
        if self.is_dead:
            raise asyncio.CancelledError

    def crash(self) -> None:
        async def restart() -> None:
            await asyncio.sleep(self.host.faults.downtime())
            Process(self.host, self.workers)
            await asyncio.sleep(CONFIG.lease)

        if not self.is_dead and self in self.host.processes:
            self.host.processes.remove(self)
            self.host.spawn(restart())
        self._end()
        raise asyncio.CancelledError

    async def stall(self) -> None:
        """Stop for longer than a lease. A new replica takes over, and later the old one exits."""

        async def take_over() -> None:
            if is_replaced := self in self.host.processes:
                self.host.processes.remove(self)
                Process(self.host, self.workers)
            await self.host.faults.stall()
            loop.resume(self)
            if is_replaced:
                await asyncio.sleep(self.host.faults.rng.uniform(1, 15))
                await self.stop()

        loop, self.is_stalled = asyncio.get_running_loop(), True
        self.host.spawn(take_over())
        await asyncio.sleep(0)

    async def stop(self) -> None:
        """As at SIGTERM."""
        self._main.cancel()
        if (await asyncio.wait([self._main], timeout=600))[1]:
            self.host.problems.append(f"{self.workers} did not stop")
        self._end()

    def _end(self) -> None:
        self.is_dead = True
        for task in self._tasks:
            task.cancel()
