"""Named status values, kept in Redis so that any machine can report them."""

from typing import TypeVar

import msgspec

from shared.bus.bus import Bus

T = TypeVar("T")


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
