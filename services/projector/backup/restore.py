"""Putting a backup into an empty namespace and data folder."""

from pathlib import Path

from services.projector.backup.data_files import ARCHIVE_LOCK, may_travel
from services.projector.backup.file import Backup, checksum
from shared.bus import Bus, snapshot
from shared.errors import UserError
from shared.locks import FileLock
from shared.settings import Settings, make_data_dir


async def put_back(bus: Bus, settings: Settings, backup: Backup) -> None:
    """The namespace stays empty until one last step, so a restore that stops can be run again."""
    folder = settings.data_dir
    make_data_dir(folder)
    async with FileLock(folder / ARCHIVE_LOCK):
        if not await snapshot.is_empty(bus):
            raise _in_use(settings)
        missing = [name for name in backup.manifest.files if _is_missing(folder, backup, name)]
        await snapshot.stage(bus, backup.pieces())
        for name in missing:
            make_data_dir((folder / name).parent)
            backup.extract(name, folder / name)
        if not await snapshot.unveil(bus):
            await snapshot.unstage(bus)
            raise _in_use(settings)


def _in_use(settings: Settings) -> UserError:
    fresh = "COMMITTEE_DATA_DIR to a new folder"
    if settings.redis_url:
        fresh += " and COMMITTEE_NAMESPACE to a new name"
    return UserError(
        f"the namespace {settings.namespace} is not empty, so nothing was restored. Even a desk "
        f"that has had no alert writes to it on starting. Stop the desk, set {fresh}, restore, "
        "and only then start it"
    )


def _is_missing(folder: Path, backup: Backup, name: str) -> bool:
    """False if it is there already. One that differs, or leads elsewhere, stops the restore."""
    path = folder / name
    if not may_travel(Path(name)) or not path.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"the backup's {name!r} does not lead to a place for it in {folder}")
    if not path.exists():
        return True
    with path.open("rb") as file:
        if checksum(file) != backup.manifest.files[name]:
            raise UserError(
                f"{path} differs from the backup's, so nothing was restored: "
                "move it away, or set COMMITTEE_DATA_DIR to a new folder"
            )
    return False
