"""A bus for one process, with no server: trails and timers only, and nothing is encoded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from heapq import heappop, heappush
from itertools import count

from shared.bus.bus import Acks, Bus, Trail
from shared.core.clock import ManualClock
from shared.events.base import Event, Output, Timer

Rank = tuple[object, ...]


class MemoryBus(Bus):
    """It has no connection, so it serves no consumer group, history or read model."""

    def __init__(self, start: datetime) -> None:
        self.clock = self._clock = ManualClock(start)
        self.events: list[Event] = []
        self._trails: defaultdict[str, list[Event]] = defaultdict(list)
        self._timers: list[tuple[datetime, Rank, int, Event]] = []
        self._order = count()

    def store(self, *outputs: Output) -> None:
        for output in outputs:
            if isinstance(output, Timer):
                self.schedule(output.event)
            else:
                self.events.append(output)
                for subject in output.trails:
                    self._trails[subject].append(output)

    def schedule(self, event: Event, rank: Rank = ()) -> None:
        """Hold an event back until its own time. Those of one time are stored in order of rank."""
        heappush(self._timers, (event.at, rank, next(self._order), event))

    def advance_to(self, at: datetime) -> Iterator[Event]:
        """Move the clock, and on the way store and yield each timer's event at its own time."""
        while self._timers and self._timers[0][0] <= at:
            due_at, _, _, event = heappop(self._timers)
            self._clock.set(due_at)
            self.store(event)
            yield event
        self._clock.set(at)

    async def commit(
        self,
        outputs: Sequence[Output],
        *,
        guards: Mapping[str, int] | None = None,
        steps: Acks | None = None,
        manual_entries: Sequence[tuple[str, str]] = (),
    ) -> bool:
        if any(len(self._trails[subject]) != length for subject, length in (guards or {}).items()):
            return False
        self.store(*outputs)
        return True

    async def trail(self, subject: str, last: int | None = None) -> list[Event]:
        return self._trails[subject][-(last or 0) :]

    async def trails(
        self, subjects: Iterable[str], last: int | None = None, *, archived: bool = True
    ) -> dict[str, Trail]:
        trails, first = self._trails, -(last or 0)
        return {each: Trail(len(trails[each]), trails[each][first:]) for each in subjects}
