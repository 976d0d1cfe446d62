"""Moved to `shared.bus.status`."""

from shared.bus.bus import Bus
from shared.bus.status import read_status
from shared.views.backups import BACKUP_STATUS, BackupStatus


async def read_backup_status(bus: Bus) -> BackupStatus | None:
    return await read_status(bus, BACKUP_STATUS, BackupStatus)
