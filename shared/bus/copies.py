"""Copies of the last entries of a few trails, and putting back those that Redis has lost."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from shared.bus.archive.segments import Row, Unreadable
from shared.bus.bus import Bus
from shared.bus.entries import Entry, Malformed, order_of
from shared.events.base import Event


class Tail(msgspec.Struct, frozen=True):
    """The end of a trail."""

    length: int
    copies: list[tuple[str, Row]]  # Each with its stream.


async def read_tail(bus: Bus, subject: str, last: int) -> Tail:
    listed = (await bus.in_redis([subject], last))[subject]
    copies = [(each.stream, _row(each)) for each in listed.entries if isinstance(each, Entry)]
    return Tail(listed.length, copies)


async def find_lost(bus: Bus, tails: Mapping[str, Tail]) -> list[tuple[Entry, Event]]:
    """The copied entries that can no longer be read from their trails, oldest first."""
    lost = []
    for subject, listed in (await bus.in_redis(tails)).items():
        readable = {each.id for each in listed.entries if isinstance(each, Entry)}
        for stream, row in tails[subject].copies:
            if row.id not in readable and not (
                listed.archived and await _is_archived(bus, stream, row)
            ):
                with suppress(Malformed):  # Of a newer version, which has a copy of its own.
                    lost.append((row.entry(stream), bus.catalogue.decode(row.entry(stream))))
    return sorted(lost, key=lambda pair: order_of(pair[0].id))


async def put_back(bus: Bus, lost: list[tuple[Entry, Event]]) -> None:
    copies = [
        (
            f"{entry.stream} {entry.id}",
            msgspec.json.encode((entry.id, _row(entry).fields)).decode(),
            event.trails,
        )
        for entry, event in lost
    ]
    await bus.link.script("put_back", copies)


async def _is_archived(bus: Bus, stream: str, row: Row) -> bool:
    with suppress(Unreadable):
        return await bus.shelf.entry(stream, row.id) is not None
    return False


def _row(entry: Entry) -> Row:
    values = (entry.stamp, entry.type, entry.subject, entry.data)
    names = ("seq", "type", "subject", "data")
    pairs = zip(names, (value.decode(errors="replace") for value in values), strict=True)
    return Row(entry.id, [word for pair in pairs for word in pair])
