"""Runs workers one at a time in a fixed order, so that the same input gives the same history."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from shared.bus.bus import Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Batch
from shared.bus.retries import BatchRunner
from shared.bus.worker import ConsumerConfig, Worker
from shared.core.clock import from_ms
from shared.core.errors import Outage
from shared.events.base import tag_of

MAX_ROUNDS = 100  # An alert needs fewer than ten.

_PAGE = 1000
# The clock does not move during a drain, so a retry would only fail again.
_CONFIG = ConsumerConfig(max_failures=1)


class SequentialRunner:
    """Runs workers for a simulation. Nothing else may consume for their groups meanwhile.

    A step that fails is dead-lettered at once, and an Outage is raised rather than retried.
    """

    def __init__(self, bus: Bus, workers: Sequence[Worker]) -> None:
        self._bus = bus
        self._readers = [_Reader(bus, worker) for worker in workers]
        self._lengths = [0] * len(bus.event_registry.streams)
        self.next_timer: datetime | None = None  # As of the last drain.

    async def join(self) -> None:
        for reader in self._readers:
            await reader.consumer.join()

    async def drain(self) -> None:
        """Run until no group has anything to do, and no timer is due by the bus's clock."""
        for _ in range(MAX_ROUNDS):
            new_types = await self._new_types()
            if ready := [reader for reader in self._readers if reader.types & new_types]:
                for reader in ready:
                    await reader.catch_up()
            elif self.next_timer and self.next_timer <= self._bus.clock():
                await self._bus.fire_timers()
            else:
                return
        raise Outage(f"the workers are still answering each other after {MAX_ROUNDS} rounds")

    async def _new_types(self) -> set[bytes]:
        """The types of the entries added since the last call."""
        streams, connection = self._bus.event_registry.streams, self._bus.connection
        due_ms, self._lengths, types = await connection.script(
            "new_entries", streams, self._lengths
        )
        self.next_timer = from_ms(int(float(due_ms))) if due_ms else None
        return set(types)


class _Reader:
    def __init__(self, bus: Bus, worker: Worker) -> None:
        self.consumer = Consumer(bus, worker.group, worker.streams, _CONFIG.lease)
        self.types = types_read(bus, worker)
        self._runner = BatchRunner(bus, worker, self.consumer, _CONFIG, expects_replays=False)
        self._batch_size = worker.batch

    async def catch_up(self) -> None:
        while True:
            pages = await self.consumer.read(_PAGE, 0)
            for page in pages:
                for batch in split_page(page, self.types, self._batch_size):
                    await self._runner.try_once(batch)
            if all(len(page.entries) < _PAGE for page in pages):
                return


def types_read(bus: Bus, worker: Worker) -> set[bytes]:
    kinds = (kind for kind in bus.event_registry.kinds if issubclass(kind, worker.reads))
    return {tag_of(kind).encode() for kind in kinds}


def split_page(page: Batch, types: set[bytes], size: int) -> Iterator[Batch]:
    """Entries of other types join a neighbouring batch, and so cost no commit."""
    wanted = [n for n, entry in enumerate(page.entries) if entry.type in types]
    for first, end in pairwise([0, *wanted[size::size], len(page.entries)]):
        yield Batch(page.stream, page.entries[first:end], unbroken=True)
