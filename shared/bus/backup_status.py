"""The daily backup's status, kept in Redis so that any machine can report it."""

import msgspec

from shared.bus.bus import Bus
from shared.views.backups import BackupStatus


async def read_backup_status(bus: Bus) -> BackupStatus | None:
    """None if daily backups are switched off, or no projector has run."""
    stored = await bus.link.call("GET", bus.link.prefix + "backup")
    return msgspec.json.decode(stored, type=BackupStatus) if stored else None


async def write_backup_status(bus: Bus, status: BackupStatus | None) -> None:
    key = bus.link.prefix + "backup"
    if status is None:
        await bus.link.call("DEL", key)
    else:
        await bus.link.call("SET", key, msgspec.json.encode(status))
