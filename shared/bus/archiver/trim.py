"""Removes archived entries from their streams, and then their trails from Redis."""

from datetime import datetime

import msgspec

from shared.bus.archive.segments import ArchiveUnreadable, Row
from shared.bus.archiver.rules import RetentionRules
from shared.bus.bus import Bus
from shared.bus.consumer import groups_of, heartbeats
from shared.bus.entries import StreamPosition, id_after, id_sort_key
from shared.core.clock import to_ms
from shared.core.log import log

_AT_ONCE = 100


async def group_floors(bus: Bus, rules: RetentionRules, stream: str) -> dict[str, tuple[int, int]]:
    """The floor of each group that reads a stream."""
    call, prefix = bus.connection.call, bus.connection.prefix
    groups = {*await groups_of(bus, stream), *rules.required_groups(stream)}
    return {
        group: id_sort_key(await call("GET", f"{prefix}floor:{stream}:{group}") or "0-0")
        for group in sorted(groups)
    }


async def trim_archived(
    bus: Bus, rules: RetentionRules, stream: str, end: StreamPosition
) -> tuple[int, list[str]]:
    """Remove the entries up to `end` that are archived and that every group has processed.

    Returns how many were removed, and the groups that prevent removing more.
    """
    count = 0
    while (before := (await bus.archive_reader.released()).get(stream, StreamPosition())) != end:
        groups = await group_floors(bus, rules, stream)
        floor = min(groups.values(), default=(0, 0))  # A stream with no group is not trimmed.
        rows = []
        if floor > id_sort_key(before.entry_id):  # Read the file, so only readable entries go.
            rows = await bus.archive_reader.after(stream, StreamPosition(before.entry_id))
        if not (rows := [row for row in rows if id_sort_key(row.id) <= floor]):
            return count, [name for name, at in groups.items() if at < id_sort_key(end.entry_id)]
        for first in range(0, len(rows), _AT_ONCE):
            some = rows[first : first + _AT_ONCE]
            after = StreamPosition(some[-1].id, max(before.seq, *(row.seq for row in some)))
            if not await bus.connection.script(
                "trim_stream", _plan(stream, list(groups), some, before, after)
            ):
                break
            before, count = after, count + len(some)
    return count, []


def _plan(
    stream: str, groups: list[str], rows: list[Row], before: StreamPosition, after: StreamPosition
) -> dict[str, object]:
    return {
        "stream": stream,
        "groups": dict.fromkeys(groups, True),
        "entries": [(row.id, list(row.trails)) for row in rows],
        "before": "" if before == StreamPosition() else msgspec.json.encode(before).decode(),
        "after": msgspec.json.encode(after).decode(),
        "first_to_stay": id_after(after.entry_id),
    }


async def evict_trails(bus: Bus, rules: RetentionRules) -> None:
    """Remove from Redis the archived part of each trail that the retention rules do not keep."""
    now, key = bus.clock(), bus.connection.prefix + "archive:review"
    now_ms = to_ms(now)
    while due := await bus.connection.call(
        "ZRANGEBYSCORE", key, 0, f"({now_ms}", "LIMIT", 0, _AT_ONCE
    ):
        subjects = [each.decode() for each in due]
        try:
            await _evict(bus, rules, subjects, now)
        except ArchiveUnreadable:  # One unreadable trail must not keep all the others in Redis.
            for subject in subjects:
                try:
                    await _evict(bus, rules, [subject], now)
                except ArchiveUnreadable as error:
                    log.warning("a trail stays in Redis", cause=str(error))
                    await bus.connection.call("ZREM", key, subject)


async def _evict(bus: Bus, rules: RetentionRules, subjects: list[str], now: datetime) -> None:
    signals = {each for each in subjects if not each.startswith("@")}
    found = await bus.redis_trails(signals)
    found |= await bus.redis_trails(set(subjects) - signals, last=1)
    plans = []
    for subject, trail in found.items():
        last, until = rules.retention_of(
            subject, [bus.to_event(entry) for entry in trail.entries], now
        )
        review_ms = to_ms(until) if until else 0
        plans.append((subject, trail.length, last, review_ms))
    await bus.connection.script("evict_trails", plans)


async def remove_disabled_groups(bus: Bus, rules: RetentionRules) -> None:
    """Remove groups that a setting has switched off, so that their streams can be trimmed.

    A group's floor is kept, so a group that is switched on again repeats nothing.
    """
    beats, now = await heartbeats(bus), bus.clock()
    for stream in bus.event_registry.streams:
        for group in await groups_of(bus, stream):
            if rules.is_group_disabled(group, beats, now):
                await bus.connection.call(
                    "XGROUP", "DESTROY", bus.connection.prefix + stream, group
                )
                log.info("removed a group that is switched off", group=group, stream=stream)
