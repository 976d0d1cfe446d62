"""Locks between processes. The operating system releases one when its holder exits or is killed."""

import asyncio
import fcntl
import os
from pathlib import Path
from typing import Self


class FileLock:
    """A lock on a file or a folder. As a context manager, waits for an exclusive lock."""

    def __init__(self, path: Path) -> None:
        self.fd = os.open(path, os.O_RDONLY | (0 if path.is_dir() else os.O_CREAT), 0o600)

    def take(self, *, shared: bool = False) -> bool:
        """Try to acquire the lock without blocking."""
        try:
            fcntl.flock(self.fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        """Release the lock, unless a child process has inherited `fd`."""
        os.close(self.fd)

    async def __aenter__(self) -> Self:
        try:
            while not self.take():
                await asyncio.sleep(0.02)
        except BaseException:
            self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
