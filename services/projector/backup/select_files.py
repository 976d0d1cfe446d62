"""Which files of the data folder belong in a backup."""

import os
from collections.abc import Iterator
from pathlib import Path

from services.projector.backup.file import is_backup
from shared.config.settings import Settings

SECRETS = ("webhook-secret", "desk-token")
ARCHIVE_LOCK = "archive.lock"

_FOLDERS = ("archive", "images", "prompts", "calendar", "intakes")
_REPORTS = ("briefings", "research", "earnings", "whatif", "responses", "sessions")


def files_to_keep(settings: Settings, unreadable: dict[str, str]) -> Iterator[str]:
    """List files lazily, after the snapshot, so every image that an event names is included.

    What cannot be read is added to `unreadable`, with the cause.
    """
    folder, own = settings.data_dir, settings.with_defaults()
    roots = [folder / name for name in (*_FOLDERS, *_REPORTS, *SECRETS, "SESSION-STATE.md")]
    roots += [own.positions_file, own.calendar_dir, own.prompts_dir, *folder.glob("*.toml")]

    def record_error(error: OSError) -> None:
        name = Path(error.filename).relative_to(folder)
        if is_backed_up(name) and not isinstance(error, FileNotFoundError | NotADirectoryError):
            unreadable[_as_text(name)] = str(error.strerror)

    paths = {root for root in roots if root.is_relative_to(folder)}
    for root in list(paths):
        if os.path.isdir(root):  # noqa: PTH112 - never raises
            for parent, _, names in os.walk(root, onerror=record_error):
                paths.update(Path(parent, name) for name in names)
    for path in paths:
        name = path.relative_to(folder)
        try:
            if not is_backed_up(name) or not path.is_file() or is_backup(path):
                continue
        except OSError as error:
            error.filename = path
            record_error(error)
            continue
        if _as_text(name) == name.as_posix():
            yield name.as_posix()
        else:
            unreadable[_as_text(name)] = "Its name is not UTF-8"


def is_backed_up(name: Path) -> bool:
    """Exclude hidden names (`.env`, drafts, `..`), the server's files and the rebuildable logs."""
    hidden = any(part.startswith(".") for part in name.parts)
    generated = name.parts[:1] in ((), ("server",), (ARCHIVE_LOCK,)) or (
        len(name.parts) == 1 and name.suffix == ".jsonl"
    )
    return not (hidden or generated or name.is_absolute())


def _as_text(name: Path) -> str:
    return name.as_posix().encode(errors="replace").decode()
