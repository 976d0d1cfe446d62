"""The daily backup's status, kept in Redis so that any machine can report it."""

import msgspec

from shared.bus.bus import Bus
from shared.views.backups import BackupStatus


async def read_backup_status(bus: Bus) -> BackupStatus | None:
    """None if daily backups are switched off, or no projector has run."""
    stored = await bus.connection.call("GET", bus.connection.prefix + "backup")
    return msgspec.json.decode(stored, type=BackupStatus) if stored else None


async def write_backup_status(bus: Bus, status: BackupStatus | None) -> None:
    key = bus.connection.prefix + "backup"
    if status is None:
        await bus.connection.call("DEL", key)
    else:
        await bus.connection.call("SET", key, msgspec.json.encode(status))
