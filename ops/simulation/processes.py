"""Simulated processes: each has its own bus and memory, and loses both when it crashes.

This replaces the consume loop, whose leases run on Redis's own clock. An unfinished batch is
delivered again when its lease would have ended. Steps, commits and Lua are the product's.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from functools import lru_cache
from typing import Any

import hiredis
from msgspec.structs import replace
from redis import Redis

from ops.simulation.clock import SimulatedTime
from ops.simulation.faults import AT_COMMIT, Faults
from shared.bus import Bus, ConsumerConfig, Worker
from shared.bus.connection import client_for
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch, EventRegistry
from shared.bus.retries import BatchRunner
from shared.bus.sequential_runner import split_page, types_read
from shared.core.clock import to_ms
from shared.core.errors import Outage
from shared.events import EVENTS

CONFIG = ConsumerConfig(max_failures=1, longest_retry=60)
_TAKEOVER_SECONDS = CONFIG.lease + CONFIG.reclaim
_ROUND_TRIP_SECONDS = 0.0005
_PAGE = 1000


class Host:
    """What the processes share: Redis, the clock and the faults."""

    def __init__(self, url: str, time: SimulatedTime, faults: Faults) -> None:
        self.client, self.time, self.faults = client_for(url), time, faults
        self.registry = EventRegistry(EVENTS)
        self.decode = lru_cache(4096)(self.registry.decode)
        self.redis = Redis.from_url(url, protocol=2, single_connection_client=True)
        self.tasks = asyncio.TaskGroup()
        self.readers: defaultdict[str, list[asyncio.Event]] = defaultdict(list)  # By event type.
        self.timer_set = asyncio.Event()
        self.unfinished = 0  # Batches.

    async def exchange(self, commands: Sequence[tuple]) -> list[Any]:
        """Blocks, so that the server's speed cannot change the order of tasks."""
        connection = self.redis.connection
        connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))], False)
        replies = [connection.read_response() for _ in commands]
        self.time.elapsed += _ROUND_TRIP_SECONDS  # Not for a script that is yet to be loaded.
        return replies


class HostBus(Bus):
    """A bus without faults, whose commits wake the groups that read them."""

    def __init__(self, host: Host) -> None:
        super().__init__(host.client, clock=host.time.now, events=())
        self.host, self.event_registry = host, host.registry  # Slow to build at every crash.
        self._decode_cached = host.decode
        self.connection._exchange = host.exchange

    async def _commit(self, plan, lines) -> bool:
        if is_stored := await super()._commit(plan, lines):
            for tag in dict.fromkeys(label[1] for label in plan.labels):
                for has_work in self.host.readers[tag]:
                    has_work.set()
            if plan.timers:
                self.host.timer_set.set()
        return is_stored


class _FaultyBus(HostBus):
    def __init__(self, process: "Process") -> None:
        super().__init__(process.host)
        self._process, self.is_dead = process, False

    async def _commit(self, plan, lines) -> bool:
        faults = self.host.faults
        if plan.labels:  # Others may commit between a read and its write.
            await asyncio.sleep(faults.rng.uniform(0, 0.03))
        fault = faults.draw(*AT_COMMIT) if plan.labels or plan.timers else None
        if fault == "stall":
            await faults.stall()
        is_sent = not self.is_dead and fault not in ("crash before a commit", "commit lost")
        is_stored = is_sent and await super()._commit(plan, lines)
        if fault in ("crash before a commit", "crash after a commit") and not self.is_dead:
            self._process.crash()
        if self.is_dead:
            raise asyncio.CancelledError
        if fault in ("commit lost", "reply lost"):
            raise Outage("Redis is unreachable")
        return is_stored


class Process:
    """`build` makes its parts, by name, at the start and after each crash."""

    def __init__(self, host: Host, build: Callable[[Bus, AsyncExitStack], Awaitable[dict]]) -> None:
        self.host, self._build = host, build
        self._running: dict[asyncio.Task, None] = {}  # In order, unlike a set.
        self._is_up, self._stack = asyncio.Event(), AsyncExitStack()

    async def start(self) -> None:
        await self.stop()
        self.bus = _FaultyBus(self)
        self.parts = await self._build(self.bus, self._stack)
        self._is_up.set()

    async def stop(self) -> None:
        await self._stack.aclose()

    def crash(self) -> None:
        self.bus.is_dead = True
        self._is_up.clear()
        for task in self._running:
            task.cancel()
        self.host.tasks.create_task(self.start())

    async def complete(self, work: Callable[[], Coroutine]) -> Any:
        """Run `work` until one try returns. A try that stalls goes on beside the next."""
        while True:
            await self._is_up.wait()
            self._running[task := asyncio.create_task(work())] = None
            task.add_done_callback(self._forget)
            await asyncio.wait([task], timeout=_TAKEOVER_SECONDS)
            if task.done():
                with suppress(Outage, asyncio.CancelledError):
                    return task.result()
                await asyncio.sleep(self.host.faults.rng.uniform(0.5, _TAKEOVER_SECONDS))

    def _forget(self, task: asyncio.Task) -> None:
        del self._running[task]
        if not task.cancelled():
            task.exception()  # Nobody waits for a stalled try.

    async def consume(self, worker: Worker) -> None:
        host, has_work = self.host, asyncio.Event()
        consumer = Consumer(HostBus(host), worker.group, worker.streams, CONFIG.lease)
        types, slots = types_read(self.bus, worker), asyncio.Semaphore(worker.concurrency)
        for tag in types:
            host.readers[tag.decode()].append(has_work)
        await consumer.join()

        async def attempt(batch: Batch, is_new: bool) -> None:
            runner = BatchRunner(self.bus, self.parts[worker.group], consumer, CONFIG)
            await runner.try_once(replace(batch, new_until=float("inf") if is_new else 0))

        async def deliver(batch: Batch) -> None:
            firsts = iter([True])
            if host.faults.draw("double delivery", weight=0.1):
                host.tasks.create_task(self.complete(lambda: attempt(batch, False)))
            await self.complete(lambda: attempt(batch, next(firsts, False)))
            host.unfinished -= 1
            slots.release()

        while True:
            has_work.clear()
            pages = await consumer.read(_PAGE, 0)
            batches = [each for page in pages for each in split_page(page, types, worker.batch)]
            host.unfinished += len(batches)
            for batch in batches:
                await slots.acquire()
                host.tasks.create_task(deliver(batch))
            if all(len(page.entries) < _PAGE for page in pages):
                await has_work.wait()
                if worker.low_priority:
                    await asyncio.sleep(CONFIG.low_priority_delay)

    async def fire_timers(self) -> None:
        host, key = self.host, self.bus.connection.prefix + "timers"
        while True:
            host.timer_set.clear()
            first = host.redis.zrange(key, 0, 0, withscores=True)
            seconds = (first[0][1] - to_ms(host.time.now())) / 1000 if first else 3600
            if seconds <= 0:
                await self.complete(lambda: self.bus.fire_timers())
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await host.timer_set.wait()
            await asyncio.sleep(CONFIG.tick)
