"""Seeing one batch through to its end: a commit, a later retry or a dead letter."""

import asyncio
import re
import time
from contextlib import suppress

import structlog
from msgspec.structs import replace

from shared.bus.bus import Acks, Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch, Entry, Malformed
from shared.bus.step import Step
from shared.bus.worker import ConsumerConfig, Worker
from shared.core.errors import Outage
from shared.events.base import SIGNAL_ID_PATTERN, Event
from shared.events.bus_events import EntryDeadLettered
from shared.formats.text import one_line

log = structlog.get_logger()

_OUTAGES_BEFORE_HANDING_BACK = 3


class Attempts:
    def __init__(
        self,
        bus: Bus,
        worker: Worker,
        member: Consumer,
        consumer_config: ConsumerConfig,
        *,
        expects_replays: bool = True,
    ) -> None:
        """Either way the commit refuses a done step: looking first only spares its handler."""
        self._expects_replays = expects_replays
        self._bus, self._worker, self._member, self._consumer_config = (
            bus,
            worker,
            member,
            consumer_config,
        )
        self._outages, self._cause = 0, ""
        self.saw_completed_entries = False
        self.retry_at = 0.0  # No work should be taken before this monotonic time.

    async def run_with_retries(self, batch: Batch, *, alone: bool = False) -> None:
        """Wait out any outage, and count any other error against the entry that caused it."""
        while True:
            try:
                await self.try_once(batch, alone=alone)
            except Outage as outage:
                if await self._wait_or_hand_back(batch, outage):
                    return
                batch = replace(batch, new_until=0)  # Only the commit's reply may have been lost.
            else:
                self._outages, self._cause = 0, ""
                return

    async def _wait_or_hand_back(self, batch: Batch, outage: Outage) -> bool:
        """An outage that lasts may be ours alone, so we rest long enough for a replica to try."""
        if str(outage) != self._cause:
            log.warning("waiting", worker=self._worker.group, cause=str(outage))
        self._outages, self._cause = self._outages + 1, str(outage)
        pause = self._consumer_config.back_off(self._outages)
        if self._outages >= _OUTAGES_BEFORE_HANDING_BACK:
            with suppress(Outage):
                await self._member.release_lease(batch.stream, batch.ids, 0)
                self.retry_at = time.monotonic() + max(pause, 2 * self._consumer_config.reclaim)
                return True
        await asyncio.sleep(pause)
        return False

    async def try_once(self, batch: Batch, *, alone: bool = False) -> None:
        """Raise an Outage, and count any other error against the entry that caused it."""
        try:
            await (self._run_alone(batch) if alone else self._run(batch))
        except Outage:
            raise
        except Exception as error:
            if len(batch.entries) == 1:
                await self._fail(batch.entries[0], error)
            else:  # Find the one at fault, and let the others through in order.
                for single in batch.singles():
                    await self.try_once(single, alone=alone)

    async def _run(self, batch: Batch) -> None:
        is_new = not self._expects_replays or time.monotonic() < batch.new_until
        if is_new and await self._decide_and_commit(batch):
            return
        while True:
            if done := await self._member.ack_completed(batch):
                self.saw_completed_entries = True
                batch = batch.without(done)
            if not batch.entries or await self._decide_and_commit(batch):
                return

    async def _decide_and_commit(self, batch: Batch) -> bool:
        worker = self._worker
        events = [self._bus.event_registry.decode(entry) for entry in batch.entries]
        step = Step(
            self._bus,
            key=f"{worker.group}/{batch.stream}/{batch.entries[0].id}",
            events=[event for event in events if isinstance(event, worker.reads)],
        )
        return await self._bus.commit(
            await worker.handle(step) if step.events else (),
            guards=step.guards,
            steps=Acks(batch.stream, worker.group, batch.ids, batch.unbroken),
            strays=_strays(batch.entries, events),
        )

    async def _run_alone(self, batch: Batch) -> None:
        """Run a suspect with our name against it, which stays there only if we die."""
        (entry,) = batch.entries
        async with self._bus.isolation_lock:
            trouble = await self._member.trouble(entry)
            deaths = len(trouble.unreturned - {self._member.name})
            if deaths >= self._consumer_config.max_crashes:
                await self._bury(entry, f"{deaths} workers died while running it alone")
                return
            trouble.unreturned.add(self._member.name)
            await self._member.record_failure(entry, trouble)
            try:
                await self._run(batch)
            except BaseException:
                trouble.unreturned.discard(self._member.name)
                with suppress(Outage):
                    await self._member.record_failure(entry, trouble)
                raise

    async def _fail(self, entry: Entry, error: Exception) -> None:
        if isinstance(error, Malformed):
            await self._bury(entry, str(error))
            return
        cause = f"{type(error).__name__}: {error}"
        trouble = await self._member.trouble(entry)
        trouble.failures += 1
        if trouble.failures >= self._consumer_config.max_failures:
            await self._bury(entry, f"failed {trouble.failures} times: {cause}")
            return
        log.error("step failed", worker=self._worker.group, entry=entry.id, exc_info=error)
        await self._member.record_failure(entry, trouble)
        await self._member.release_lease(
            entry.stream, [entry.id], self._consumer_config.back_off(trouble.failures)
        )

    async def _bury(self, entry: Entry, cause: str) -> None:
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


def _strays(entries: list[Entry], events: list[Event]) -> list[tuple[str, str]]:
    """Entries added by hand are on no trail yet."""
    return [
        (trail, f"{entry.stream} {entry.id}")
        for entry, event in zip(entries, events, strict=True)
        if entry.seq is None
        for trail in event.trails
    ]
