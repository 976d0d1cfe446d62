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
    """Listed lazily, after the cut, so that every image that an event names is among them.

    What cannot be read is added to `unreadable`, with the cause.
    """
    folder, own = settings.data_dir, settings.with_defaults()
    roots = [folder / name for name in (*_FOLDERS, *_REPORTS, *SECRETS, "SESSION-STATE.md")]
    roots += [own.positions_file, own.calendar_dir, own.prompts_dir, *folder.glob("*.toml")]

    def leave_out(error: OSError) -> None:
        name = Path(error.filename).relative_to(folder)
        if may_travel(name) and not isinstance(error, FileNotFoundError | NotADirectoryError):
            unreadable[_as_text(name)] = str(error.strerror)

    paths = {root for root in roots if root.is_relative_to(folder)}
    for root in list(paths):
        if os.path.isdir(root):  # noqa: PTH112 - never raises
            for parent, _, names in os.walk(root, onerror=leave_out):
                paths.update(Path(parent, name) for name in names)
    for path in paths:
        name = path.relative_to(folder)
        try:
            if not may_travel(name) or not path.is_file() or is_backup(path):
                continue
        except OSError as error:
            error.filename = path
            leave_out(error)
            continue
        if _as_text(name) == name.as_posix():
            yield name.as_posix()
        else:
            unreadable[_as_text(name)] = "Its name is not UTF-8"


def may_travel(name: Path) -> bool:
    """Hidden names are `.env`, drafts and `..`. The logs are rebuilt."""
    hidden = any(part.startswith(".") for part in name.parts)
    ours = name.parts[:1] in ((), ("server",), (ARCHIVE_LOCK,)) or (
        len(name.parts) == 1 and name.suffix == ".jsonl"
    )
    return not (hidden or ours or name.is_absolute())


def _as_text(name: Path) -> str:
    return name.as_posix().encode(errors="replace").decode()
