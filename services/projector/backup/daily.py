"""Takes a daily backup and prunes old ones.

The folder is the only state, so replicas, restarts and an emptied Redis do not affect it.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from services.projector.backup.contents import Contents, contents_of
from services.projector.backup.create import back_up
from services.projector.backup.file import is_backup
from shared.bus import Bus
from shared.bus.health_data import write_status
from shared.bus.history import last_seq
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError, disk_errors
from shared.core.files import make_data_dir
from shared.core.locks import FileLock
from shared.core.log import log
from shared.core.tasks import in_thread
from shared.views.backups import BACKUP_STATUS, BackupStatus

# Both are shorter than the watchdog's wait after a start or a sleep, so catching up is no alarm.
_FIRST_CHECK_SECONDS, _CHECK_SECONDS = 5, 10
_RETRY_AFTER = timedelta(minutes=15)

Read = Callable[[Path], Contents | None]


class DailyBackup:
    def __init__(self, bus: Bus, settings: Settings) -> None:
        self._bus, self._settings, self._keep = bus, settings, settings.rules.backup.keep
        given = os.path.expanduser(settings.rules.backup.folder)  # noqa: PTH111 - never raises
        self._folder = settings.data_dir / given
        self._status = BackupStatus(folder=str(self._folder), since=bus.clock())
        self._done: Path | None = None
        self._failed_at: datetime | None = None

    async def run(self) -> None:
        await asyncio.sleep(_FIRST_CHECK_SECONDS)
        while True:
            await self.check()
            await asyncio.sleep(_CHECK_SECONDS)

    async def check(self) -> None:
        """Take today's backup if it is due, and publish the status."""
        now = self._bus.clock()
        today = self._folder / f"{self._settings.namespace}-{now.astimezone(UTC):%Y-%m-%d}.backup"
        is_waiting = self._failed_at and abs(now - self._failed_at) < _RETRY_AFTER
        with suppress(Outage):  # Redis has an alarm of its own.
            if self._keep and not is_waiting and await last_seq(self._bus):
                failure = await self._attempt(today)
                self._status = replace(self._status, failure=failure)
                self._failed_at = now if failure else None
            await write_status(self._bus, BACKUP_STATUS, self._status if self._keep else None)

    async def _attempt(self, today: Path) -> str | None:
        """Return the error, if it fails."""
        try:
            with disk_errors(f"the folder {self._folder} cannot be used", name_file=True):
                if self._done != today or not await in_thread(today.exists):
                    await self._take(today)
        except (UserError, Outage) as error:
            await last_seq(self._bus)  # Raises if Redis is down, so the next check tries again.
            if str(error) != self._status.failure:
                log.warning("the daily backup failed", cause=str(error))
            return str(error)
        except Exception as error:  # A failed backup must not stop alerts.
            log.exception("the daily backup failed")
            return f"{type(error).__name__}: {error}"
        return None

    async def _take(self, today: Path) -> None:
        await in_thread(make_data_dir, self._settings.data_dir)
        # Not its parents: they may be a disk that is not mounted.
        await in_thread(self._folder.mkdir, mode=0o700, exist_ok=True)
        async with FileLock(self._folder / ".lock"):
            read = cache(_read)
            await in_thread(self._prune, today, read)  # First too, as it may free the space.
            if not await in_thread(read, today):
                reserve_mb = self._settings.rules.watchdog.min_free_mb
                made = await back_up(self._bus, self._settings, today, reserve_mb)
                log.info("backed up", file=str(today), events=len(made.events), lacks=made.lacks)
                await in_thread(self._prune, today, lambda p: made if p == today else read(p))
            self._done = today

    def _prune(self, today: Path, read: Read) -> None:
        """Delete leftover drafts and redundant backups, and record the latest backup."""
        for draft in self._folder.glob(".draft-*"):
            if is_backup(draft):
                draft.unlink()
        pattern = f"{self._settings.namespace}-????-??-??.backup"
        newest_first = sorted(self._folder.glob(pattern), reverse=True)
        for path in redundant(newest_first, self._keep, read):
            path.unlink()
        for path in newest_first:
            if path <= today and (latest := read(path)):  # The clock may once have been ahead.
                since = latest.manifest.made_at
                self._status = replace(
                    self._status, since=since, file=path.name, lacks=latest.lacks
                )
                return
        self._status = replace(self._status, file=None, lacks=())


def redundant(newest_first: list[Path], keep: int, read: Read) -> list[Path]:
    """Return the backups past the first `keep` that a newer, kept backup fully covers.

    So the last one from before a loss of history is never deleted, nor is an unreadable one.
    """
    kept, removable = newest_first[:keep], []
    for path in newest_first[keep:]:
        old, newer = read(path), filter(None, map(read, kept))
        if old and any(old.not_in(each) is None for each in newer):
            removable.append(path)
        else:
            log.info("an older backup is kept, as no newer one holds all of it", file=str(path))
            kept.append(path)
    return removable


def _read(path: Path) -> Contents | None:
    try:
        return contents_of(path) if path.exists() else None
    except (UserError, Outage, OSError) as error:
        log.warning("a backup cannot be read", cause=str(error))
        return None
