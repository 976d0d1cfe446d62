"""The raw signs from which health is judged."""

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
    """One replica's last word. A clean stop removes it, and a kill leaves it to grow old."""

    group: str
    host: str
    at: datetime
    started: datetime | None = None
    moved: datetime | None = None  # When it last finished a step, or else started.
    busy_since: datetime | None = None  # When it began the oldest step that it has in hand.
    cause: str | None = None  # The outage that it is waiting out.


class Backlog(msgspec.Struct, frozen=True):
    """What one group has yet to finish on one stream, whether unread or held."""

    group: str
    stream: str
    waiting: int
    oldest_age_seconds: float | None = None


class Poll(msgspec.Struct, frozen=True):
    """The last round of polling."""

    at: datetime
    failure: str | None = None


class Failures(msgspec.Struct, frozen=True):
    """Rounds that have failed since the last that worked."""

    rounds: int
    cause: str


class Memory(msgspec.Struct, frozen=True):
    """What Redis counts against its `maxmemory`."""

    used_bytes: int
    limit_bytes: int

    @property
    def is_full(self) -> bool:
        """A command's own bytes count, so near the limit a probe passes and a card fails."""
        return self.used_bytes > self.limit_bytes - 256 * 1024


class HealthData(msgspec.Struct, frozen=True):
    beats: Mapping[str, Heartbeat] = {}  # By replica.
    roster: frozenset[str] = frozenset()  # Every group that has ever had a heartbeat.
    backlogs: Sequence[Backlog] = ()
    used_streams: frozenset[str] = frozenset()
    heard: Mapping[str, datetime] = {}  # By alert source.
    poll: Poll | None = None
    archiving: Failures | None = None
    calls: Sequence[Event] = ()  # The latest few, newest first.


class Loss(msgspec.Struct, frozen=True):
    """History that Redis once held and no longer does."""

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
    """What became of the archive's segments that Redis had forgotten."""

    recorded: int = 0
    left_out: int = 0
