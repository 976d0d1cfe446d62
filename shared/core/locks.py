"""Locks between processes. The system frees one when its holder dies, however it dies."""

import asyncio
import fcntl
import os
from pathlib import Path
from typing import Self


class FileLock:
    """A lock on a file or a folder. As a context manager, waits for it and holds it alone."""

    def __init__(self, path: Path) -> None:
        self.fd = os.open(path, os.O_RDONLY | (0 if path.is_dir() else os.O_CREAT), 0o600)

    def take(self, *, shared: bool = False) -> bool:
        """Take the lock if that needs no waiting."""
        try:
            fcntl.flock(self.fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        """Let go. A child that inherited `fd` goes on holding the lock."""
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
