"""Writes the log files and the checkpoint that records how far they go.

A step that would leave the checkpoint wrong removes it first, so that a crash there rebuilds.
"""

import os
import shutil
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path

import msgspec

from services.projector.decide import (
    COMMITTEE_LOG,
    LOGS,
    Amendments,
    LogChunk,
    amended,
    first_month_amended,
    holds_line,
)
from services.projector.keep_lost_lines import merged
from services.projector.log_lines import FORMAT
from shared.bus.history import Cursor
from shared.core.files import sync

_CHECKPOINT = ".logs.json"
_DRAFTS = ".logs.draft"
_ANY_MONTH = "[0-9][0-9][0-9][0-9]-[0-9][0-9]"


class Checkpoint(msgspec.Struct):
    format: int = FORMAT
    cursor: Cursor = {}
    sizes: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(LOGS, 0))
    months: dict[str, str] = {}  # The month in each log's current file.


def log_files(folder: Path, log: str) -> list[Path]:
    """The files of a log, oldest first."""
    return [*sorted(folder.glob(_monthly_name(log, _ANY_MONTH))), *folder.glob(log)]


def read_checkpoint(folder: Path) -> Checkpoint | None:
    """The checkpoint, if there is one and the logs still hold all that it says they do."""
    try:
        checkpoint = msgspec.json.decode((folder / _CHECKPOINT).read_bytes(), type=Checkpoint)
        sizes = checkpoint.sizes
        whole = all((folder / name).stat().st_size >= sizes[name] for name in {*LOGS, *sizes})
    except (FileNotFoundError, KeyError, msgspec.DecodeError):
        return None
    return checkpoint if whole and checkpoint.format == FORMAT else None


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    draft = folder / f"{_CHECKPOINT}.draft"
    draft.write_bytes(msgspec.json.encode(checkpoint))
    draft.replace(folder / _CHECKPOINT)


def extend(folder: Path, checkpoint: Checkpoint, additions: Iterable[LogChunk]) -> None:
    """Add lines, which count once `commit` has moved the checkpoint past them.

    Lines are added at the checkpoint and not at the end of the file: after a crash between the
    two, the same bytes land in the same place.
    """
    for log, month, lines in additions:
        if month > checkpoint.months.setdefault(log, month):
            _rotate(folder, checkpoint, log, month)
        with (folder / log).open("r+b") as file:
            file.seek(checkpoint.sizes[log])
            checkpoint.sizes[log] += file.write(lines)
            file.truncate()


def commit(folder: Path, checkpoint: Checkpoint, changes: Amendments) -> None:
    """Amend the committee log, in one pass however many the changes, and save the checkpoint."""
    if changes:
        oldest = _monthly_name(COMMITTEE_LOG, first_month_amended(changes))
        for path in log_files(folder, COMMITTEE_LOG):
            in_range = path.name == COMMITTEE_LOG or path.name >= oldest
            if in_range and path.name in checkpoint.sizes and _needs_amending(path, changes):
                _drop_checkpoint(folder)
                checkpoint.sizes[path.name] = _amend(path, changes)
    for log in LOGS:
        sync(folder / log)
    write_checkpoint(folder, checkpoint)


def begin_drafts(folder: Path) -> Path:
    """A folder of empty logs, in which to rebuild."""
    drafts = folder / _DRAFTS
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir()
    for log in LOGS:
        (drafts / log).touch()
    return drafts


def keep_old_lines(folder: Path, checkpoint: Checkpoint) -> None:
    """Rewrite the drafts to include lines that only the old logs still hold."""
    drafts = folder / _DRAFTS
    for log in LOGS:
        new = log_files(drafts, log)
        additions = list(merged(log, _lines(log_files(folder, log)), _lines(new)))
        for path in new:
            path.unlink()
            del checkpoint.sizes[path.name]
        (drafts / log).touch()
        checkpoint.sizes[log] = 0
        checkpoint.months.pop(log, None)
        extend(drafts, checkpoint, additions)
        sync(drafts / log)


def publish_drafts(folder: Path, checkpoint: Checkpoint) -> list[Path]:
    """Put each draft in its log's place. Returns copies of any logs that held something else."""
    _drop_checkpoint(folder)
    kept = []
    for log in LOGS:
        old, new = log_files(folder, log), log_files(folder / _DRAFTS, log)
        for path in old:
            # The current file may hold any month, or several if it was never rotated.
            if not any(_begins_with(new[first:], path) for first in range(len(new))):
                kept.append(shutil.copyfile(path, _unused_backup(path)))
        for draft in new:
            draft.replace(folder / draft.name)
        for path in old:
            if path.name not in checkpoint.sizes:
                path.unlink()
    shutil.rmtree(folder / _DRAFTS)
    write_checkpoint(folder, checkpoint)
    return kept


def _rotate(folder: Path, checkpoint: Checkpoint, log: str, month: str) -> None:
    _drop_checkpoint(folder)
    path, rolled = folder / log, folder / _monthly_name(log, checkpoint.months[log])
    if rolled.exists():  # Not ours, since we rotate each month once.
        rolled.replace(_unused_backup(rolled))
    os.truncate(path, checkpoint.sizes[log])
    sync(path)
    path.replace(rolled)
    path.touch()
    checkpoint.sizes |= {rolled.name: checkpoint.sizes[log], log: 0}
    checkpoint.months[log] = month


def _monthly_name(log: str, month: str) -> str:
    return log.replace(".", f".{month}.")


def _drop_checkpoint(folder: Path) -> None:
    (folder / _CHECKPOINT).unlink(missing_ok=True)


def _needs_amending(path: Path, changes: Amendments) -> bool:
    with path.open("rb") as lines:
        return any(amended(line, changes) != line for line in lines)


def _amend(path: Path, changes: Amendments) -> int:
    """Amend a file atomically, and return its new size."""
    draft = path.with_name(".amended.draft")
    with path.open("rb") as old, draft.open("wb") as new:
        new.writelines(amended(line, changes) for line in old)
    sync(draft)
    return draft.replace(path).stat().st_size


def _begins_with(whole: list[Path], start: Path) -> bool:
    with closing(_lines(whole)) as long, start.open("rb") as short:
        pairs = ((next(long, b""), line) for line in short)
        return all(new == old or holds_line(new, old) for new, old in pairs)


def _lines(paths: list[Path]) -> Generator[bytes, None, None]:
    for path in paths:
        with path.open("rb") as file:
            yield from file


def _unused_backup(path: Path) -> Path:
    number = 1
    while (backup := path.with_name(f"{path.name}.{number}.bak")).exists():
        number += 1
    return backup
