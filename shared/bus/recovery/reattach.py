"""Registers segments again after Redis has lost its record of them."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from shared.bus.archive import segments
from shared.bus.archive.segments import ArchiveUnreadable, Segment
from shared.bus.bus import Bus
from shared.bus.connection import Command
from shared.bus.entries import StreamPosition, id_after
from shared.events.health_records import Reattached

_TRAILS_AT_ONCE, _PAGE = 1000, 500


async def reregister_segments(bus: Bus, known: Sequence[Segment]) -> Reattached:
    """The segment list is written last, so this is safe to interrupt and to repeat."""
    recorded = await bus.archive_reader.recorded()
    names = {each.name for each in recorded}
    unlisted = [each for each in known if each.name not in names]
    if not unlisted or recorded != list(known[: len(recorded)]):
        return Reattached(left_out=len(unlisted))
    ends, earlier = segments.ends_of(unlisted), segments.ends_of(recorded)
    unmatched = {
        stream: await _ids_between(bus, stream, earlier.get(stream, StreamPosition()), end)
        for stream, end in ends.items()
    }
    lengths, rows = await asyncio.to_thread(_read, bus, unlisted, unmatched)
    if any(unmatched.values()):  # These entries are in no segment, so trimming would lose them.
        return Reattached(left_out=len(unlisted))

    call, prefix = bus.connection.call, bus.connection.prefix
    await call("SET", prefix + "archive:has-gaps", 1)
    pairs = [(subject, str(length)) for subject, length in lengths.items()]
    ids = {stream: end.entry_id for stream, end in (earlier | ends).items()}
    for first in range(0, len(pairs), _TRAILS_AT_ONCE):
        await bus.connection.script("reattach_trails", ids, pairs[first : first + _TRAILS_AT_ONCE])
    commands: list[Command] = [
        ("RPUSH", prefix + "archive:segments", msgspec.json.encode(each)) for each in unlisted
    ]
    for stream, count in rows.items():
        commands += [
            ("HSET", prefix + "archive:released", stream, msgspec.json.encode(ends[stream])),
            ("HINCRBY", prefix + "archive:released-count", stream, count),
            ("XTRIM", prefix + stream, "MINID", id_after(ids[stream])),
        ]
    # Another process may have been first.
    if await call("LLEN", prefix + "archive:segments") == len(recorded):
        await bus.connection.script(
            "run_commands", *(word for each in commands for word in (len(each), *each))
        )
    return Reattached(recorded=len(unlisted))


async def _ids_between(
    bus: Bus, stream: str, after: StreamPosition, end: StreamPosition
) -> set[str]:
    key, last, ids = bus.connection.prefix + stream, after.entry_id, set[str]()
    while page := await bus.connection.call(
        "XRANGE", key, f"({last}", end.entry_id, "COUNT", _PAGE
    ):
        ids.update(entry_id.decode() for entry_id, _ in page)
        last = page[-1][0].decode()
    return ids


def _read(
    bus: Bus, unlisted: Sequence[Segment], unmatched: dict[str, set[str]]
) -> tuple[dict[str, int], Counter[str]]:
    """Each trail's archived length and each stream's row count. Found ids leave `unmatched`."""
    lengths: dict[str, int] = {}
    counts = Counter[str]()
    for segment in unlisted:
        counts.update(dict.fromkeys(segment.ends, 0))
        with suppress(ArchiveUnreadable):  # Still registered, and so reported as damaged.
            for stream, run in segments.read(
                bus.archive_reader.folder, segment, list(segment.ends)
            ).items():
                counts[stream] += len(run)
                for row in run:
                    unmatched[stream].discard(row.id)
                    for subject, position in row.trails.items():
                        lengths[subject] = max(lengths.get(subject, 0), position + 1)
    return lengths, counts
