"""Recording segments again after Redis has forgotten them, so that the archive stays readable."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from shared.bus.archive import segments
from shared.bus.archive.segments import Segment, Unreadable
from shared.bus.bus import Bus
from shared.bus.entries import Place, id_after, order_of

_TRAILS_AT_ONCE = 1000


async def readopt(bus: Bus, known: Sequence[Segment]) -> int:
    """Returns how many were recorded. The record comes last, so it is safe to stop and repeat."""
    recorded = await bus.shelf.recorded()
    forgotten = known[len(recorded) :]
    if not forgotten or recorded != list(known[: len(recorded)]):
        return 0
    ends = {stream: end for each in forgotten for stream, end in each.ends.items()}
    unmatched = await _newest_in_redis(bus, ends)
    unmatched = {s: i for s, i in unmatched.items() if order_of(i) > _end_of(recorded, s)}
    lengths, rows = await asyncio.to_thread(_read, bus, forgotten, unmatched)
    if unmatched:  # Another desk's history, whose entries must not be trimmed as archived.
        return 0

    call, prefix = bus.link.call, bus.link.prefix
    await call("SET", prefix + "archive:has-gaps", 1)
    ends = {stream: end for each in known for stream, end in each.ends.items()}
    pairs = [(subject, str(length)) for subject, length in lengths.items()]
    ids = {stream: end.entry_id for stream, end in ends.items()}
    for first in range(0, len(pairs), _TRAILS_AT_ONCE):
        await bus.link.script("readopt", ids, pairs[first : first + _TRAILS_AT_ONCE])
    commands: list[tuple[str | int | bytes, ...]] = [
        ("RPUSH", prefix + "archive:segments", msgspec.json.encode(each)) for each in forgotten
    ]
    for stream, count in rows.items():
        commands += [
            ("HSET", prefix + "archive:released", stream, msgspec.json.encode(ends[stream])),
            ("HINCRBY", prefix + "archive:released-count", stream, count),
            ("XTRIM", prefix + stream, "MINID", id_after(ids[stream])),
        ]
    if await call("LLEN", prefix + "archive:segments") == len(recorded):  # Or another was first.
        await bus.link.script("fill", *(word for each in commands for word in (len(each), *each)))
    return len(forgotten)


def _end_of(recorded: Sequence[Segment], stream: str) -> tuple[int, int]:
    return max((order_of(s.ends.get(stream, Place()).entry_id) for s in recorded), default=(0, 0))


async def _newest_in_redis(bus: Bus, ends: dict[str, Place]) -> dict[str, str]:
    """The last entry of each stream that the segments should hold, if Redis has any."""
    found = {}
    for stream, end in ends.items():
        key = bus.link.prefix + stream
        for entry_id, _ in await bus.link.call("XREVRANGE", key, end.entry_id, "-", "COUNT", 1):
            found[stream] = entry_id.decode()
    return found


def _read(
    bus: Bus, forgotten: Sequence[Segment], unmatched: dict[str, str]
) -> tuple[dict[str, int], Counter[str]]:
    """Each trail's archived length and each stream's rows. What is found leaves `unmatched`."""
    lengths: dict[str, int] = {}
    counts = Counter[str]()
    for segment in forgotten:
        counts.update(dict.fromkeys(segment.ends, 0))
        with suppress(Unreadable):  # It is recorded all the same, and so reported as damaged.
            for stream, run in segments.read(bus.shelf.folder, segment, list(segment.ends)).items():
                counts[stream] += len(run)
                for row in run:
                    if unmatched.get(stream) == row.id:
                        del unmatched[stream]
                    for subject, position in row.trails.items():
                        lengths[subject] = max(lengths.get(subject, 0), position + 1)
    return lengths, counts
