"""The data folder's SQLite file. It holds only what can be rebuilt, so it may be deleted."""

import sqlite3
import threading
import weakref
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import msgspec

from shared.core.log import log

T = TypeVar("T")

FILE_NAME = ".store.sqlite"  # Backups leave out hidden files.

_LOCK_TIMEOUT_SECONDS = 30
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_DELETED = "SQLITE_READONLY_DBMOVED"


class Database:
    """Opens the file for each transaction, so that every process notices when it is replaced.

    With no folder, or once the file cannot be used, the database is in memory.
    """

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / FILE_NAME if folder else None
        self._memory = sqlite3.connect(":memory:", check_same_thread=False)
        self._memory_lock = threading.Lock()
        weakref.finalize(self, self._memory.close)

    def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` and commit. It runs again on an empty database if the file fails."""
        if path := self._path:
            try:
                return _run_or_recreate(path, work)
            except (sqlite3.DatabaseError, OSError) as error:
                self.switch_to_memory(str(error))
        with self._memory_lock, self._memory:
            return work(self._memory)

    def switch_to_memory(self, cause: str) -> bool:
        """Stop using the file. False if it was not in use."""
        path, self._path = self._path, None
        if path:
            message = "the store cannot be used, so this process rebuilds it in memory"
            log.warning(message, file=str(path), cause=cause)
        return path is not None


def _run_or_recreate(path: Path, work: Callable[[sqlite3.Connection], T]) -> T:
    try:
        return _run(path, work)
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        # An error with no code comes from decoding a stored value.
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if code.startswith(_DAMAGED):
            log.warning("the store is damaged, and will be rebuilt", cause=str(error))
            path.unlink(missing_ok=True)
        elif code != _DELETED:
            raise
    return _run(path, work)


def _run(path: Path, work: Callable[[sqlite3.Connection], T]) -> T:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as db, db:
        return work(db)
