"""Blocking operations on the intents folder: list it, read a file safely, move one out."""

import fcntl
import hashlib
import os
import re
import secrets
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from services.assistant.intake.schema import MAX_INTENT_BYTES, Refused, safe_name
from shared.core.files import make_data_dir

PROCESSED = ".processed"
_MOVING = re.compile(r"\A\.moving-[0-9a-f]{16}-")


class Stamp(NamedTuple):
    """What changes when a file is written or replaced, and not when it is renamed."""

    written_ns: int
    inode: int
    size: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_mtime_ns, status.st_ino, status.st_size)

    def age_seconds(self) -> float:
        return max(0, round(time.time() - self.written_ns / 1e9, 3))


class Contents(NamedTuple):
    stamp: Stamp
    data: bytes = b""
    refused: Refused | None = None  # Why there are no data.
    has_writer: bool = False  # As far as the system can tell.

    @property
    def arrival(self) -> str:
        return hashlib.sha256(repr(tuple(self.stamp)).encode() + self.data).hexdigest()[:24]


def original_name(name: str) -> str:
    """The name under which a file was sent, even if a crash interrupted its move."""
    return _MOVING.sub("", name)


class Inbox:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self.acting = data_dir / "intents" / "acting"

    def listing(self) -> dict[str, Stamp]:
        """The waiting files. Creates any folder that is missing."""
        make_data_dir(self._data_dir)
        for folder in (self.acting, self.acting.with_name("explore")):
            folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # No file can then be moved, but a halt must still be read.
            (self.acting / PROCESSED).mkdir()
        found = {}
        with os.scandir(self.acting) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    found[entry.name] = Stamp.of(entry.stat(follow_symlinks=False))
        found.pop(PROCESSED, None)
        return found

    def read(self, name: str) -> Contents:
        """Read a regular file, up to one byte past the limit. Raises if it is gone."""
        path = self.acting / name
        status = path.lstat()
        if refused := _check_regular_file(status):
            return Contents(Stamp.of(status), refused=refused)
        try:
            # The flags, and the second check, are for a file that was swapped since the first.
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(path, flags), "rb") as file:
                if refused := _check_regular_file(status := os.fstat(file.fileno())):
                    return Contents(Stamp.of(status), refused=refused)
                has_writer = _has_writer(file.fileno())
                data = file.read(min(status.st_size, MAX_INTENT_BYTES) + 1)
                return Contents(Stamp.of(os.fstat(file.fileno())), data, has_writer=has_writer)
        except FileNotFoundError:
            raise
        except OSError as error:
            cause = f"the file cannot be opened ({error.strerror})"
            refused = Refused("INFRA_ERROR", cause, may_be_unfinished=True)
            return Contents(Stamp.of(status), refused=refused)

    def move_to_processed(self, name: str, stored: Contents) -> None:
        """Move a file to `.processed`, unless it is no longer what was stored.

        It is first renamed to a name that no writer knows, and checked again. If a newer file was
        renamed instead, that one stays in the folder and is read later.
        """
        if Stamp.of(status := (self.acting / name).lstat()) != stored.stamp:
            return
        plain = safe_name(original_name(name))
        moving = self.acting / f".moving-{secrets.token_hex(8)}-{plain}"
        with self._reserve_name(plain, is_folder=stat.S_ISDIR(status.st_mode)) as target:
            (self.acting / name).rename(moving)
            moved = self.read(moving.name)
            if moved.arrival == stored.arrival and not moved.has_writer:
                moving.rename(target)
                if not stored.refused:
                    with suppress(OSError):
                        os.utime(target)  # If it is ever moved back, that is a new arrival.

    @contextmanager
    def _reserve_name(self, name: str, *, is_folder: bool) -> Iterator[Path]:
        """Reserve a name in `.processed` with a placeholder, since a rename would overwrite."""
        path = self.acting / PROCESSED / name
        make, remove = (Path.mkdir, Path.rmdir) if is_folder else (Path.touch, Path.unlink)
        while True:
            try:
                make(path, exist_ok=False)
                break
            except FileExistsError:
                path = path.with_stem(f"{Path(name).stem}-{secrets.token_hex(4)}")
        placeholder = path.lstat().st_ino
        try:
            yield path
        finally:
            if path.lstat().st_ino == placeholder:
                remove(path)


def _check_regular_file(status: os.stat_result) -> Refused | None:
    if stat.S_ISDIR(status.st_mode):
        cause = "it is a folder, and only files directly in intents/acting are read"
        return Refused("SCHEMA_ERROR", cause, may_be_unfinished=True)
    if stat.S_ISLNK(status.st_mode) or status.st_nlink > 1:
        return Refused("SCHEMA_ERROR", "it is a link, and links are not followed")
    if not stat.S_ISREG(status.st_mode):
        return Refused("SCHEMA_ERROR", "it is a pipe, socket or device, and not a file")
    return None


def _has_writer(descriptor: int) -> bool:
    """Linux grants a read lease only on a file that nobody has open for writing."""
    if sys.platform != "linux":
        return False
    try:
        # A writer who comes during the lease signals us, by default with SIGIO, which kills.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:  # Any other is for another user's file, or a system without leases.
        return isinstance(error, BlockingIOError)
    return False
