"""Writes the health data that Redis holds, and reads all of it in one round trip."""

import asyncio
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import msgspec
from redis.exceptions import ResponseError

from shared.bus.bus import Bus
from shared.bus.consumer import Consumer
from shared.bus.entries import Malformed, entries_from, id_sort_key, pairs_to_dict
from shared.bus.periodic import next_multiple
from shared.bus.worker import ConsumerConfig
from shared.core.clock import from_ms, to_ms
from shared.core.errors import Outage
from shared.events.health_records import Backlog, Failures, HealthData, Heartbeat, Memory, Poll

MAX_SOURCES = 100  # Senders choose the names, so only the most recently seen are kept.
T = TypeVar("T")


async def read_heartbeats(bus: Bus) -> HealthData:
    """Only what shows whether a worker is running, which costs the server far less."""
    prefix = bus.connection.prefix
    beats, roster = await bus.connection.calls(
        ("HGETALL", prefix + "workers"), ("SMEMBERS", prefix + "roster")
    )
    return HealthData(
        beats=_decode_beats(pairs_to_dict(beats).items()),
        roster=frozenset(group.decode() for group in roster),
    )


def _decode_beats(pairs: Iterable[tuple[bytes, bytes]]) -> dict[str, Heartbeat]:
    return {name.decode(): msgspec.json.decode(beat, type=Heartbeat) for name, beat in pairs}


async def read_health_data(bus: Bus) -> HealthData:
    reply = await bus.connection.script("health_data", bus.event_registry.streams)
    (seconds, micros), backlogs, used, names, beats, roster, seen, poll, failed, raw_calls = reply
    now = int(seconds) + int(micros) / 1e6  # Entry ids are by the server's clock.

    def age(entry_id: bytes | None) -> float | None:
        return round(max(0, now - id_sort_key(entry_id)[0] / 1000), 1) if entry_id else None

    calls = []
    for entry in entries_from("calls", raw_calls):
        with suppress(Malformed):  # Its readers dead-letter it.
            calls.append(bus.event_registry.decode(entry))
    return HealthData(
        beats=_decode_beats(zip(names, beats, strict=True)),
        roster=frozenset(group.decode() for group in roster),
        backlogs=[
            Backlog(group.decode(errors="replace"), stream.decode(), waiting, age(oldest))
            for group, stream, waiting, oldest in backlogs
        ],
        used_streams=frozenset(stream.decode() for stream in used),
        last_alerts={
            name.decode(): from_ms(int(float(ms))) for name, ms in pairs_to_dict(seen).items()
        },
        poll=msgspec.json.decode(poll, type=Poll) if poll else None,
        archiving=Failures(int(failed[0]), failed[1].decode()) if all(failed) else None,
        calls=calls,
    )


async def read_info(bus: Bus, *sections: str) -> dict[str, str]:
    """The server's INFO fields. Empty if the server refuses, as a hosted one may."""
    with suppress(Outage, ResponseError):
        lines = (await bus.connection.call("INFO", *sections)).decode(errors="replace").splitlines()
        return dict(line.partition(":")[::2] for line in lines)
    return {}


def parse_memory(info: Mapping[str, str]) -> Memory | None:
    """None if the server has no memory limit, or does not report it."""
    if not (limit := int(info.get("maxmemory", 0))):
        return None
    used = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
    return Memory(used, limit)


async def run_heartbeat(bus: Bus, name: str, consumer_config: ConsumerConfig | None = None) -> None:
    """Send heartbeats for a worker that has no consume loop, until cancelled."""
    consumer_config = consumer_config or ConsumerConfig()
    consumer = Consumer(bus, name, (), consumer_config.lease)
    try:
        while True:
            with suppress(Outage):
                await consumer.beat()
            await asyncio.sleep(next_multiple(consumer_config.heartbeat) - time.monotonic())
    finally:
        with suppress(Outage, TimeoutError):
            async with asyncio.timeout(consumer_config.grace):
                await consumer.leave()


async def forget_replicas(bus: Bus, names: Collection[str]) -> None:
    if names:
        await bus.connection.call("HDEL", bus.connection.prefix + "workers", *names)


async def record_poll(bus: Bus, failure: str | None) -> None:
    await write_status(bus, "poll", Poll(bus.clock(), failure))


async def record_archive_result(bus: Bus, failure: str | None) -> None:
    """Count consecutive failed archive runs. A Redis outage has its own alarm."""
    key = bus.connection.prefix + "archiving"
    with suppress(Outage):
        if failure is None:
            await bus.connection.call("DEL", key)
        else:
            await bus.connection.call("HSET", key, "cause", failure)
            await bus.connection.call("HINCRBY", key, "rounds", 1)


async def record_last_seen(bus: Bus, last_seen: Mapping[str, datetime]) -> None:
    """A source's time only moves forward, so a replay changes nothing."""
    key = bus.connection.prefix + "sources"
    for name, at in last_seen.items():
        await bus.connection.call("ZADD", key, "GT", to_ms(at), name)
    await bus.connection.call("ZREMRANGEBYRANK", key, 0, -MAX_SOURCES - 1)


async def read_status(bus: Bus, name: str, kind: type[T]) -> T | None:
    stored = await bus.connection.call("GET", bus.connection.prefix + name)
    return msgspec.json.decode(stored, type=kind) if stored else None


async def write_status(bus: Bus, name: str, status: object) -> None:
    """Store the value, or delete it if it is None."""
    key = bus.connection.prefix + name
    if status is None:
        await bus.connection.call("DEL", key)
    else:
        await bus.connection.call("SET", key, msgspec.json.encode(status))
