"""Transactions: guarded trail reads, and external calls that are recorded and made only once."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from typing import Generic, TypeVar

import msgspec

from shared.bus.bus import Bus
from shared.events.base import Event, Output, SignalTimerEvent
from shared.events.bus_events import AnswerRecorded, answer_trail

E_co = TypeVar("E_co", bound=Event, covariant=True)
T = TypeVar("T")


class Transaction:
    """One attempt at a decision. It commits only if no trail that it read has grown since."""

    def __init__(self, bus: Bus) -> None:
        self.bus = bus
        self.guards: dict[str, int] = {}

    def now(self) -> datetime:
        return self.bus.clock()

    async def trail(self, subject: str, last: int | None = None) -> list[Event]:
        return (await self.trails([subject], last))[subject]

    async def trails(
        self, subjects: Iterable[str], last: int | None = None, *, archived: bool = True
    ) -> dict[str, list[Event]]:
        trails = await self.bus.trails(subjects, last, archived=archived)
        for subject, trail in trails.items():
            self.guards.setdefault(subject, trail.length)
        return {subject: trail.events for subject, trail in trails.items()}


async def transact(
    bus: Bus, decide: Callable[[Transaction], Awaitable[Sequence[Output]]]
) -> Sequence[Output]:
    """Decide and commit outside the consume loop, and retry if a trail changed in between."""
    while True:
        transaction = Transaction(bus)
        outputs = await decide(transaction)
        if not outputs or await bus.commit(outputs, guards=transaction.guards):
            return outputs


class Step(Transaction, Generic[E_co]):
    """A transaction over input events: one event, unless the worker asks for batches."""

    def __init__(self, bus: Bus, key: str, events: Sequence[E_co]) -> None:
        super().__init__(bus)
        self.key = key  # The group and the input entry: the same on every try, by any replica.
        self.events = events

    def now(self) -> datetime:
        """Never before a signal's timer: it fires once, perhaps by a clock that was ahead."""
        now = self.bus.clock()
        if len(self.events) == 1 and isinstance(timer := self.events[0], SignalTimerEvent):
            return max(now, timer.at)
        return now

    @property
    def event(self) -> E_co:
        (event,) = self.events
        return event

    async def once(self, name: str, call: Callable[[], Awaitable[T]], kind: type[T]) -> T:
        """Return this step's recorded answer of that name, or make the call and record its answer.

        A call that is in flight at a crash is made again. If two replicas both call, both get the
        answer that was stored first.
        """
        subject, trail = self.event.subject, answer_trail(self.key, name)
        while True:
            earlier = (await self.bus.trails([trail]))[trail]
            for recorded in earlier.events:
                if isinstance(recorded, AnswerRecorded):
                    return msgspec.convert(recorded.value, kind)
            value = msgspec.to_builtins(await call())
            answer = AnswerRecorded(
                at=self.now(), about=subject, step=self.key, name=name, value=value
            )
            if await self.bus.commit([answer], guards={trail: earlier.length}):
                if subject in self.guards:
                    self.guards[subject] += 1  # Our own answer must not force a retry.
                return msgspec.convert(value, kind)
