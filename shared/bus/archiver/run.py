"""Moves old events to the archive. Each step is safe to interrupt and to repeat."""

import asyncio
from datetime import datetime, timedelta

import msgspec

from shared.bus.archive import segments
from shared.bus.archive.segments import Segment
from shared.bus.archiver.next_segment import collect_segment_rows
from shared.bus.archiver.rules import RetentionRules
from shared.bus.archiver.trim import evict_trails, remove_disabled_groups, trim_archived
from shared.bus.bus import Bus
from shared.bus.entries import StreamPosition
from shared.bus.health_data import record_archive_result
from shared.core.errors import Outage
from shared.core.locks import FileLock
from shared.core.log import log


class ArchiveResult(msgspec.Struct):
    archived: int = 0  # Entries written to new segments.
    released: int = 0  # Entries that left their streams.
    held_by: dict[str, list[str]] = {}  # By stream, the groups that keep archived entries in it.


async def archive(bus: Bus, rules: RetentionRules, before: datetime) -> ArchiveResult:
    """Archive events up to `before`, and remove from Redis those that every group has processed."""
    folder, result = bus.archive_reader.folder, ArchiveResult()
    await asyncio.to_thread(folder.parent.mkdir, mode=0o700, parents=True, exist_ok=True)
    async with FileLock(folder.with_name("archive.lock")):
        await asyncio.to_thread(_check_present, bus, await bus.archive_reader.recorded())
        await remove_disabled_groups(bus, rules)
        while True:
            recorded = await bus.archive_reader.recorded()
            ends = segments.ends_of(recorded)
            await _trim(bus, rules, ends, result)
            if not (runs := await collect_segment_rows(bus, rules, ends, before)):
                return result
            new_ends = {
                stream: StreamPosition(
                    rows[-1].id,
                    max(ends.get(stream, StreamPosition()).seq, *(row.seq for row in rows)),
                )
                for stream, rows in runs.items()
            }
            number = len(recorded) + 1
            segment = await asyncio.to_thread(segments.write, folder, number, runs, new_ends)
            if not await bus.connection.script("record_segment", number, segment):
                raise Outage("an archiver with another data folder is using this Redis")
            result.archived += segment.entries


async def verify(bus: Bus) -> None:
    """Verify every segment's checksum."""
    for segment in await bus.archive_reader.recorded():
        await asyncio.to_thread(segments.read, bus.archive_reader.folder, segment, [])


async def run_archiver(
    bus: Bus, rules: RetentionRules, after_days: float, interval: float = 3600
) -> None:
    """Archive every hour, until cancelled. It takes whole days, to make one segment a day."""
    await asyncio.sleep(interval / 12)  # After a start, the backlog comes first.
    while True:
        before = bus.clock() - timedelta(days=after_days)
        midnight = before.replace(hour=0, minute=0, second=0, microsecond=0)
        try:
            result = await archive(bus, rules, midnight)
        except (Outage, OSError) as error:
            log.warning("archiving is postponed", cause=str(error))
            await record_archive_result(bus, str(error))
        except Exception as error:  # The rest of the process must keep running.
            log.exception("archiving failed")
            await record_archive_result(bus, f"{type(error).__name__}: {error}")
        else:
            await record_archive_result(bus, None)
            if result.archived or result.released or result.held_by:
                log.info("archived", **msgspec.structs.asdict(result))
        await asyncio.sleep(interval)


async def _trim(
    bus: Bus, rules: RetentionRules, ends: dict[str, StreamPosition], result: ArchiveResult
) -> None:
    if not ends:
        return
    await bus.archive_reader.sync_index()
    result.held_by = {}
    for stream, end in ends.items():
        count, holders = await trim_archived(bus, rules, stream, end)
        result.released += count
        if holders:
            result.held_by[stream] = holders
    await evict_trails(bus, rules)


def _check_present(bus: Bus, recorded: list[Segment]) -> None:
    """Only the folder that has the archive may add to it, or the archive would be split in two."""
    for segment in recorded:
        path = bus.archive_reader.folder / segment.name
        try:
            path.stat()
        except OSError as error:
            raise segments.missing(path, error) from None
