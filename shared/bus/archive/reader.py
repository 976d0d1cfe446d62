"""Reads the archive: the segments that Redis lists, from this machine's folder."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import msgspec

from shared.bus.archive import index, segments
from shared.bus.archive.segments import ArchiveUnreadable, Row, Segment
from shared.bus.connection import RedisConnection
from shared.bus.entries import Entry, StreamPosition, id_sort_key, pairs_to_dict

_CACHED_RUNS = 16  # Trails that are read together mostly share their segments.


class ArchiveReader:
    def __init__(self, connection: RedisConnection, folder: Path | None) -> None:
        self._connection, self._folder = connection, folder
        self._recorded: list[Segment] = []
        self._by_stream: dict[str, list[Segment]] = {}
        self._last_record: list[bytes] = []
        self._refreshing = asyncio.Lock()
        self._run_by_id = lru_cache(_CACHED_RUNS)(self._read_run_by_id)

    @property
    def has_folder(self) -> bool:
        return self._folder is not None

    @property
    def folder(self) -> Path:
        if self._folder is None:
            raise ArchiveUnreadable(
                "part of history is in the archive, and no folder is set for it"
            )
        return self._folder

    async def recorded(self) -> list[Segment]:
        """Every segment, in order."""
        key = self._connection.prefix + "archive:segments"
        async with self._refreshing:
            records = await self._connection.call(
                "LRANGE", key, max(len(self._recorded) - 1, 0), -1
            )
            if records[: len(self._last_record)] != self._last_record:  # Redis was replaced.
                self._recorded, self._by_stream, self._last_record = [], {}, []
                records = await self._connection.call("LRANGE", key, 0, -1)
            for record in records[len(self._last_record) :]:
                segment = msgspec.json.decode(record, type=Segment)
                self._recorded.append(segment)
                for stream in segment.ends:
                    self._by_stream.setdefault(stream, []).append(segment)
            self._last_record = records[-1:]
            return list(self._recorded)

    async def released(self) -> dict[str, StreamPosition]:
        """The position up to which each stream's entries have been removed from Redis."""
        flat = await self._connection.call("HGETALL", self._connection.prefix + "archive:released")
        return {
            stream.decode(): msgspec.json.decode(position, type=StreamPosition)
            for stream, position in pairs_to_dict(flat).items()
        }

    async def after(self, stream: str, position: StreamPosition) -> list[Row]:
        """The next run of a stream's entries, which the caller knows to be archived."""
        candidates, start = await self._segments_of(stream), id_sort_key(position.entry_id)
        n = bisect_right(
            candidates, start, key=lambda each: id_sort_key(each.ends[stream].entry_id)
        )
        if position.seq:
            n = max(
                n, bisect_right(candidates, position.seq, key=lambda each: each.ends[stream].seq)
            )
        if n == len(candidates):
            raise ArchiveUnreadable(f"Redis has lost its record of the segments that hold {stream}")
        return [
            row
            for row in await self._read_rows(candidates[n], stream)
            if id_sort_key(row.id) > start
        ]

    async def entry(self, stream: str, entry_id: str) -> Entry | None:
        candidates, wanted = await self._segments_of(stream), id_sort_key(entry_id)
        n = bisect_left(
            candidates, wanted, key=lambda each: id_sort_key(each.ends[stream].entry_id)
        )
        run = await self._read_rows(candidates[n], stream) if n < len(candidates) else []
        return next((row.entry(stream) for row in run if row.id == entry_id), None)

    async def trails(self, wanted: Sequence[tuple[str, range]]) -> list[list[Entry]]:
        """For each subject, the entries at those positions of its trail."""
        has_gaps = await self._connection.call(
            "EXISTS", self._connection.prefix + "archive:has-gaps"
        )
        recorded = await self.recorded()

        def read() -> list[list[Entry]]:
            trails = index.look_up(self.folder, recorded, wanted, bool(has_gaps))
            return [[self._entry_at(*at) for at in locations] for locations in trails]

        return await asyncio.to_thread(read)

    async def sync_index(self) -> None:
        await asyncio.to_thread(index.look_up, self.folder, await self.recorded(), [])

    async def _segments_of(self, stream: str) -> list[Segment]:
        await self.recorded()
        return self._by_stream.get(stream, [])

    async def _read_rows(self, segment: Segment, stream: str) -> list[Row]:
        return (await asyncio.to_thread(segments.read, self.folder, segment, [stream]))[stream]

    def _entry_at(self, segment: Segment, stream: str, entry_id: str) -> Entry:
        return self._run_by_id(segment, stream)[entry_id].entry(stream)

    def _read_run_by_id(self, segment: Segment, stream: str) -> dict[str, Row]:
        return {row.id: row for row in segments.read(self.folder, segment, [stream])[stream]}
