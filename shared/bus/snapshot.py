"""Exports a namespace as plain values at one sequence number, and imports it on any server."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec

from shared.bus.bus import Bus
from shared.bus.cached_answers import CACHE_PREFIX
from shared.bus.entries import RawEntry, id_sort_key
from shared.core.errors import UserError

_PAGE = 500  # Even, so that no pair is cut in two.
_KEYS_AT_ONCE = 100
_ARGUMENTS_AT_ONCE = 10_000
_STATUS_KEYS = (b"workers", b"roster", b"archiving", b"backup", b"leases")  # Of one machine.
_GROUP_STATE = (b"floor:", b"done:", b"trouble:")
_STAGING = b"~restoring:"  # The prefix of restored keys until all have been written.
_NOT_COPIED = (_STAGING, CACHE_PREFIX.encode(), *_GROUP_STATE)
_WRITES = {"string": b"SET", "list": b"RPUSH", "set": b"SADD", "hash": b"HSET", "zset": b"ZADD"}

Command = list[bytes]


class Values(msgspec.Struct, tag="values"):
    """Part of a key. A hash alternates fields and values; a sorted set, members and scores."""

    name: bytes
    kind: Literal["string", "list", "set", "hash", "zset"]
    items: list[bytes]


class Entries(msgspec.Struct, tag="entries"):
    """Part of a stream."""

    name: bytes
    entries: list[RawEntry]


class Group(NamedTuple):
    name: bytes
    last_delivered: bytes
    pending: list[bytes]


class StreamEnd(msgspec.Struct, tag="end"):
    """Follows the last of a stream's entries."""

    name: bytes
    last_id: bytes
    length: int
    groups: list[Group]


SnapshotChunk = Values | Entries | StreamEnd


class SnapshotPoint(NamedTuple):
    streams: list[StreamEnd]
    mutable_keys: list[Values]  # The keys that commits change in place.

    @property
    def seq(self) -> int:
        return next((int(key.items[0]) for key in self.mutable_keys if key.name == b"seq"), 0)


async def take_snapshot_point(bus: Bus) -> SnapshotPoint:
    """Nothing may be archived from now until `snapshot_chunks` has been read to the end."""
    names = set(bus.event_registry.streams)
    async for page in _names(bus, b"", "TYPE", "stream"):
        names.update(name.decode() for name in page if not name.startswith(_STAGING))
    readers: dict[str, bool] = {}  # A floor outlives its group, and is then known by name alone.
    async for page in _names(bus):
        readers |= {n.partition(b":")[2].decode(): True for n in page if n.startswith(_GROUP_STATE)}
    streams, keys = await bus.connection.script("snapshot_point", sorted(names), readers)
    return SnapshotPoint(
        [
            StreamEnd(name, last, n, [Group(*g) for g in groups])
            for name, last, n, groups in streams
        ],
        [Values(name, kind.decode(), items) for name, kind, items in keys],
    )


async def snapshot_chunks(bus: Bus, point: SnapshotPoint) -> AsyncIterator[SnapshotChunk]:
    """Every key as it was at the snapshot point, a page at a time, except the status keys."""
    for key in point.mutable_keys:
        yield key
    for stream in point.streams:
        async for entries in _entries(bus, stream):
            yield entries
        yield stream

    ends = {stream.name: id_sort_key(stream.last_id) for stream in point.streams}
    seq, seen = point.seq, {*_STATUS_KEYS, b"seq", b"timers", *ends}
    async for page in _names(bus):
        names = [name for name in {*page} - seen if not name.startswith(_NOT_COPIED)]
        seen.update(names)  # A scan may give a key twice.
        async for values in _values(bus, names):
            if values.name.startswith(b"trail:") and values.kind == "list":
                values.items = [place for place in values.items if _is_within(place, ends, seq)]
            if values.items:
                yield values


def _is_within(place: bytes, ends: dict[bytes, tuple[int, int]], seq: int) -> bool:
    stream, _, entry_id = place.partition(b" ")
    try:
        order = id_sort_key(entry_id)
    except ValueError:  # Added by hand, so copied unchanged.
        return True
    # A stream missing from the snapshot point was either created after it or deleted before.
    return order <= ends[stream] if stream in ends else 0 < order[1] <= seq


