"""One consumer in a consumer group: reads, claims, leases, heartbeats and failure counts."""

import os
import secrets
import socket
import time
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

import msgspec
from redis.exceptions import ResponseError

from shared.bus.bus import Bus
from shared.bus.entries import Batch, Entry, entries_from, id_after, id_sort_key, pairs_to_dict
from shared.events.health_records import Heartbeat

_HEARTBEAT_TIMEOUT = timedelta(seconds=30)
_FLOOR_STEP = 500
_LOOKAHEAD_PAGES = (2, 16, 232)  # Small at first, since most runs are short.
_MAX_IDLE_MS = 24 * 3600 * 1000


class EntryFailures(msgspec.Struct):
    """The failures of one entry so far."""

    failures: int = 0
    unreturned: set[str] = set()  # Consumers that started it in isolation and never finished.


async def heartbeats(bus: Bus) -> list[Heartbeat]:
    """The last heartbeat of every worker that has not stopped cleanly."""
    beats = await bus.connection.call("HVALS", bus.connection.prefix + "workers")
    return [msgspec.json.decode(beat, type=Heartbeat) for beat in beats]


async def hosts_running(bus: Bus, group: str) -> set[str]:
    """The hosts on which a worker of this group has had a recent heartbeat."""
    since = bus.clock() - _HEARTBEAT_TIMEOUT
    return {beat.host for beat in await heartbeats(bus) if beat.group == group and beat.at > since}


async def groups_of(bus: Bus, stream: str) -> list[str]:
    key = bus.connection.prefix + stream
    exists = await bus.connection.call("EXISTS", key)
    details = await bus.connection.call("XINFO", "GROUPS", key) if exists else []
    return [pairs_to_dict(flat)[b"name"].decode() for flat in details]


