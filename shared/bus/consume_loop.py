"""The one consume loop: read, reclaim, keep leases and a heartbeat, and stop gracefully."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from weakref import WeakKeyDictionary

import msgspec
import structlog

from shared.bus.bus import Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch, Entry, Malformed
from shared.bus.retries import Attempts
from shared.bus.step import Step
from shared.bus.worker import ConsumerConfig, Worker
from shared.core.errors import Outage
from shared.events.base import Event, Output

log = structlog.get_logger()

# One holder may die of anything. An entry that has outlived two is a suspect.
_SUSPECT_DELIVERIES = 2
_MOST_LEFT = 1000  # How many overdue entries a guest looks through for its own.

_timers_rest_until: WeakKeyDictionary[Bus, float] = WeakKeyDictionary()


async def consume(bus: Bus, worker: Worker, consumer_config: ConsumerConfig | None = None) -> None:
    """Run a worker until cancelled, then give the work in hand a moment to finish."""
    await _Loop(bus, worker, consumer_config or ConsumerConfig()).run()


class _Loop:
    def __init__(self, bus: Bus, worker: Worker, consumer_config: ConsumerConfig) -> None:
        self._bus, self._worker, self._consumer_config = bus, worker, consumer_config
        self._member = Consumer(bus, worker.group, worker.streams, consumer_config.lease)
        self._attempts = Attempts(
            bus, replace(worker, handle=self._handle), self._member, consumer_config
        )
        self._cause: str | None = None  # The outage that the handler last met, if it is not over.
        self._slots = asyncio.Semaphore(worker.concurrency)
        self._in_hand: dict[asyncio.Task[None], Batch] = {}
        self._in_hand_at_last_tick = self._in_hand.copy()
        self._begun: dict[int, datetime] = {}  # When each batch in work was begun, by identity.
        self._worked_on = set(worker.streams)  # Streams whose floor may be ready to rise.
        self._next_reclaim = self._next_heartbeat = 0.0

    async def run(self) -> None:
        loops = [asyncio.create_task(self._take_work()), asyncio.create_task(self._keep_house())]
        try:
            ended, _ = await asyncio.wait(loops, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()  # Neither ends but by an error, which is ours to raise.
        finally:
            await _cancel([loops[0]])
            if self._in_hand:
                await asyncio.wait(self._in_hand, timeout=self._consumer_config.grace)
            await _cancel([loops[1], *self._in_hand])
            with suppress(Outage, TimeoutError):
                async with asyncio.timeout(self._consumer_config.grace):
                    await self._member.leave()

    async def _take_work(self) -> None:
        away = False
        while True:
            try:
                await self._member.join()
                if away:
                    log.info("Redis is back", worker=self._worker.group)
                away = False
                while True:
                    await self._take_next()
            except Outage as outage:
                if not away:
                    log.warning("waiting", worker=self._worker.group, cause=str(outage))
                away = True
                await asyncio.sleep(self._consumer_config.first_retry)

    async def _take_next(self) -> None:
        await self._until_fewer_than(self._worker.concurrency)
        if (rest := self._attempts.retry_at - time.monotonic()) > 0:
            await asyncio.sleep(rest)
            self._next_reclaim = 0  # What was handed back goes first.
            return
        until_reclaim = self._next_reclaim - time.monotonic()
        if until_reclaim <= 0:
            if not await self._reclaim():
                self._next_reclaim = time.monotonic() + self._consumer_config.reclaim
            return
        rewound = self._attempts.saw_completed_entries
        batches = await self._member.read(self._worker.batch, 0 if rewound else until_reclaim)
        is_behind = any(len(batch.entries) == self._worker.batch for batch in batches)
        if batches and self._worker.low_priority and not is_behind:
            await asyncio.sleep(self._consumer_config.low_priority_delay)
        for batch in batches:
            self._start(await self._without_the_left(batch))
        if rewound and not batches:  # The replay has caught up.
            await self._after_rewind()

    async def _after_rewind(self) -> None:
        try:
            if self._worker.on_rewind:
                await self._worker.on_rewind(self._bus)
            self._attempts.saw_completed_entries = False
        except Outage as outage:
            log.warning("waiting", worker=self._worker.group, cause=str(outage))
            await asyncio.sleep(self._consumer_config.longest_retry)

    async def _reclaim(self) -> bool:
        """Take over entries whose lease ran out; False once there are none."""
        for stream in await self._member.streams_with_pending():
            deliveries = await self._overdue(stream)
            held = self._held(stream)
            if not (ids := [each for each in deliveries if each not in held]):
                continue
            batch = await self._member.claim(stream, ids)
            if max(deliveries.values()) < _SUSPECT_DELIVERIES:
                self._start(batch)
            else:
                earlier = list(self._in_hand)
                for single in batch.singles():
                    self._start(single, alone_after=earlier)
                await self._until_fewer_than(1)
            return True
        return False

    async def _overdue(self, stream: str) -> dict[str, int]:
        """A guest looks before it claims, so what it leaves stays free and keeps its record."""
        if not self._consumer_config.should_skip:
            return await self._member.overdue(stream, self._worker.batch)
        for entry_id, deliveries in (await self._member.overdue(stream, _MOST_LEFT)).items():
            entry = await self._bus.entry(stream, entry_id)
            if not (entry and self._is_left(entry)):
                return {entry_id: deliveries}
        return {}

    async def _without_the_left(self, batch: Batch) -> Batch:
        if left := [entry.id for entry in batch.entries if self._is_left(entry)]:
            await self._member.release_lease(batch.stream, left, 0)
        return batch.without(left)

    def _is_left(self, entry: Entry) -> bool:
        if self._consumer_config.should_skip:
            with suppress(Malformed):  # Any member may dead-letter it.
                return self._consumer_config.should_skip(self._bus.event_registry.decode(entry))
        return False

    def _start(self, batch: Batch, alone_after: list[asyncio.Task[None]] | None = None) -> None:
        batch = batch.without(self._held(batch.stream))  # A rewind brings work in hand again.
        if batch.entries:
            task = asyncio.create_task(self._work(batch, alone_after))
            self._in_hand[task] = batch
            task.add_done_callback(self._in_hand.pop)

    async def _work(self, batch: Batch, alone_after: list[asyncio.Task[None]] | None) -> None:
        if alone_after:
            await asyncio.wait(alone_after)
        if self._slots.locked():  # A replica that held it before a rewind may finish it meanwhile.
            batch = msgspec.structs.replace(batch, new_until=0)
        async with self._slots:
            self._begun[id(batch)] = self._bus.clock()
            try:
                await self._attempts.run_with_retries(batch, alone=alone_after is not None)
                if not self._cause:
                    self._member.record_progress()
            except Exception:  # Not even a dead letter could be stored; the lease brings it back.
                log.exception("step left pending", worker=self._worker.group, entry=batch.ids[0])
            finally:
                del self._begun[id(batch)]
        self._worked_on.add(batch.stream)

    async def _handle(self, step: Step[Event]) -> Sequence[Output]:
        try:
            outputs = await self._worker.handle(step)
        except Outage as outage:
            self._cause = str(outage)
            raise
        except Exception:
            self._cause = None
            raise
        self._cause = None
        return outputs

    async def _keep_house(self) -> None:
        while True:
            with suppress(Outage):  # The reading side reports it.
                await self._renew_leases()
                if (
                    time.monotonic() >= self._next_heartbeat
                    and not self._consumer_config.is_one_off
                ):
                    busy_since = min(self._begun.values(), default=None)
                    await self._member.beat(busy_since, self._cause)
                    self._next_heartbeat = next_multiple(self._consumer_config.heartbeat)
                await self._fire_timers()
                while self._worked_on:
                    await self._member.advance_floor(self._worked_on.pop())
            await asyncio.sleep(next_multiple(self._consumer_config.tick) - time.monotonic())

    async def _fire_timers(self) -> None:
        """Once a tick for all the loops on a bus, by whichever comes first."""
        next_tick = next_multiple(self._consumer_config.tick)
        if _timers_rest_until.get(self._bus) != next_tick:
            _timers_rest_until[self._bus] = next_tick
            await self._bus.fire_timers()

    async def _renew_leases(self) -> None:
        """Most work is over within a tick, so only what was in hand at the last one is renewed."""
        earlier, self._in_hand_at_last_tick = self._in_hand_at_last_tick, dict(self._in_hand)
        for task, batch in earlier.items():
            if not task.done() and not await self._member.renew(batch):
                task.cancel()  # A replica has taken it over.

    async def _until_fewer_than(self, steps: int) -> None:
        while len(self._in_hand) >= steps:
            await asyncio.wait(self._in_hand, return_when=asyncio.FIRST_COMPLETED)

    def _held(self, stream: str) -> set[str]:
        return {each for b in self._in_hand.values() if b.stream == stream for each in b.ids}


def next_multiple(seconds: float) -> float:
    """Loops that keep the same beat wake together, and waking is most of what idling costs."""
    return (time.monotonic() // seconds + 1) * seconds if seconds else 0


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Cancel until it takes: a client library can swallow a cancellation."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=1)