async def _entries(bus: Bus, stream: StreamEnd) -> AsyncIterator[Entries]:
    key, start, count = _prefix(bus) + stream.name, b"-", 0
    while count < stream.length:
        page = await bus.connection.call("XRANGE", key, start, stream.last_id, "COUNT", _PAGE)
        if not page:
            raise UserError(f"{key.decode()} was trimmed during the backup: run it again")
        yield Entries(stream.name, page)
        start, count = b"(" + page[-1][0], count + len(page)


async def _values(bus: Bus, names: list[bytes]) -> AsyncIterator[Values]:
    unread = [(name, b"0") for name in names]
    while unread:
        asked, unread = unread[:_KEYS_AT_ONCE], unread[_KEYS_AT_ONCE:]
        pages = await bus.connection.script("read_keys", *(word for pair in asked for word in pair))
        for (name, _), (kind, cursor, items) in zip(asked, pages, strict=True):
            if items:
                yield Values(name, kind.decode(), items)
            if cursor != b"0":
                unread.append((name, cursor))


async def is_empty(bus: Bus) -> bool:
    """Whether the namespace has no keys, apart from those of an interrupted restore."""
    async for page in _names(bus):
        if any(not name.startswith(_STAGING) for name in page):
            return False
    return True


async def stage(bus: Bus, stored: Iterable[SnapshotChunk]) -> None:
    """Write chunks under a staging prefix that no worker reads, replacing any earlier ones."""
    await discard_staged(bus)
    arguments: list[bytes | int] = []
    for chunk in stored:
        for command in _commands(_prefix(bus) + _STAGING + chunk.name, chunk):
            arguments += (len(command), *command)
        if len(arguments) >= _ARGUMENTS_AT_ONCE:
            await bus.connection.script("run_commands", *arguments)
            arguments = []
    await bus.connection.script("run_commands", *arguments)


async def discard_staged(bus: Bus) -> None:
    async for page in _names(bus, _STAGING):
        await bus.connection.call("UNLINK", *(_prefix(bus) + name for name in page))


async def promote_staged(bus: Bus) -> bool:
    """Atomically give staged keys their real names. False if the namespace is no longer empty."""
    return bool(await bus.connection.script("promote_staged", _STAGING))


def _commands(key: bytes, chunk: SnapshotChunk) -> Iterator[Command]:
    match chunk:
        case Values(kind=kind, items=items):
            for page in _pages(items):
                yield [_WRITES[kind], key, *(reversed(page) if kind == "zset" else page)]
        case Entries(entries=entries):
            yield from ([b"XADD", key, entry_id, *fields] for entry_id, fields in entries)
        case StreamEnd(last_id=last_id):
            if last_id != b"0-0" and chunk.length:
                yield [b"XSETID", key, last_id]
            elif last_id != b"0-0":  # An empty stream is made by adding an entry and keeping none.
                yield [b"XADD", key, b"MAXLEN", b"0", last_id, b"", b""]
            for group in chunk.groups:
                yield [b"XGROUP", b"CREATE", key, group.name, group.last_delivered, b"MKSTREAM"]
                # Marked as idle for a long time, so the first consumer to start claims them.
                overdue = b"TIME 1 RETRYCOUNT 0 FORCE JUSTID".split()
                for ids in _pages(group.pending):
                    yield [b"XCLAIM", key, group.name, b"restored", b"0", *ids, *overdue]


async def _names(bus: Bus, start: bytes = b"", *options: str) -> AsyncIterator[list[bytes]]:
    prefix, cursor = _prefix(bus), b""
    while cursor != b"0":
        cursor, keys = await bus.connection.call(
            "SCAN", cursor or 0, "MATCH", prefix + start + b"*", "COUNT", 1000, *options
        )
        if keys:
            yield [key.removeprefix(prefix) for key in keys]


def _pages(items: list[bytes]) -> Iterator[list[bytes]]:
    return (items[first : first + _PAGE] for first in range(0, len(items), _PAGE))


def _prefix(bus: Bus) -> bytes:
    return bus.connection.prefix.encode()
