"""A worker's definition, and the consume loop's settings."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from shared.bus.bus import Bus
from shared.bus.step import Step
from shared.events.base import Event, Output, Timer


@dataclass(frozen=True)
class Worker:
    """A consumer group and its handler.

    The handler returns what to commit, and may be run again on the same input. If it raises Outage,
    the input is retried without limit. If it raises anything else too often, the input is dead-
    lettered.
    """

    group: str
    reads: tuple[type[Event], ...]  # Other events on the same streams are skipped.
    handle: Callable[[Step[Any]], Awaitable[Sequence[Output]]]
    batch: int = 1  # How many events one step may hold, up to 1,000.
    concurrency: int = 1  # How many steps may run at once; with 1 they keep their order.
    on_rewind: Callable[[Bus], Awaitable[None]] | None = None
    # A schedule's next timers after a given time. Set at the start, and after history is lost.
    next_timers: Callable[[datetime], Sequence[Timer]] | None = None
    # Wait until the process's other workers have been idle for `low_priority_delay`.
    low_priority: bool = False

    @property
    def streams(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(kind.stream for kind in self.reads))


@dataclass(frozen=True)
class ConsumerConfig:
    """The consume loop's settings. Times are in seconds of real time, not of the injected clock."""

    tick: float = 1  # Leases are renewed, timers fired and floors raised this often.
    lease: float = 10
    reclaim: float = 3  # So a dead worker's entries wait at most `lease + reclaim`.
    heartbeat: float = 5
    low_priority_delay: float = 0.1  # Long enough for an alert to become a card.
    first_retry: float = 0.5  # Doubles with each failure or outage.
    longest_retry: float = 15
    grace: float = 5  # How long a shutdown waits for work in progress.
    isolation: float = 5  # How long an entry's first run alone keeps the next one waiting.
    max_failures: int = 4
    max_crashes: int = 3
    is_one_off: bool = False  # Runs for one command. It has no heartbeat, so raises no alarm.
    should_skip: Callable[[Event], bool] | None = None  # Events to leave to other consumers.

    def back_off(self, tries: int) -> float:
        return min(self.longest_retry, self.first_retry * 2.0 ** min(tries - 1, 20))
