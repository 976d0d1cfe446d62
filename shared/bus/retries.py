"""Processes one batch until it is committed, scheduled for a retry or dead-lettered."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache

from msgspec.structs import replace

from shared.bus.bus import Acks, Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch, Entry, Malformed
from shared.bus.step import Step
from shared.bus.worker import ConsumerConfig, Worker
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import SIGNAL_ID_PATTERN, Event
from shared.events.bus_events import EntryDeadLettered
from shared.formats.text import one_line

_OUTAGES_BEFORE_RELEASE = 3


class BatchRunner:
    def __init__(
        self,
        bus: Bus,
        worker: Worker,
        consumer: Consumer,
        config: ConsumerConfig,
        *,
        expects_replays: bool = True,
    ) -> None:
        """`expects_replays` checks for done entries first. The commit refuses them either way."""
        self._expects_replays = expects_replays
        self._bus, self._worker, self._consumer, self._config = bus, worker, consumer, config
        self._outages = 0  # In a row, up to the last release. The next batch counts on from it.
        self._cause = ""
        self.saw_completed_entries = False
        self.retry_at = 0.0  # No work should be taken before this monotonic time.

    async def run_with_retries(self, batch: Batch, *, alone: bool = False) -> None:
        """Retry through an outage, and count any other error against the entry that caused it."""
        outages = self._outages  # Counted for each batch: one outage fails all that are running.
        while True:
            try:
                await self.try_once(batch, alone=alone)
            except Outage as outage:
                outages += 1
                if await self._wait_or_release(batch, outage, outages):
                    return
                batch = replace(batch, new_until=0)  # Only the commit's reply may have been lost.
            else:
                self._outages, self._cause = 0, ""
                return

    async def _wait_or_release(self, batch: Batch, outage: Outage, outages: int) -> bool:
        """Back off. After several outages, release the batch: they may affect only this replica."""
        if str(outage) != self._cause:
            log.warning("waiting", worker=self._worker.group, cause=str(outage))
        self._cause, pause = str(outage), self._config.back_off(outages)
        if outages >= _OUTAGES_BEFORE_RELEASE:
            with suppress(Outage):
                await self._consumer.release_lease(batch.stream, batch.ids, 0)
                self._outages = outages
                self.retry_at = time.monotonic() + max(pause, 2 * self._config.reclaim)
                return True
        await asyncio.sleep(pause)
        return False

    async def try_once(self, batch: Batch, *, alone: bool = False) -> None:
        """Raise an Outage, and count any other error against the entry that caused it."""
        try:
            await (self._run_isolated(batch) if alone else self._run(batch))
        except Outage:
            raise
        except Exception as error:
            if len(batch.entries) == 1:
                await self._fail(batch.entries[0], error)
            else:  # Run them one by one, to find the failing entry and let the others through.
                for single in batch.singles():
                    await self.try_once(single, alone=alone)

    async def _run(self, batch: Batch) -> None:
        is_new = not self._expects_replays or time.monotonic() < batch.new_until
        if is_new and await self._decide_and_commit(batch):
            return
        while True:
            if done := await self._consumer.ack_completed(batch):
                self.saw_completed_entries = True
                batch = batch.without(done)
            if not batch.entries or await self._decide_and_commit(batch):
                return

    async def _decide_and_commit(self, batch: Batch) -> bool:
        worker = self._worker
        decode = self._bus.decode if worker.batch == 1 else self._bus.event_registry.decode
        events = list(map(decode, batch.entries))
        step = Step(
            self._bus,
            key=f"{worker.group}/{batch.stream}/{batch.entries[0].id}",
            events=[event for event in events if isinstance(event, worker.reads)],
        )
        return await self._bus.commit(
            await worker.handle(step) if step.events else (),
            guards=step.guards,
            steps=Acks(batch.stream, worker.group, batch.ids, batch.unbroken),
            manual_entries=_manual_entries(batch.entries, events),
        )

    async def _run_isolated(self, batch: Batch) -> None:
        """Run an entry suspected of crashing workers. Our name stays on its record if we crash."""
        (entry,) = batch.entries
        async with _holding(self._bus.isolation_lock, self._config.isolation) as time_limit:
            record = await self._consumer.failures_of(entry)
            crashes = len(record.unreturned - {self._consumer.name})
            if crashes >= self._config.max_crashes:
                await self._dead_letter(entry, f"{crashes} workers died while running it alone")
                return
            if crashes:  # That may have been another entry's doing, so now none may start.
                time_limit.cancel()
            record.unreturned.add(self._consumer.name)
            await self._consumer.record_failure(entry, record)
            try:
                await self._run(batch)
            except BaseException:
                record.unreturned.discard(self._consumer.name)
                with suppress(Outage):
                    await self._consumer.record_failure(entry, record)
                raise

    async def _fail(self, entry: Entry, error: Exception) -> None:
        if isinstance(error, Malformed):
            await self._dead_letter(entry, str(error))
            return
        cause = f"{type(error).__name__}: {error}"
        record = await self._consumer.failures_of(entry)
        record.failures += 1
        if record.failures >= self._config.max_failures:
            await self._dead_letter(entry, f"failed {record.failures} times: {cause}")
            return
        log.error("step failed", worker=self._worker.group, entry=entry.id, exc_info=error)
        await self._consumer.record_failure(entry, record)
        await self._consumer.release_lease(
            entry.stream, [entry.id], self._config.back_off(record.failures)
        )

    async def _dead_letter(self, entry: Entry, cause: str) -> None:
        subject = entry.subject.decode(errors="replace")
        letter = EntryDeadLettered(
            at=self._bus.clock(),
            about=subject if re.match(SIGNAL_ID_PATTERN, subject) else None,
            worker=self._worker.group,
            source=entry.stream,
            entry_id=entry.id,
            entry_type=one_line(entry.type.decode(errors="replace")),
            error=one_line(cause, 500),
        )
        if await self._bus.commit([letter], steps=Acks(entry.stream, letter.worker, [entry.id])):
            log.error("dead letter", worker=letter.worker, entry=entry.id, cause=letter.error)


@asynccontextmanager
async def _holding(lock: asyncio.Lock, seconds: float) -> AsyncIterator[asyncio.TimerHandle]:
    """Hold the lock for at most `seconds` of the block, or a card could wait for a long job."""
    await lock.acquire()
    release_once = cache(lock.release)
    timer = asyncio.get_running_loop().call_later(seconds, release_once)
    try:
        yield timer
    finally:
        timer.cancel()
        release_once()


def _manual_entries(entries: list[Entry], events: list[Event]) -> list[tuple[str, str]]:
    """The entries that were added by hand, and so are on no trail yet."""
    return [
        (trail, f"{entry.stream} {entry.id}")
        for entry, event in zip(entries, events, strict=True)
        if entry.seq is None
        for trail in event.trails
    ]
