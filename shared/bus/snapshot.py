"""A namespace as plain values, cut at one sequence number, which any server can take back."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec

from shared.bus.bus import Bus
from shared.bus.entries import RawEntry, id_sort_key
from shared.core.errors import UserError

_PAGE = 500  # Even, so that no pair is cut in two.
_KEYS_AT_ONCE = 100
_WORDS_AT_ONCE = 10_000
_HEARTBEATS = (b"workers", b"roster", b"archiving", b"backup")  # They speak of the old machine.
_ACCOUNTS = (b"floor:", b"done:", b"trouble:")
_STAGING = b"~restoring:"  # Keys wait under this until the last of them is in.
_WRITES = {"string": b"SET", "list": b"RPUSH", "set": b"SADD", "hash": b"HSET", "zset": b"ZADD"}

Command = list[bytes]


class Values(msgspec.Struct, tag="values"):
    """Part of a key. A hash gives fields and values by turns; a sorted set, members and scores."""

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
    accounts: list[Values]  # The keys that commits change in place.

    @property
    def seq(self) -> int:
        return next((int(key.items[0]) for key in self.accounts if key.name == b"seq"), 0)


async def take_snapshot_point(bus: Bus) -> SnapshotPoint:
    """Nothing may be archived from now until the last of its `pieces` has been read."""
    names = set(bus.event_registry.streams)
    async for page in _names(bus, b"", "TYPE", "stream"):
        names.update(name.decode() for name in page if not name.startswith(_STAGING))
    readers: dict[str, bool] = {}  # A floor outlives its group, and is then known by name alone.
    async for page in _names(bus):
        readers |= {n.partition(b":")[2].decode(): True for n in page if n.startswith(_ACCOUNTS)}
    streams, keys = await bus.connection.script("cut", sorted(names), readers)
    return SnapshotPoint(
        [
            StreamEnd(name, last, n, [Group(*g) for g in groups])
            for name, last, n, groups in streams
        ],
        [Values(name, kind.decode(), items) for name, kind, items in keys],
    )


async def snapshot_chunks(bus: Bus, cut: SnapshotPoint) -> AsyncIterator[SnapshotChunk]:
    """Every key as it was at the cut, a page at a time, but for the heartbeats."""
    for account in cut.accounts:
        yield account
    for stream in cut.streams:
        async for entries in _entries(bus, stream):
            yield entries
        yield stream

    ends = {stream.name: id_sort_key(stream.last_id) for stream in cut.streams}
    seq, seen = cut.seq, {*_HEARTBEATS, b"seq", b"timers", *ends}
    async for page in _names(bus):
        names = [name for name in {*page} - seen if not name.startswith((_STAGING, *_ACCOUNTS))]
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
    except ValueError:  # Put there by hand, and copied as it is.
        return True
    # A stream that the cut lacks was either begun since, or deleted before.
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
        pages = await bus.connection.script("page", *(word for pair in asked for word in pair))
        for (name, _), (kind, cursor, items) in zip(asked, pages, strict=True):
            if items:
                yield Values(name, kind.decode(), items)
            if cursor != b"0":
                unread.append((name, cursor))


async def is_empty(bus: Bus) -> bool:
    """What an interrupted restore left behind does not count."""
    async for page in _names(bus):
        if any(not name.startswith(_STAGING) for name in page):
            return False
    return True


async def stage(bus: Bus, stored: Iterable[SnapshotChunk]) -> None:
    """Write pieces where no worker looks, in place of any left there before."""
    await discard_staged(bus)
    words: list[bytes | int] = []
    for piece in stored:
        for command in _commands(_prefix(bus) + _STAGING + piece.name, piece):
            words += (len(command), *command)
        if len(words) >= _WORDS_AT_ONCE:
            await bus.connection.script("fill", *words)
            words = []
    await bus.connection.script("fill", *words)


async def discard_staged(bus: Bus) -> None:
    async for page in _names(bus, _STAGING):
        await bus.connection.call("UNLINK", *(_prefix(bus) + name for name in page))


async def promote_staged(bus: Bus) -> bool:
    """Make all that is staged the namespace, in one step. False if it is no longer empty."""
    return bool(await bus.connection.script("unveil", _STAGING))


def _commands(key: bytes, piece: SnapshotChunk) -> Iterator[Command]:
    match piece:
        case Values(kind=kind, items=items):
            for page in _pages(items):
                yield [_WRITES[kind], key, *(reversed(page) if kind == "zset" else page)]
        case Entries(entries=entries):
            yield from ([b"XADD", key, entry_id, *fields] for entry_id, fields in entries)
        case StreamEnd(last_id=last_id):
            if last_id != b"0-0" and piece.length:
                yield [b"XSETID", key, last_id]
            elif last_id != b"0-0":  # An empty stream is made by adding an entry and keeping none.
                yield [b"XADD", key, b"MAXLEN", b"0", last_id, b"", b""]
            for group in piece.groups:
                yield [b"XGROUP", b"CREATE", key, group.name, group.last_delivered, b"MKSTREAM"]
                # Pending since long ago, so the first member to start takes them over.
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
