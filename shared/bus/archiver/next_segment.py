"""Selects the next segment's entries: consecutive sequence numbers, across all streams."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from shared.bus.archive.segments import Row
from shared.bus.archiver.rules import RetentionRules
from shared.bus.archiver.trim import group_floors
from shared.bus.bus import Bus
from shared.bus.entries import Malformed, RawEntry, StreamPosition, entries_from, id_sort_key
from shared.bus.history import last_seq
from shared.core.clock import to_ms

PAGE = 500  # The most entries of one stream in a segment.

_POSITIONS_AT_ONCE = 250


class _Candidate(NamedTuple):
    raw: RawEntry
    seq: int  # Zero for an entry added by hand.
    trails: tuple[str, ...]


async def collect_segment_rows(
    bus: Bus, rules: RetentionRules, ends: Mapping[str, StreamPosition], before: datetime
) -> dict[str, list[Row]]:
    """The entries after `ends`, up to the first event of any stream that is later than `before`."""
    limit = await last_seq(bus)
    old: dict[str, list[_Candidate]] = {}
    for stream in bus.event_registry.streams:
        old[stream], limit = await _old_entries(
            bus, rules, stream, ends.get(stream, StreamPosition()), before, limit
        )
    runs = {}
    for stream, candidates in old.items():
        count = next((n for n, each in enumerate(candidates) if each.seq > limit), len(candidates))
        if count:
            runs[stream] = await _rows(bus, stream, candidates[:count])
    return runs


async def _old_entries(
    bus: Bus, rules: RetentionRules, stream: str, end: StreamPosition, before: datetime, limit: int
) -> tuple[list[_Candidate], int]:
    """A stream's next old entries, and `limit` lowered to below the first event left out."""
    key = bus.connection.prefix + stream
    page = await bus.connection.call("XRANGE", key, f"({end.entry_id}", "+", "COUNT", PAGE)
    old: list[_Candidate] = []
    seq, stopped = end.seq, False
    for raw, entry in zip(page, entries_from(stream, page), strict=True):
        number = entry.seq if entry.seq and entry.seq > seq else 0
        if number > limit:
            return old, limit
        event = None
        with suppress(Malformed):  # It has no age, and is archived as it is.
            event = bus.event_registry.decode(entry)
        if event and not stopped:
            # Old by either its event time or its id, so a future-dated event blocks nothing.
            stored_since = id_sort_key(entry.id)[0] > to_ms(before)
            stopped = (event.at > before and stored_since) or not (
                number or await _is_settled(bus, rules, stream, entry.id, event.subject)
            )
        if stopped and number:
            return old, number - 1
        if not stopped:
            old.append(_Candidate(raw, number, event.trails if event else ()))
            seq = number or seq
    if len(page) == PAGE:  # The stream's next event may have any number above its last.
        limit = min(limit, seq)
    return old, limit


async def _is_settled(
    bus: Bus, rules: RetentionRules, stream: str, entry_id: str, subject: str
) -> bool:
    """Whether an entry added by hand is on its trails already, or never will be."""
    if await bus.connection.script("trail_positions", [(subject, f"{stream} {entry_id}")]) != [-1]:
        return True
    return id_sort_key(entry_id) <= min(
        (await group_floors(bus, rules, stream)).values(), default=(0, 0)
    )


async def _rows(bus: Bus, stream: str, candidates: list[_Candidate]) -> list[Row]:
    trails: list[dict[str, int]] = [{} for _ in candidates]
    asked = [
        (found, subject, f"{stream} {each.raw[0].decode()}")
        for found, each in zip(trails, candidates, strict=True)
        for subject in each.trails
    ]
    for first in range(0, len(asked), _POSITIONS_AT_ONCE):
        some = asked[first : first + _POSITIONS_AT_ONCE]
        positions = await bus.connection.script("trail_positions", [each[1:] for each in some])
        for (found, subject, _), position in zip(some, positions, strict=True):
            if position >= 0:
                found[subject] = position
    return [Row.from_raw(c.raw, c.seq, at) for c, at in zip(candidates, trails, strict=True)]
