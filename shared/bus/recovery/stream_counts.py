"""Counting what the streams hold, and what they have lost since an earlier count."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from shared.bus.bus import Bus
from shared.bus.entries import StreamPosition, id_sort_key


class StreamStats(msgspec.Struct, frozen=True, array_like=True):
    """The counts of one stream."""

    length: int = 0
    first_id: str = ""
    last_id: str = ""
    released: int = 0  # Entries that have moved to the archive.
    deleted: int = 0  # Entries removed in any other way. Only an increase is meaningful.


class BusStats(NamedTuple):
    server_ms: int
    seq: int
    timers: int
    counts: dict[str, StreamStats]
    lost: dict[str, int]  # By stream, since the earlier count.


async def read_bus_stats(bus: Bus, earlier: Mapping[str, StreamStats]) -> BusStats:
    """Count the streams. Entries are compared by id, so new ones cannot hide lost ones."""
    streams = {stream: earlier.get(stream, StreamStats()) for stream in bus.event_registry.streams}
    asked = [(stream, count.first_id, count.last_id) for stream, count in streams.items()]
    (seconds, micros), seq, timers, replies = await bus.connection.script("stream_stats", asked)
    archived = await bus.archive_reader.released()
    counts, lost = {}, {}
    for (stream, then), reply in zip(streams.items(), replies, strict=True):
        length, first_id, last_id, released, deleted, left = reply
        counts[stream] = StreamStats(length, first_id.decode(), last_id.decode(), released, deleted)
        # With no earlier count, entries archived by an older version would look deleted.
        gone = deleted - then.deleted if stream in earlier or stream not in archived else 0
        archived_to = id_sort_key(archived.get(stream, StreamPosition()).entry_id)
        if left is not None and id_sort_key(then.last_id) > archived_to:
            gone = max(gone, then.length - left - max(0, released - then.released), 1)
        if gone > 0:
            lost[stream] = gone
    return BusStats(int(seconds) * 1000 + int(micros) // 1000, int(seq), timers, counts, lost)
