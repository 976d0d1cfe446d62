"""Creates a backup: writes a temporary file, verifies it, then renames it into place."""

import os
from pathlib import Path
from typing import IO

from services.projector.backup.contents import Contents, contents_of
from services.projector.backup.file import (
    FORMAT,
    Backup,
    BadBackup,
    Manifest,
    Writer,
    durable_writer,
    is_backup,
)
from services.projector.backup.select_files import ARCHIVE_LOCK, files_to_keep
from shared.bus import Bus, snapshot
from shared.bus.format_version import FORMAT as DATA_FORMAT
from shared.config.settings import Settings
from shared.core.errors import UserError, disk_errors
from shared.core.files import make_data_dir
from shared.core.locks import FileLock
from shared.core.tasks import in_thread


async def back_up(bus: Bus, settings: Settings, file: Path, reserve_mb: float = 0) -> Contents:
    """Write the file atomically, readable only by its owner."""
    make_data_dir(settings.data_dir)
    with disk_errors(f"the backup to {file} failed", name_file=True):
        _check_destination(file)
        with durable_writer(file) as draft:
            async with FileLock(settings.data_dir / ARCHIVE_LOCK):
                point = await snapshot.take_snapshot_point(bus)
                if not point.seq and not any(stream.length for stream in point.streams):
                    raise UserError(
                        f"the namespace {settings.namespace} holds no events to back up"
                    )
                manifest = Manifest(FORMAT, bus.clock(), settings.namespace, point.seq, DATA_FORMAT)
                await Writer(draft, manifest, file.parent, reserve_mb).write(
                    snapshot.snapshot_chunks(bus, point),
                    settings.data_dir,
                    files_to_keep(settings, manifest.unreadable),
                )
            contents = await in_thread(_read_back, file, draft)
            await in_thread(_check_replaceable, file, contents)
    return contents


def _check_destination(file: Path) -> None:
    if not file.parent.is_dir():
        raise UserError(f"the folder {file.parent} does not exist")
    if file.exists() and not (file.is_file() and (is_backup(file) or not file.stat().st_size)):
        raise UserError(f"{file} exists and is not a backup: name a new file")


def _read_back(file: Path, draft: IO[bytes]) -> Contents:
    with os.fdopen(os.dup(draft.fileno()), "rb") as written:
        try:
            return Contents(Backup(file, written))
        except BadBackup:
            raise UserError(
                f"the backup to {file} did not read back as it was written: check that disk"
            ) from None


def _check_replaceable(file: Path, new: Contents) -> None:
    try:
        lost = contents_of(file).not_in(new) if file.exists() else None
    except BadBackup:
        return
    if lost:
        raise UserError(
            f"{file} holds {lost} that a new backup would lack, so it was left as it is. "
            "Keep it, and name a new file"
        )
