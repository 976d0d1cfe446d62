"""The consume loop: reads and reclaims entries, renews leases, sends heartbeats and shuts down."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from weakref import WeakKeyDictionary

import msgspec

from shared.bus.bus import Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch, Entry, Malformed
from shared.bus.periodic import TimerPoll, keep_timers_set, next_multiple
from shared.bus.retries import BatchRunner
from shared.bus.step import Step
from shared.bus.worker import ConsumerConfig, Worker
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Event, Output, tag_of

# One crash may have any cause. An entry delivered twice without finishing is run in isolation.
_SUSPECT_DELIVERIES = 2
_MAX_INSPECTED = 1000  # How many overdue entries a consumer with `should_skip` inspects.
_LONGEST_READ_SECONDS = 6  # Well within the connection's timeout.

_timer_polls: WeakKeyDictionary[Bus, TimerPoll] = WeakKeyDictionary()


async def consume(bus: Bus, worker: Worker, consumer_config: ConsumerConfig | None = None) -> None:
    """Run a worker until cancelled, then give work in progress a grace period to finish."""
    await _Loop(bus, worker, consumer_config or ConsumerConfig()).run()


class _Loop:
    def __init__(self, bus: Bus, worker: Worker, consumer_config: ConsumerConfig) -> None:
        self._bus, self._worker, self._config = bus, worker, consumer_config
        self._consumer = Consumer(bus, worker.group, worker.streams, consumer_config.lease)
        self._runner = BatchRunner(
            bus, replace(worker, handle=self._handle), self._consumer, consumer_config
        )
        self._ignored_types = {
            tag_of(kind).encode()
            for kind in bus.event_registry.kinds
            if not issubclass(kind, worker.reads)
        }
        self._outage: str | None = None  # The handler's current outage, if any.
        self._slots = asyncio.Semaphore(worker.concurrency)
        self._running: dict[asyncio.Task[None], Batch] = {}
        self._running_at_last_tick = self._running.copy()
        self._started_at: dict[int, datetime] = {}  # When each running batch started, by `id`.
        self._worked_on = set(worker.streams)  # Streams whose floor may need advancing.
        self._next_reclaim = self._next_heartbeat = 0.0
        self._timers = _timer_polls.setdefault(bus, TimerPoll())

    async def run(self) -> None:
        loops = [asyncio.create_task(self._read_loop()), asyncio.create_task(self._housekeeping())]
        if timers := self._worker.next_timers:
            loops.append(asyncio.create_task(keep_timers_set(self._bus, timers, self._config)))
        try:
            ended, _ = await asyncio.wait(loops, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()  # The loops end only with an error, so raise it.
        finally:
            await _cancel([loops[0]])
            if self._running:
                await asyncio.wait(self._running, timeout=self._config.grace)
            await _cancel([*loops[1:], *self._running])
            with suppress(Outage, TimeoutError):
                async with asyncio.timeout(self._config.grace):
                    await self._consumer.leave()

    async def _read_loop(self) -> None:
        is_down = False
        while True:
            try:
                await self._consumer.join()
                if is_down:
                    log.info("Redis is back", worker=self._worker.group)
                is_down = False
                while True:
                    await self._read_next()
            except Outage as outage:
                if not is_down:
                    log.warning("waiting", worker=self._worker.group, cause=str(outage))
                is_down = True
                await asyncio.sleep(self._config.first_retry)

    async def _read_next(self) -> None:
        await self._wait_for_fewer_than(self._worker.concurrency)
        if (delay := self._runner.retry_at - time.monotonic()) > 0:
            await asyncio.sleep(delay)
            self._next_reclaim = 0  # Released entries go first.
            return
        until_reclaim = self._next_reclaim - time.monotonic()
        if until_reclaim <= 0:
            pending = await self._consumer.streams_with_pending()
            if not await self._reclaim(pending):
                self._next_reclaim = next_multiple(self._reclaim_interval(pending))
            return
        rewound = self._runner.saw_completed_entries
        batches = await self._consumer.read(self._worker.batch, 0 if rewound else until_reclaim)
        if batches:  # No longer idle.
            self._next_reclaim = min(self._next_reclaim, next_multiple(self._config.reclaim))
        if batches and self._worker.low_priority:
            if all(len(batch.entries) < self._worker.batch for batch in batches):
                await asyncio.sleep(self._config.low_priority_delay)  # For other processes too.
            await self._bus.busy_period.wait()
        for batch in batches:
            self._start(await self._without_skipped(batch))
        for batch in batches:
            if self._worker.batch == 1 and self._is_ignored(batch):
                await self._skip_ignored_after(batch.entries[-1])
        if rewound and not batches:  # The replay has caught up.
            await self._after_rewind()

    async def _skip_ignored_after(self, last: Entry) -> None:
        """Pass a run of events that the worker does not read in one commit, not one for each.

        Otherwise an admitted signal would wait for a commit for every rejection before it.
        """
        if count := await self._consumer.count_following(last, self._ignored_types):
            for batch in await self._consumer.read(count, 0, only=last.stream):
                # If a replica has read meanwhile, the batch reaches past the run.
                for part in [batch] if self._is_ignored(batch) else batch.singles():
                    self._start(await self._without_skipped(part))

    def _is_ignored(self, batch: Batch) -> bool:
        return all(entry.type in self._ignored_types for entry in batch.entries)

    async def _after_rewind(self) -> None:
        try:
            if self._worker.on_rewind:
                await self._worker.on_rewind(self._bus)
            self._runner.saw_completed_entries = False
        except Outage as outage:
            log.warning("waiting", worker=self._worker.group, cause=str(outage))
            await asyncio.sleep(self._config.longest_retry)

    def _reclaim_interval(self, pending: Sequence[str]) -> float:
        """An idle group looks half as often: what is delivered from now on has a whole lease."""
        config = self._config
        if pending or not self._bus.is_unchanged_since(time.monotonic() - config.reclaim):
            return config.reclaim
        return min(2 * config.reclaim, config.lease, _LONGEST_READ_SECONDS)

    async def _reclaim(self, streams: Sequence[str]) -> bool:
        """Take over entries whose lease ran out; False once there are none."""
        for stream in streams:
            deliveries = await self._overdue(stream)
            held = self._held(stream)
            if not (ids := [each for each in deliveries if each not in held]):
                continue
            batch = await self._consumer.claim(stream, ids)
            if max(deliveries.values()) < _SUSPECT_DELIVERIES:
                self._start(batch)
            else:
                earlier = list(self._running)
                for single in batch.singles():
                    self._start(single, alone_after=earlier)
                await self._wait_for_fewer_than(1)
            return True
        return False

    async def _overdue(self, stream: str) -> dict[str, int]:
        """With `should_skip`, inspect entries first: a claim would count as a delivery."""
        if not self._config.should_skip:
            return await self._consumer.overdue(stream, self._worker.batch)
        for entry_id, deliveries in (await self._consumer.overdue(stream, _MAX_INSPECTED)).items():
            entry = await self._bus.entry(stream, entry_id)
            if not (entry and self._should_skip(entry)):
                return {entry_id: deliveries}
        return {}

    async def _without_skipped(self, batch: Batch) -> Batch:
        if skipped := [entry.id for entry in batch.entries if self._should_skip(entry)]:
            await self._consumer.release_lease(batch.stream, skipped, 0)
        return batch.without(skipped)

    def _should_skip(self, entry: Entry) -> bool:
        if self._config.should_skip:
            with suppress(Malformed):  # Any consumer may dead-letter it.
                return self._config.should_skip(self._bus.event_registry.decode(entry))
        return False

    def _start(self, batch: Batch, alone_after: list[asyncio.Task[None]] | None = None) -> None:
        batch = batch.without(self._held(batch.stream))  # A rewind redelivers running work.
        if batch.entries:
            task = asyncio.create_task(self._work(batch, alone_after))
            self._running[task] = batch
            task.add_done_callback(self._running.pop)

    async def _work(self, batch: Batch, alone_after: list[asyncio.Task[None]] | None) -> None:
        if alone_after:
            await asyncio.wait(alone_after)
        if self._slots.locked():  # A replica that held it before a rewind may finish it meanwhile.
            batch = msgspec.structs.replace(batch, new_until=0)
        async with self._slots:
            self._started_at[id(batch)] = self._bus.clock()
            try:
                await self._runner.run_with_retries(batch, alone=alone_after is not None)
                if not self._outage:
                    self._consumer.record_progress()
            except Exception:  # The dead letter failed too. It is retried when the lease ends.
                log.exception("step left pending", worker=self._worker.group, entry=batch.ids[0])
            finally:
                del self._started_at[id(batch)]
        self._worked_on.add(batch.stream)

    async def _handle(self, step: Step[Event]) -> Sequence[Output]:
        self._mark_busy()
        try:
            outputs = await self._worker.handle(step)
        except Exception as error:
            self._outage = str(error) if isinstance(error, Outage) else None
            raise
        self._outage = None
        self._mark_busy()
        return outputs

    def _mark_busy(self) -> None:
        if not self._worker.low_priority:
            self._bus.busy_period.extend(self._config.low_priority_delay)

    async def _housekeeping(self) -> None:
        while True:
            with suppress(Outage):  # The read loop reports it.
                await self._renew_leases()
                if time.monotonic() >= self._next_heartbeat and not self._config.is_one_off:
                    busy_since = min(self._started_at.values(), default=None)
                    await self._consumer.beat(busy_since, self._outage)
                    self._next_heartbeat = next_multiple(self._config.heartbeat)
                await self._timers.fire_due(self._bus, self._config.tick)
                while self._worked_on:
                    await self._consumer.advance_floor(self._worked_on.pop())
            await asyncio.sleep(next_multiple(self._config.tick) - time.monotonic())

    async def _renew_leases(self) -> None:
        """Renew only work that was already running at the last tick: most work ends sooner."""
        earlier, self._running_at_last_tick = self._running_at_last_tick, dict(self._running)
        for task, batch in earlier.items():
            if not task.done() and not await self._consumer.renew(batch):
                task.cancel()  # A replica has taken it over.

    async def _wait_for_fewer_than(self, steps: int) -> None:
        while len(self._running) >= steps:
            await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)

    def _held(self, stream: str) -> set[str]:
        return {each for b in self._running.values() if b.stream == stream for each in b.ids}


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Cancel repeatedly until the tasks end, since a client library can swallow a cancellation."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=1)
