"""The bus: commits events atomically, and reads the trails that index them."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

import msgspec
from redis.asyncio import Redis

from shared.bus.archive.reader import ArchiveReader
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.connection import client_for
from shared.bus.entries import (
    Entry,
    EventRegistry,
    Label,
    Malformed,
    RawEntry,
    encode,
    entries_from,
    id_sort_key,
)
from shared.bus.format_version import FORMAT, FormatCheckedConnection
from shared.bus.priority import BusyPeriod
from shared.core.clock import Clock, from_ms, to_ms, wall_clock
from shared.events import EVENTS
from shared.events.base import Event, Output, Timer, tag_of
from shared.events.bus_events import EntryLost
from shared.events.health_records import Loss

E = TypeVar("E", bound=Event)

_TIMERS_AT_ONCE = 100
_HISTORY_LOST = -2
_SMALL_CACHED, _LARGE_CACHED, _SMALL_BYTES = 256, 4, 4096


class Trail(NamedTuple):
    length: int  # Of the whole trail, however few of its events were asked for.
    events: list[Event]


class RedisTrail(NamedTuple):
    """The part of a trail that is still in Redis."""

    length: int
    archived: int  # How many of its first events are only in the archive.
    entries: list[Entry | EntryLost]


class Acks(msgspec.Struct):
    """Entries of one stream, in ascending order, that one group has finished processing."""

    stream: str
    group: str
    ids: list[str]
    unbroken: bool = False  # No other entry of the stream lies between them.


class _Plan(msgspec.Struct, omit_defaults=True):
    """The input of `lua/commit.lua`."""

    format: int
    labels: Sequence[Label]
    guards: Mapping[str, int] | None = None
    steps: Acks | None = None
    manual_entries: Sequence[tuple[str, str]] | None = None
    timers: Sequence[tuple[str, str]] | None = None  # When each is due, and the timer itself.
    fired: Sequence[str] | None = None
    min_seq: int = 0  # The highest sequence number that Redis is known to have reached.


class LossMonitor(Protocol):
    """The part of `recovery.watermark.Watermark` that the bus and its readers use."""

    seq: int
    committed: asyncio.Event
    next_loss: asyncio.Event

    @property
    def open_losses(self) -> list[Loss]: ...
    def is_unchanged_since(self, moment: float) -> bool: ...
    async def check(self) -> None: ...
    async def record_gaps(self, gaps: Mapping[str, str]) -> bool: ...


class Bus:
    """An async context manager. Any method raises Outage while Redis is unreachable."""

    def __init__(
        self,
        redis: str | Redis,
        namespace: str = "committee",
        clock: Clock = wall_clock,
        events: Iterable[type[Event]] = EVENTS,
        archive: Path | None = None,
    ) -> None:
        self.connection = FormatCheckedConnection(
            client_for(redis) if isinstance(redis, str) else redis, namespace
        )
        self.archive_reader = ArchiveReader(self.connection, archive)
        self.clock = clock
        self.event_registry = EventRegistry(events)
        # Every signal reads the same lessons and admissions again, and an entry never changes.
        self._decode_small = lru_cache(_SMALL_CACHED)(self.event_registry.decode)
        self._decode_large = lru_cache(_LARGE_CACHED)(self.event_registry.decode)
        # Held while an entry suspected of crashing workers runs, so only one can be blamed.
        self.isolation_lock = asyncio.Lock()
        self.busy_period = BusyPeriod()
        self.watermark: LossMonitor | None = None  # Set by `monitor_data_loss`.

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.connection.close()

    async def append(self, *outputs: Output) -> None:
        """Commit with no guards. After an Outage, the outputs may or may not have been stored."""
        await self.commit(outputs)

    async def check_writable(self) -> None:
        """Make an empty commit, which raises Outage if the server is full or read-only."""
        await self.commit(())

    async def commit(
        self,
        outputs: Sequence[Output],
        *,
        guards: Mapping[str, int] | None = None,
        steps: Acks | None = None,
        manual_entries: Sequence[tuple[str, str]] = (),
    ) -> bool:
        """Store all the outputs, or none if a guarded trail has grown or a step is already done.

        `guards` gives each trail's length when it was read. `manual_entries` are entries added with
        XADD, as (trail, "stream id"): this commit adds them to their trails.
        """
        labels, lines = encode([each for each in outputs if not isinstance(each, Timer)])
        timers = [_stored_timer(each.event) for each in outputs if isinstance(each, Timer)]
        plan = _Plan(FORMAT, labels, guards, steps, manual_entries, timers)
        return await self._commit(plan, lines)

    async def _commit(self, plan: _Plan, lines: str | bytes) -> bool:
        """If Redis has lost history, recover from that before writing anything."""
        if not (watermark := self.watermark):
            return bool(await self.connection.script("commit", plan, lines))
        plan.min_seq = watermark.seq
        while (reply := await self.connection.script("commit", plan, lines)) == _HISTORY_LOST:
            await watermark.check()
        if plan.labels or plan.timers:
            watermark.committed.set()
        return bool(reply)

    def is_unchanged_since(self, moment: float) -> bool:
        """Whether nothing was stored from that monotonic time up to the watermark's last check.

        It costs no round trip, so that an idle process polls Redis for one thing and not several.
        """
        return self.watermark is not None and self.watermark.is_unchanged_since(moment)

    async def fire_timers(self) -> None:
        """Append every timer that is due. It is safe for several processes to do this at once."""
        now_ms = to_ms(self.clock())
        key = self.connection.prefix + "timers"
        while due := await self.connection.call(
            "ZRANGEBYSCORE", key, "-inf", now_ms, "LIMIT", 0, _TIMERS_AT_ONCE
        ):
            timers = [msgspec.json.decode(timer, type=tuple[Label, str]) for timer in due]
            plan = _Plan(
                FORMAT, [label for label, _ in timers], fired=[timer.decode() for timer in due]
            )
            await self._commit(plan, "".join(line for _, line in timers))

    async def timers(self, kind: type[E]) -> list[E]:
        """The timers of one kind that have yet to fire, soonest first."""
        stored = await self.connection.call("ZRANGE", self.connection.prefix + "timers", 0, -1)
        timers = (msgspec.json.decode(timer, type=tuple[Label, str]) for timer in stored)
        return [
            msgspec.json.decode(data, type=kind)
            for (_, tag, *_), data in timers
            if tag == tag_of(kind)
        ]

    async def trail(self, subject: str, last: int | None = None) -> list[Event]:
        """A subject's events in order, or the `last` few of them."""
        return (await self.trails([subject], last))[subject].events

    async def trails(
        self, subjects: Iterable[str], last: int | None = None, *, archived: bool = True
    ) -> dict[str, Trail]:
        """Read several trails as of one instant. Raises Outage rather than return a partial trail.

        With `archived=False`, events that are only in the archive count towards the length but are
        not returned. The same goes for a deleted entry, unless the trail `shows_gaps`.
        """
        listed = await self.redis_trails(subjects, last)
        if self.watermark and (gaps := _gaps(listed)) and await self.watermark.record_gaps(gaps):
            listed = await self.redis_trails(listed, last)  # It may have restored entries.
        wanted = [
            (subject, positions)
            for subject, each in listed.items()
            if archived
            and (positions := range(max(each.length - last, 0) if last else 0, each.archived))
        ]
        if wanted:
            for (subject, _), start in zip(
                wanted, await self.archive_reader.trails(wanted), strict=True
            ):
                listed[subject].entries[:0] = start
        shows_gaps = self.event_registry.shows_gaps
        return {
            subject: Trail(
                each.length,
                [self.to_event(e) for e in each.entries if type(e) is Entry or shows_gaps(subject)],
            )
            for subject, each in listed.items()
        }

    async def trail_marks(
        self, subject: str, number: int, stream: str = ""
    ) -> tuple[int, str, str, int]:
        """A trail's length, references to its last event and its `number`th, and a count.

        A reference is "" if there is none. The count is how many more events the trail lists than
        `stream` has, so it changes when entries are deleted. A reader that keeps a fold learns from
        these whether it is current, and reads no entry.
        """
        reply = await self.connection.script("trail_marks", subject, number, stream)
        length, last, wanted, stored = reply
        return length, last.decode(), wanted.decode(), length - stored

    async def redis_trails(
        self, subjects: Iterable[str], last: int | None = None
    ) -> dict[str, RedisTrail]:
        wanted = list(dict.fromkeys(subjects))
        replies = await self.connection.script("read_trails", -last if last else 0, wanted)
        return {
            subject: RedisTrail(
                length, archived, [await self._trail_entry(subject, *at) for at in found]
            )
            for subject, (length, archived, found) in zip(wanted, replies, strict=True)
        }

    async def entry(self, stream: str, entry_id: str) -> Entry | None:
        """One entry, from its stream or else from the archive."""
        raw = await self.connection.call(
            "XRANGE", self.connection.prefix + stream, entry_id, entry_id
        )
        return (
            entries_from(stream, raw)[0]
            if raw
            else await self.archive_reader.entry(stream, entry_id)
        )

    async def _trail_entry(
        self, subject: str, stream: bytes, raw: RawEntry | bytes
    ) -> Entry | EntryLost:
        if not isinstance(raw, bytes):
            return entries_from(stream.decode(), [raw])[0]
        source, entry_id = stream.decode(), raw.decode()
        at = from_ms(min(id_sort_key(entry_id)[0], to_ms(self.clock())))
        lost = EntryLost(at=at, about=subject, source=source, entry_id=entry_id)
        return await self.archive_reader.entry(source, entry_id) or lost

    def decode(self, entry: Entry) -> Event:
        """Cached, since several workers of one process read each new context and card."""
        is_small = len(entry.data) <= _SMALL_BYTES
        return self._decode_small(entry) if is_small else self._decode_large(entry)

    def to_event(self, entry: Entry | EntryLost) -> Event:
        if isinstance(entry, EntryLost):
            return entry
        try:
            return self.decode(entry)
        except Malformed as error:  # Not the current entry's fault, and unsafe to skip.
            raise ArchiveUnreadable(
                f"{entry.stream} {entry.id} needs a newer version of Committee: {error}"
            ) from None


def _gaps(listed: Mapping[str, RedisTrail]) -> dict[str, str]:
    """The latest deleted id of each stream on these trails."""
    lost = [e for each in listed.values() for e in each.entries if isinstance(e, EntryLost)]
    return {
        each.source: each.entry_id for each in sorted(lost, key=lambda e: id_sort_key(e.entry_id))
    }


def _stored_timer(event: Event) -> tuple[str, str]:
    [label], line = encode([event])
    due_ms = to_ms(event.at + timedelta(microseconds=999))  # Rounded up: it must never fire early.
    return str(due_ms), msgspec.json.encode((label, line.decode())).decode()
