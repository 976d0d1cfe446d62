"""The records that the bus stores beside its events: heartbeats, backlogs and losses."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from shared.events.base import Event

LossKind = Literal["emptied", "rolled back", "deleted"]

_TITLES: dict[LossKind, str] = {
    "emptied": "Redis came back empty",
    "rolled back": "Redis went back to an older copy",
    "deleted": "Entries are missing from Redis",
}


class Heartbeat(msgspec.Struct, frozen=True):
    """One replica's latest heartbeat. A clean stop removes it; after a crash it goes stale."""

    group: str
    host: str
    at: datetime
    started: datetime | None = None
    moved: datetime | None = None  # When it last finished a step, or else started.
    busy_since: datetime | None = None  # When its oldest running step started.
    cause: str | None = None  # The outage that is blocking it.


class Backlog(msgspec.Struct, frozen=True):
    """The entries of one stream that one group has not finished, whether unread or pending."""

    group: str
    stream: str
    waiting: int
    oldest_age_seconds: float | None = None


class Poll(msgspec.Struct, frozen=True):
    """The last round of polling."""

    at: datetime
    failure: str | None = None


class Failures(msgspec.Struct, frozen=True):
    """Consecutive failed runs, and the latest cause."""

    rounds: int
    cause: str


class Memory(msgspec.Struct, frozen=True):
    """What Redis counts against its `maxmemory`."""

    used_bytes: int
    limit_bytes: int

    @property
    def is_full(self) -> bool:
        """True slightly below the limit, where a small write succeeds but a large one fails."""
        return self.used_bytes > self.limit_bytes - 256 * 1024


class HealthData(msgspec.Struct, frozen=True):
    beats: Mapping[str, Heartbeat] = {}  # By replica.
    roster: frozenset[str] = frozenset()  # Every group that has ever had a heartbeat.
    backlogs: Sequence[Backlog] = ()
    used_streams: frozenset[str] = frozenset()
    last_alerts: Mapping[str, datetime] = {}  # By alert source.
    poll: Poll | None = None
    archiving: Failures | None = None
    calls: Sequence[Event] = ()  # The latest few, newest first.


class Loss(msgspec.Struct, frozen=True):
    """Entries that Redis has lost."""

    id: str
    at: datetime  # When it was noticed.
    kind: LossKind
    entries: dict[str, int]  # How many of each stream; 0 if the number is not known.
    text: str
    server_ms: int  # `at` by the clock that entry ids follow.

    @property
    def title(self) -> str:
        return _TITLES[self.kind]


class Reattached(NamedTuple):
    """How many archive segments were registered again after a loss, and how many could not be."""

    recorded: int = 0
    left_out: int = 0
