"""Counting what the streams hold, and what they have lost since an earlier count."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from shared.bus.bus import Bus
from shared.bus.entries import Place, order_of


class Count(msgspec.Struct, frozen=True, array_like=True):
    """One stream."""

    length: int = 0
    first_id: str = ""
    last_id: str = ""
    released: int = 0  # Entries that have moved to the archive.
    deleted: int = 0  # Entries that have left in any other way. Only its rise means anything.


class Census(NamedTuple):
    server_ms: int
    seq: int
    counts: dict[str, Count]
    lost: dict[str, int]  # By stream, since the earlier count.


async def take_census(bus: Bus, earlier: Mapping[str, Count]) -> Census:
    """Entries are known by id, so new ones cannot make up for lost ones, however many they are."""
    streams = {stream: earlier.get(stream, Count()) for stream in bus.catalogue.streams}
    asked = [(stream, count.first_id, count.last_id) for stream, count in streams.items()]
    (seconds, micros), seq, replies = await bus.link.script("census", asked)
    archived = await bus.shelf.released()
    counts, lost = {}, {}
    for (stream, then), reply in zip(streams.items(), replies, strict=True):
        length, first_id, last_id, released, deleted, left = reply
        counts[stream] = Count(length, first_id.decode(), last_id.decode(), released, deleted)
        # With no earlier count, what an older version archived would pass for deleted.
        gone = deleted - then.deleted if stream in earlier or stream not in archived else 0
        archived_to = order_of(archived.get(stream, Place()).entry_id)
        if left is not None and order_of(then.last_id) > archived_to:
            gone = max(gone, then.length - left - max(0, released - then.released), 1)
        if gone > 0:
            lost[stream] = gone
    return Census(int(seconds) * 1000 + int(micros) // 1000, int(seq), counts, lost)
