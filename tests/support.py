"""Test helpers: a fake clock, waiting, and inspecting a bus."""

import asyncio
import inspect
import re
import socket
import tempfile
import time
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path

from shared.bus import ConsumerConfig
from shared.bus.history import history
from shared.bus.server.process import ServerProcess
from shared.events.base import Event
from tests.builders import NOW

SECRET = "hunter2hunter2"  # For any setting that must never be shown.

QUICK = ConsumerConfig(
    low_priority_delay=0.01,
    tick=0.05,
    lease=1,
    reclaim=0.05,
    first_retry=0.02,
    longest_retry=0.1,
    grace=0.5,
)


class FakeClock:
    def __init__(self, now=NOW):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


async def eventually(check, seconds=20):
    """Wait until `check()`, plain or async, gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.thread_time()
        seen = check()
        if seen := (await seen if inspect.isawaitable(seen) else seen):
            return seen
        assert time.monotonic() < deadline, f"still {seen!r} after {seconds} s"
        cost = time.thread_time() - began  # A slow check must leave time for the work it awaits.
        await asyncio.sleep(min(0.01 + 3 * cost, 0.25))


@asynccontextmanager
async def in_background(coroutine):
    """Run a coroutine for the length of the block. If it crashes, the test fails."""
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        await stop(task)


async def stop(task):
    while task.cancel():
        await asyncio.wait([task], timeout=5)
    if not task.cancelled():
        task.result()


async def stored(bus, kind=Event):
    """Every committed event of a kind, in order."""
    return [event async for page in history(bus) for event in page if isinstance(event, kind)]


async def arrival(bus, kind, count=1):
    """Wait for at least `count` events of a kind, and return them all."""

    async def enough():
        events = await stored(bus, kind)
        return events if len(events) >= count else None

    return await eventually(enough)


async def groups(bus):
    """Every (stream key, group's details) on the bus."""
    found = []
    for stream in bus.event_registry.streams:
        key = bus.connection.prefix + stream
        if await bus.connection.call("EXISTS", key):
            for flat in await bus.connection.call("XINFO", "GROUPS", key):
                found.append((key, dict(zip(flat[::2], flat[1::2], strict=True))))
    return found


async def drained(bus, seconds=20):
    """Wait until every group that exists has read and finished all of its streams."""

    async def idle():
        before = await bus.connection.call("GET", bus.connection.prefix + "seq")
        found = await groups(bus)
        for key, group in found:
            last = await bus.connection.call("XREVRANGE", key, "+", "-", "COUNT", 1)
            if group[b"pending"] or (last and last[0][0] != group[b"last-delivered-id"]):
                return False
        if len(await groups(bus)) != len(found):  # A new worker joins its streams one by one.
            return False
        return found and before == await bus.connection.call("GET", bus.connection.prefix + "seq")

    await eventually(idle, seconds)


async def rewind(bus):
    """`XGROUP SETID <stream> <group> 0`, for every group of every stream."""
    for key, group in await groups(bus):
        await bus.connection.call("XGROUP", "SETID", key, group[b"name"], "0")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def without_data(prompt):
    """A prompt without its quoted outside text."""
    return re.sub("<data>[^<]*</data>", "…", prompt)


@asynccontextmanager
async def temporary_server():
    """The URL of a private, in-memory server. The cleanup awaits nothing, so it cannot leak."""
    with tempfile.TemporaryDirectory(prefix="committee-", dir="/tmp") as folder:  # A short path.
        server = ServerProcess("temporary", Path(folder), {"loglevel": "warning"})
        try:
            await server.ensure_running()
            yield server.url
        finally:
            server.kill()
