"""Keeps copies of the last entries of a few trails, and restores those that Redis has lost."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from shared.bus.archive.segments import ArchiveUnreadable, Row
from shared.bus.bus import Bus, E
from shared.bus.entries import FIELDS, Entry, Malformed, id_sort_key, pairs_to_dict
from shared.events.base import Event


class Tail(msgspec.Struct, frozen=True):
    """The end of a trail."""

    length: int
    copies: list[tuple[str, Row]]  # Each with its stream.


async def read_tail(bus: Bus, subject: str, last: int) -> Tail:
    listed = (await bus.redis_trails([subject], last))[subject]
    copies = [
        (each.stream, _row(each, {subject: position}))
        for position, each in enumerate(listed.entries, listed.length - len(listed.entries))
        if isinstance(each, Entry)
    ]
    return Tail(listed.length, copies)


async def reload_trail_tails(bus: Bus, tails: Mapping[str, Tail]) -> None:
    """Load archived trail ends back into Redis, so that reading them needs no archive file."""
    copies = [
        (subject, row.trails[subject], f"{stream} {row.id}", _as_stored(row))
        for subject, tail in tails.items()
        for stream, row in reversed(tail.copies)
        if await _is_archived(bus, stream, row)
    ]
    await bus.connection.script("reload_trail_tails", copies)


async def find_lost(bus: Bus, tails: Mapping[str, Tail]) -> list[tuple[Entry, Event]]:
    """The copied entries that can no longer be read from their trails, oldest first."""
    lost = []
    for subject, listed in (await bus.redis_trails(tails)).items():
        readable = {each.id for each in listed.entries if isinstance(each, Entry)}
        for stream, row in tails[subject].copies:
            if row.id in readable or (listed.archived and await _is_archived(bus, stream, row)):
                continue
            with suppress(Malformed):  # Written by a newer version, which keeps its own copy.
                lost.append((row.entry(stream), bus.event_registry.decode(row.entry(stream))))
    return sorted(lost, key=lambda pair: id_sort_key(pair[0].id))


async def restore_copies(bus: Bus, lost: list[tuple[Entry, Event]]) -> None:
    copies = [(f"{e.stream} {e.id}", _as_stored(_row(e, {})), event.trails) for e, event in lost]
    await bus.connection.script("restore_copies", copies)


async def read_restored_copies(bus: Bus, kind: type[E]) -> list[E]:
    """The events of one kind that exist only as restored copies, oldest first."""
    copies = await bus.connection.call("HGETALL", bus.connection.prefix + "lost-entries")
    entries = [
        Row(*msgspec.json.decode(copy)).entry(kind.stream)
        for place, copy in pairs_to_dict(copies).items()
        if place.startswith(f"{kind.stream} ".encode())
    ]
    events = map(bus.to_event, sorted(entries, key=lambda entry: id_sort_key(entry.id)))
    return [event for event in events if isinstance(event, kind)]


async def _is_archived(bus: Bus, stream: str, row: Row) -> bool:
    with suppress(ArchiveUnreadable):
        return await bus.archive_reader.entry(stream, row.id) is not None
    return False


def _row(entry: Entry, positions: dict[str, int]) -> Row:
    values = (entry.stamp, entry.type, entry.subject, entry.data)
    pairs = zip(FIELDS, values, strict=True)
    words = [word.decode(errors="replace") for pair in pairs for word in pair]
    return Row(entry.id, words, trails=positions)


def _as_stored(row: Row) -> str:
    """The form in which `read_trails.lua` reads a copy."""
    return msgspec.json.encode((row.id, row.fields)).decode()
