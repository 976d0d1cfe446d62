"""What a service tells the consume loop about itself."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shared.bus.bus import Bus
from shared.bus.step import Step
from shared.events.base import Event, Output


@dataclass(frozen=True)
class Worker:
    """A consumer group and its handler.

    The handler returns what to commit, and may be run again on the same input. If it raises
    Outage, the input waits; if it raises anything else too often, the input is dead-lettered.
    """

    group: str
    reads: tuple[type[Event], ...]  # Other events on the same streams are passed over.
    handle: Callable[[Step[Any]], Awaitable[Sequence[Output]]]
    batch: int = 1  # How many events one step may hold, up to 1,000.
    concurrency: int = 1  # How many steps may run at once; with 1 they keep their order.
    on_rewind: Callable[[Bus], Awaitable[None]] | None = None
    # No card waits for it, so it lets the others in its process go first. It does so only while
    # its batches are not full, and so needs a `batch` above 1.
    low_priority: bool = False

    def __post_init__(self) -> None:
        if self.low_priority and self.batch == 1:
            raise ValueError(f"{self.group} cannot give way with a batch of 1")

    @property
    def streams(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(kind.stream for kind in self.reads))


@dataclass(frozen=True)
class ConsumerConfig:
    """The loop's own timing, in seconds. It is about processes, so it is always real time."""

    tick: float = 1  # Leases are renewed, timers fired and floors raised this often.
    lease: float = 10
    reclaim: float = 3  # So a dead worker's entries wait at most `lease + reclaim`.
    heartbeat: float = 5
    low_priority_delay: float = 0.1  # Long enough for an alert to become a card.
    first_retry: float = 0.5  # Doubles with each failure or outage.
    longest_retry: float = 15
    grace: float = 5  # How long a stop waits for work in hand.
    max_failures: int = 4
    max_crashes: int = 3
    is_one_off: bool = False  # Run for one errand. It has no heartbeat, so is never missed.
    should_skip: Callable[[Event], bool] | None = None  # What a guest leaves to the other members.

    def back_off(self, tries: int) -> float:
        return min(self.longest_retry, self.first_retry * 2.0 ** min(tries - 1, 20))
