"""Workers that take turns in a fixed order, so that the same input gives the same history."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from shared.bus.bus import Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch
from shared.bus.retries import Attempts
from shared.bus.worker import ConsumerConfig, Worker
from shared.core.clock import from_ms
from shared.core.errors import Outage
from shared.events.base import tag_of

MAX_ROUNDS = 100  # An alert needs fewer than ten.

_PAGE = 1000
# Nothing changes while the clock stands still, so a second try could only fail again.
_PACE = ConsumerConfig(max_failures=1)


class Stepper:
    """Nothing else may consume for these groups meanwhile.

    A step that fails is a dead letter at once, and an Outage is raised rather than waited out.
    """

    def __init__(self, bus: Bus, workers: Sequence[Worker]) -> None:
        self._bus = bus
        self._readers = [_Reader(bus, worker) for worker in workers]
        self._lengths = [0] * len(bus.event_registry.streams)
        self.next_timer: datetime | None = None  # As of the last drain.

    async def join(self) -> None:
        for reader in self._readers:
            await reader.member.join()

    async def drain(self) -> None:
        """Run until no group has anything to do, and no timer is due by the bus's clock."""
        for _ in range(MAX_ROUNDS):
            news = await self._survey()
            if woken := [reader for reader in self._readers if reader.types & news]:
                for reader in woken:
                    await reader.catch_up()
            elif self.next_timer and self.next_timer <= self._bus.clock():
                await self._bus.fire_timers()
            else:
                return
        raise Outage(f"the workers are still answering each other after {MAX_ROUNDS} rounds")

    async def _survey(self) -> set[bytes]:
        """The types of the entries that have been added since the last survey."""
        streams, link = self._bus.event_registry.streams, self._bus.connection
        due_ms, self._lengths, types = await link.script("survey", streams, self._lengths)
        self.next_timer = from_ms(int(float(due_ms))) if due_ms else None
        return set(types)


class _Reader:
    def __init__(self, bus: Bus, worker: Worker) -> None:
        self.member = Consumer(bus, worker.group, worker.streams, _PACE.lease)
        kinds = (kind for kind in bus.event_registry.kinds if issubclass(kind, worker.reads))
        self.types = {tag_of(kind).encode() for kind in kinds}
        self._attempts = Attempts(bus, worker, self.member, _PACE, expects_replays=False)
        self._most = worker.batch

    async def catch_up(self) -> None:
        while True:
            pages = await self.member.read(_PAGE, 0)
            for page in pages:
                for batch in self._batches(page):
                    await self._attempts.try_once(batch)
            if all(len(page.entries) < _PAGE for page in pages):
                return

    def _batches(self, page: Batch) -> Iterator[Batch]:
        """Entries that the worker passes over go with their neighbours, and cost no commit."""
        wanted = [n for n, entry in enumerate(page.entries) if entry.type in self.types]
        for first, end in pairwise([0, *wanted[self._most :: self._most], len(page.entries)]):
            yield Batch(page.stream, page.entries[first:end], unbroken=True)
