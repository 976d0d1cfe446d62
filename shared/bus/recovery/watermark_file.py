"""Stores the watermark in the data folder, where data loss in Redis cannot affect it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec

from shared.bus.archive.segments import Segment
from shared.bus.recovery.loss_records import Losses
from shared.bus.recovery.stream_counts import StreamStats
from shared.bus.recovery.trail_copies import Tail
from shared.core.errors import Outage, UserError
from shared.core.files import make_data_dir, read_saved, write_atomically
from shared.core.locks import FileLock
from shared.core.log import log

_LOCK_SECONDS = 5


class WatermarkState(msgspec.Struct, frozen=True):
    """What Redis held at the last check."""

    id: str = ""  # New at each check. If the next check finds a loss, this becomes its id.
    lengths: list[int] = []  # The reply of `lengths.lua`.
    seq: int = 0
    counts: dict[str, StreamStats] = {}
    tails: dict[str, Tail] = {}
    segments: int = 0
    losses: Losses = Losses()
    server: str = ""  # Its address, with no password.
    timers: int = 0  # How many were set at `seq`.


class WatermarkFile:
    """If the disk is full or read-only, the watermark stays in memory until it can be saved."""

    def __init__(self, data_dir: Path, namespace: str) -> None:
        self._folder = data_dir / ".history"
        self._path = self._folder / f"{namespace}.json"
        self._segments_path = self._folder / f"{namespace}.segments"
        self._saved_id, self._is_failing = "", False
        self.mark = WatermarkState()
        self._reload()

    @asynccontextmanager
    async def locked(self, *, create: bool) -> AsyncIterator[None]:
        """Lock the folder against other processes, and reload `mark` from the file."""
        async with AsyncExitStack() as held:
            try:
                if create:
                    self._make_folder()
                if self._folder.is_dir():
                    async with asyncio.timeout(_LOCK_SECONDS):
                        await held.enter_async_context(FileLock(self._folder))
            except TimeoutError:
                raise Outage("another process is checking Redis for lost history") from None
            except (OSError, UserError) as error:
                self._log_failure(error)
            self._reload()
            yield

    async def save(self, mark: WatermarkState) -> None:
        self.mark = mark
        if await self._write(self._path, mark):
            self._saved_id = mark.id

    def read_segments(self) -> list[Segment]:
        return read_saved(self._segments_path, list[Segment]) or []

    async def save_segments(self, segments: list[Segment]) -> bool:
        """Segments have their own file, since they are many and seldom change."""
        return await self._write(self._segments_path, segments)

    def _reload(self) -> None:
        if saved := read_saved(self._path, WatermarkState):
            newest = self.mark if saved.id == self._saved_id else saved
            losses = saved.losses.merged(self.mark.losses)
            self.mark, self._saved_id = msgspec.structs.replace(newest, losses=losses), saved.id

    async def _write(self, path: Path, value: object) -> bool:
        try:
            self._make_folder()  # The first commit may have come after `locked`.
            await asyncio.to_thread(write_atomically, path, msgspec.json.encode(value))
        except (OSError, UserError) as error:
            self._log_failure(error)
            return False
        self._is_failing = False
        return True

    def _make_folder(self) -> None:
        make_data_dir(self._folder.parent)
        make_data_dir(self._folder)

    def _log_failure(self, error: Exception) -> None:
        if not self._is_failing:
            log.info("the watermark cannot be saved", folder=str(self._folder), cause=str(error))
        self._is_failing = True
