"""Reads the server settings that decide whether data survives a restart."""

from contextlib import suppress
from typing import NamedTuple

from redis.exceptions import ResponseError

from shared.bus.bus import Bus
from shared.bus.health_data import parse_memory, read_info
from shared.core.errors import Outage
from shared.events.health_records import Memory


class Durability(NamedTuple):
    """Settings under the server's own names. None if the server does not report one."""

    appendonly: str | None
    appendfsync: str | None
    maxmemory_policy: str | None
    memory: Memory | None = None


async def read_durability(bus: Bus) -> Durability:
    """Hosted servers forbid CONFIG, but INFO still reports two of the three settings."""
    await bus.check_writable()
    info, fsync = await read_info(bus), None
    with suppress(ResponseError, Outage):
        if reply := await bus.connection.call("CONFIG", "GET", "appendfsync"):
            fsync = reply[1].decode()
    appendonly = {"1": "yes", "0": "no"}.get(info.get("aof_enabled", ""))
    return Durability(appendonly, fsync, info.get("maxmemory_policy"), parse_memory(info))
