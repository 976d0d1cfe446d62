"""Reads committed events from all streams, in sequence order."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from shared.bus.bus import Bus
from shared.bus.entries import Entry, Malformed, entries_from
from shared.bus.entries import StreamPosition as StreamPosition
from shared.bus.worker import ConsumerConfig
from shared.core.clock import to_ms
from shared.core.errors import Outage
from shared.events.base import Event

_PAGE = 500

Cursor = dict[str, StreamPosition]


class _Committed(NamedTuple):
    seq: int
    entry: Entry
    event: Event


async def last_seq(bus: Bus) -> int:
    seq = int(await bus.connection.call("GET", bus.connection.prefix + "seq") or 0)
    if bus.watermark:  # A reader's cursor may now depend on this number.
        bus.watermark.seq = max(bus.watermark.seq, seq)
    return seq


async def history(
    bus: Bus, cursor: Cursor | None = None, streams: Iterable[str] | None = None
) -> AsyncIterator[list[Event]]:
    """Yield pages of the events stored so far, and advance `cursor` past each page.

    Entries added by hand are left out, since they have no sequence number.
    """
    cursor = {} if cursor is None else cursor
    head = await last_seq(bus)
    unread = {
        stream: cursor.get(stream, StreamPosition())
        for stream in streams or bus.event_registry.streams
    }
    waiting: list[_Committed] = []
    safe = max((position.seq for position in unread.values()), default=0)
    while unread:
        behind = {stream: position for stream, position in unread.items() if position.seq <= safe}
        pages = await _read(bus, behind)
        # Read after the pages, so that it reveals entries archived in the meantime.
        released = await bus.archive_reader.released()
        for stream, position in behind.items():
            page = pages.get(stream, [])
            is_last = len(page) < _PAGE
            if released.get(stream, position).is_past(position):
                rows = await bus.archive_reader.after(stream, position)
                page, is_last = [row.entry(stream) for row in rows], False
            found = list(_committed(bus, page, position.seq))
            waiting += (each for each in found if each.seq <= head)
            seq = found[-1].seq if found else position.seq
            if is_last or seq >= head:
                del unread[stream]
            else:
                unread[stream] = StreamPosition(page[-1].id, seq)

        # Nothing earlier can still come from a stream that has been read past this number.
        safe = min((position.seq for position in unread.values()), default=head)
        ready = sorted((each for each in waiting if each.seq <= safe), key=lambda each: each.seq)
        waiting = [each for each in waiting if each.seq > safe]
        if ready:
            cursor.update(
                {each.entry.stream: StreamPosition(each.entry.id, each.seq) for each in ready}
            )
            yield [each.event for each in ready]


async def last_events(bus: Bus, stream: str, count: int) -> list[Event]:
    """A stream's last events, oldest first. It reads little more, even from the archive."""
    key = bus.connection.prefix + stream
    newest = await bus.connection.call("XREVRANGE", key, "+", "-", "COUNT", count + 1)
    segments = await bus.archive_reader.recorded()
    starts = [StreamPosition(), *(each.ends[stream] for each in segments if stream in each.ends)]
    if len(newest) > count:
        [oldest] = entries_from(stream, newest[-1:])
        starts.append(StreamPosition(oldest.id, oldest.seq or 0))
    back = 1
    while True:
        cursor = {stream: starts[max(0, len(starts) - back)]}
        events = [each async for page in history(bus, cursor, [stream]) for each in page]
        if len(events) >= count or back >= len(starts):
            return events[-count:]
        back *= 2


async def is_valid_cursor(bus: Bus, cursor: Cursor) -> bool:
    """Whether a cursor belongs to this history, rather than another server's or a lost one."""
    if not cursor:
        return True
    stream, (entry_id, seq) = max(cursor.items(), key=lambda item: item[1].seq)
    if (await bus.archive_reader.released()).get(stream) == (entry_id, seq):
        return True  # A reader that has kept up needs no archive folder.
    entry = await bus.entry(stream, entry_id)
    return entry is not None and entry.seq == seq


async def end_cursor(bus: Bus) -> Cursor:
    """A cursor past all that is stored now."""
    ends = {}
    for stream in bus.event_registry.streams:
        last = await bus.connection.call(
            "XREVRANGE", bus.connection.prefix + stream, "+", "-", "COUNT", 1
        )
        ends[stream] = last[0][0].decode() if last else StreamPosition().entry_id
    seq = await last_seq(bus)
    return {stream: StreamPosition(entry_id, seq) for stream, entry_id in ends.items()}


def cursor_before(at: datetime, streams: Iterable[str]) -> Cursor:
    """A cursor before all that was stored after `at`, by the server's clock."""
    return dict.fromkeys(streams, StreamPosition(f"{max(0, to_ms(at))}-0"))


async def cursor_of_group(bus: Bus, group: str, stream: str) -> Cursor:
    """A cursor before every entry that a consumer group has yet to finish."""
    floor = await bus.connection.call("GET", f"{bus.connection.prefix}floor:{stream}:{group}")
    return {stream: StreamPosition(floor.decode()) if floor else StreamPosition()}


async def follow(bus: Bus, cursor: Cursor | None) -> AsyncIterator[Event]:
    """Yield events as they are committed, from `cursor` or else from when Redis first answers.

    An outage delays events but skips none.
    """
    seen: Cursor = {}  # Goes past entries added by hand, which `cursor` does not.
    while True:
        try:
            cursor = cursor or await end_cursor(bus)
            seen = seen or dict(cursor)
            new_entries = await _read(bus, seen, "BLOCK", 5000)
            await asyncio.sleep(ConsumerConfig.low_priority_delay)  # Let urgent workers go first.
            await bus.busy_period.wait()
            async for page in history(bus, cursor):
                for event in page:
                    yield event
            seen |= {
                stream: StreamPosition(entries[-1].id)
                for stream, entries in new_entries.items()
                if entries
            }
        except Outage:
            await asyncio.sleep(1)


def _committed(bus: Bus, page: list[Entry], after: int) -> Iterator[_Committed]:
    for entry in page:
        if (seq := entry.seq) and seq > after:  # A copy's id may end in its old number by chance.
            after = seq
            with suppress(Malformed):  # Its readers dead-letter it.
                yield _Committed(seq, entry, bus.event_registry.decode(entry))


async def _read(bus: Bus, after: Cursor, *options: str | int) -> dict[str, list[Entry]]:
    streams = {bus.connection.prefix + stream: stream for stream in after}
    ids = (position.entry_id for position in after.values())
    replies = await bus.connection.call(
        "XREAD", "COUNT", _PAGE, *options, "STREAMS", *streams, *ids
    )
    named = ((streams[key.decode()], raw) for key, raw in replies or ())
    return {stream: entries_from(stream, raw) for stream, raw in named}