class Consumer:
    def __init__(self, bus: Bus, group: str, streams: Sequence[str], lease_seconds: float) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self.group = group
        self.streams = streams
        self._clock = bus.clock
        self._started = self._progressed = bus.clock()
        self._connection = bus.connection
        self._lease_ms = int(lease_seconds * 1000)

    async def join(self) -> None:
        """Create the group where it is missing, from the start of each stream."""
        for stream in self.streams:
            key = self._key(stream)
            try:
                await self._connection.call("XGROUP", "CREATE", key, self.group, "0", "MKSTREAM")
            except ResponseError as error:
                if "BUSYGROUP" not in str(error):
                    raise
            await self._delete_idle_consumers(key)

    async def leave(self) -> None:
        """Release our pending entries, so that a replica need not wait for their leases to end."""
        # The heartbeat goes first, since the rest fails on a stream that we had not yet joined.
        await self._connection.call("HDEL", self._key("workers"), self.name)
        for stream in self.streams:
            held = await self._connection.call(
                "XPENDING", self._key(stream), self.group, "-", "+", 10_000, self.name
            )
            await self.release_lease(stream, [entry_id.decode() for entry_id, *_ in held], 0)

    def record_progress(self) -> None:
        self._progressed = self._clock()

    async def beat(self, busy_since: datetime | None = None, cause: str | None = None) -> None:
        host, now = socket.gethostname(), self._clock()
        beat = Heartbeat(self.group, host, now, self._started, self._progressed, busy_since, cause)
        if await self._connection.call(
            "HSET", self._key("workers"), self.name, msgspec.json.encode(beat)
        ):  # Our first heartbeat. The roster survives a clean stop, so the stop is reported.
            await self._connection.call("SADD", self._key("roster"), self.group)

    async def read(self, count: int, wait_seconds: float, only: str | None = None) -> list[Batch]:
        """Read new entries: a batch of up to `count` from each stream that has some.

        The group's floors are read in the same round trip, so most batches need no `ack_completed`.
        """
        waiting = ["BLOCK", str(max(1, int(wait_seconds * 1000)))] if wait_seconds else []
        streams = [only] if only else self.streams
        keys = [self._key(stream) for stream in streams]
        pairs = [f"{stream}:{self.group}" for stream in streams]
        lease_ends = time.monotonic() + self._lease_ms / 1000
        replies, has_marks, floors = await self._connection.calls(
            (
                *("XREADGROUP", "GROUP", self.group, self.name, "COUNT", str(count), *waiting),
                *("STREAMS", *keys, *">" * len(keys)),
            ),
            # Read done marks before floors: a mark dropped in between is then below the floor.
            ("EXISTS", *(self._key(f"done:{pair}") for pair in pairs)),
            ("MGET", *(self._key(f"floor:{pair}") for pair in pairs)),
        )
        found, batches = {key.decode(): raw for key, raw in replies or ()}, []
        for stream, key, floor in zip(streams, keys, floors, strict=True):
            if entries := entries_from(stream, found.get(key, ())):
                is_above = id_sort_key(entries[0].id) > id_sort_key(floor or "0-0")
                new_until = lease_ends if is_above and not has_marks else 0
                batches.append(Batch(stream, entries, unbroken=True, new_until=new_until))
        return batches

    async def count_following(self, last: Entry, types: Collection[bytes]) -> int:
        """How many entries in a row after `last` are of these types, up to a few hundred."""
        count = 0
        for size in _LOOKAHEAD_PAGES:
            raw = await self._connection.call(
                "XRANGE", self._key(last.stream), id_after(last.id), "+", "COUNT", size
            )
            run = list(takewhile(lambda entry: entry.type in types, entries_from(last.stream, raw)))
            count += len(run)
            if len(run) < size:
                break
            last = run[-1]
        return count

    async def streams_with_pending(self) -> Sequence[str]:
        """The streams on which the group has pending entries, in one round trip."""
        pending = await self._connection.script("pending_streams", self.group, self.streams)
        return [stream.decode() for stream in pending]

    async def overdue(self, stream: str, count: int) -> dict[str, int]:
        """Entries whose lease has run out, with how often each has been delivered."""
        pending = await self._connection.call(
            "XPENDING", self._key(stream), self.group, "IDLE", self._lease_ms, "-", "+", count
        )
        return {entry_id.decode(): deliveries for entry_id, _, _, deliveries in pending}

    async def claim(self, stream: str, ids: Sequence[str]) -> Batch:
        """Take over those of the overdue entries that no other replica has taken meanwhile."""
        claimed = await self._connection.call(
            "XCLAIM", self._key(stream), self.group, self.name, self._lease_ms, *ids
        )
        return Batch(stream, entries_from(stream, [raw for raw in claimed if raw and raw[1]]))

    async def renew(self, batch: Batch) -> bool:
        """Renew our lease on a batch. False if other consumers now own all of it."""
        lost = await self._connection.script(
            "set_lease", batch.stream, self.group, self.name, 0, 0, batch.ids
        )
        return len(lost) < len(batch.entries)

    async def release_lease(self, stream: str, ids: Sequence[str], after_seconds: float) -> None:
        """End our lease on entries after a delay, so that any consumer can retry them."""
        idle_ms = max(0, self._lease_ms - int(after_seconds * 1000))
        await self._connection.script("set_lease", stream, self.group, self.name, idle_ms, 1, ids)

    async def ack_completed(self, batch: Batch) -> set[str]:
        """Acknowledge the entries that are already done, and return their ids."""
        done = await self._connection.script("ack_completed", batch.stream, self.group, batch.ids)
        return {entry_id.decode() for entry_id in done}

    async def advance_floor(self, stream: str) -> None:
        moved = _FLOOR_STEP
        while moved == _FLOOR_STEP:
            moved = await self._connection.script("advance_floor", stream, self.group, _FLOOR_STEP)

    async def failures_of(self, entry: Entry) -> EntryFailures:
        stored = await self._connection.call("HGET", self._failures_key(entry), entry.id)
        return msgspec.json.decode(stored, type=EntryFailures) if stored else EntryFailures()

    async def record_failure(self, entry: Entry, record: EntryFailures) -> None:
        await self._connection.call(
            "HSET", self._failures_key(entry), entry.id, msgspec.json.encode(record)
        )

    async def _delete_idle_consumers(self, key: str) -> None:
        for flat in await self._connection.call("XINFO", "CONSUMERS", key, self.group):
            consumer = pairs_to_dict(flat)
            # Deleting a consumer drops its pending entries, so one that has any stays.
            if consumer[b"pending"] == 0 and consumer[b"idle"] > _MAX_IDLE_MS:
                await self._connection.call(
                    "XGROUP", "DELCONSUMER", key, self.group, consumer[b"name"]
                )
                await self._connection.call("HDEL", self._key("workers"), consumer[b"name"])

    def _failures_key(self, entry: Entry) -> str:
        return self._key(f"trouble:{entry.stream}:{self.group}")

    def _key(self, name: str) -> str:
        return self._connection.prefix + name
