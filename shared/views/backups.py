"""The daily backup's status, for `status`, `doctor` and the watchdog."""

from datetime import datetime, timedelta

import msgspec

from shared.formats.numbers import show_span
from shared.formats.text import capital, one_line
from shared.formats.times import show_time
from shared.views.problems import Problem

BACKUP_STATUS = "backup"  # Unset if daily backups are off, or no projector has run.

_OVERDUE_AFTER = timedelta(hours=26)  # A day, and time for a large backup to finish.


class BackupStatus(msgspec.Struct, frozen=True, kw_only=True):
    """What the projector last reported."""

    folder: str
    since: datetime  # When the latest backup was made or, with none yet, the projector started.
    file: str | None = None  # The latest.
    lacks: tuple[str, ...] = ()  # What the desk had already lost by then.
    failure: str | None = None  # Of the latest attempt.


def backup_problem(status: BackupStatus, now: datetime) -> Problem | None:
    latest = "There is no backup yet."
    if status.file:
        latest = f"The latest backup is from {show_time(status.since)}."
    if status.failure:
        text = f"{capital(one_line(status.failure, 300)).rstrip('.')}. {latest}"
        fix = "Fix the cause, or set folder under [backup] in rules.toml. It is retried by itself."
        return Problem("backup", "The daily backup failed", text, fix)
    if now - status.since > _OVERDUE_AFTER:
        fix = "The projector takes it: start that, or read its log. Or run: committee backup FILE"
        return Problem("backup", "The daily backup is overdue", latest, fix)
    return None


def show_backup(status: BackupStatus, now: datetime) -> str:
    if status.file is None:
        return f"none yet in {one_line(status.folder, 200)}"
    age = show_span(max(now - status.since, timedelta()))
    lacks = f". It lacks {'; '.join(status.lacks)}" if status.lacks else ""
    return one_line(f"{age} ago, {status.folder}/{status.file}{lacks}", 600)
