"""Restores a backup into an empty namespace and data folder."""

from pathlib import Path

from services.projector.backup.file import Backup, checksum
from services.projector.backup.select_files import ARCHIVE_LOCK, is_backed_up
from shared.bus import Bus, snapshot
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.core.files import make_data_dir
from shared.core.locks import FileLock
from shared.formats.text import join_words


async def restore_backup(bus: Bus, settings: Settings, backup: Backup) -> None:
    """The namespace stays empty until one last step, so a restore that stops can be run again."""
    folder = settings.data_dir
    make_data_dir(folder)
    async with FileLock(folder / ARCHIVE_LOCK):
        if not await snapshot.is_empty(bus):
            raise _in_use(settings)
        missing = _missing_files(folder, backup)
        await snapshot.stage(bus, backup.chunks())
        for name in missing:
            make_data_dir((folder / name).parent)
            backup.extract(name, folder / name)
        if not await snapshot.promote_staged(bus):
            await snapshot.discard_staged(bus)
            raise _in_use(settings)


def _in_use(settings: Settings) -> UserError:
    empty = f"move {settings.data_dir / 'server'} away"
    if settings.redis_url:
        empty = f"delete the keys {settings.namespace}:*"
    return UserError(
        f"the namespace {settings.namespace} is not empty, so nothing was restored. Even a desk "
        "that has had no alert writes to it on starting. Stop the desk, back up what it has "
        f"under a new name, {empty}, restore, and only then start it"
    )


def _missing_files(folder: Path, backup: Backup) -> list[str]:
    """List the files to extract. Raises if one differs on disk or lies outside the folder."""
    missing, differing = [], []
    for name, expected in backup.manifest.files.items():
        path = folder / name
        if not is_backed_up(Path(name)) or not path.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"the backup's {name!r} does not lead to a place for it in {folder}")
        if not path.exists():
            missing.append(name)
            continue
        with path.open("rb") as file:
            if checksum(file) != expected:
                differing.append(name)
    if differing:
        differs, it = ("differs", "it") if len(differing) == 1 else ("differ", "them")
        raise UserError(
            f"in {folder}, {join_words(differing, 20)} {differs} from the backup's, so nothing was "
            f"restored: move {it} away, or set COMMITTEE_DATA_DIR to a new folder"
        )
    return missing
