"""Which one-time changes to stored data are done. Each must be safe to run again."""

from shared.bus.bus import Bus


async def is_migrated(bus: Bus, name: str) -> bool:
    return bool(await bus.connection.call("SISMEMBER", bus.connection.prefix + "migrations", name))


async def mark_migrated(bus: Bus, name: str) -> None:
    await bus.connection.call("SADD", bus.connection.prefix + "migrations", name)
