"""Keeps the logs up to date with the event history.

The group's entries only wake the projector. What it writes is read from history in sequence
order, under a lock on the folder, so replicas and `committee project` all give the same bytes.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from services.projector import log_files
from services.projector.decide import STREAMS, Amendments, amendments, render_chunks
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.history import history, is_valid_cursor
from shared.bus.recovery.loss_records import all_losses
from shared.core.errors import Outage
from shared.core.locks import FileLock
from shared.core.log import log
from shared.core.tasks import in_thread
from shared.events import EVENTS
from shared.events.base import Event

_SHUTDOWN_SECONDS = 2
_MAX_AMENDMENTS = 100_000  # Held in memory for one pass over the committee log.


async def run(bus: Bus, folder: Path, consumer_config: ConsumerConfig | None = None) -> None:
    async def handle(step: Step[Event]) -> tuple[()]:
        await catch_up(bus, folder)
        return ()

    async def rebuild(bus: Bus) -> None:
        _warn_of_backups(await project(bus, folder))

    with suppress(Outage):  # The next event will try again, and report it.
        await catch_up(bus, folder)
    worker = Worker("projector", EVENTS, handle, batch=1000, on_rewind=rebuild, low_priority=True)
    try:
        await consume(bus, worker, consumer_config)
    finally:  # The worker lags slightly, so catch up before a clean stop.
        with suppress(Outage, TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await catch_up(bus, folder)


async def project(bus: Bus, folder: Path) -> list[Path]:
    """Rebuild every log atomically. Returns backup copies of any that held other lines."""
    async with _locked(folder):
        return await _rebuild(bus, folder)


async def catch_up(bus: Bus, folder: Path) -> None:
    async with _locked(folder):
        checkpoint = log_files.read_checkpoint(folder)
        if checkpoint is None or not await is_valid_cursor(bus, checkpoint.cursor):
            _warn_of_backups(await _rebuild(bus, folder))
            return
        await _append_new(bus, folder, checkpoint)


async def _rebuild(bus: Bus, folder: Path) -> list[Path]:
    checkpoint = log_files.Checkpoint()
    await _append_new(bus, log_files.begin_drafts(folder), checkpoint)
    if (await all_losses(bus)).found:
        await in_thread(log_files.keep_old_lines, folder, checkpoint)
    return await in_thread(log_files.publish_drafts, folder, checkpoint)


async def _append_new(bus: Bus, folder: Path, checkpoint: log_files.Checkpoint) -> None:
    """Append the events after the checkpoint to a folder's logs."""
    changes: Amendments = {}
    began_at = dict(checkpoint.cursor)
    async for events in history(bus, checkpoint.cursor, STREAMS):
        chunks = list(render_chunks(events))
        await in_thread(log_files.extend, folder, checkpoint, chunks)
        changes |= amendments(events)
        if len(changes) >= _MAX_AMENDMENTS:
            await in_thread(log_files.commit, folder, checkpoint, changes)
            changes = {}
    if checkpoint.cursor != began_at:
        await in_thread(log_files.commit, folder, checkpoint, changes)


def _warn_of_backups(backups: list[Path]) -> None:
    for backup in backups:
        log.warning("a log held lines that the events do not give", kept_as=str(backup))


@asynccontextmanager
async def _locked(folder: Path) -> AsyncIterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # noqa: ASYNC240
        async with FileLock(folder):
            yield
    except OSError as error:  # A full disk must not dead-letter an event.
        raise Outage(f"the logs in {folder} cannot be written: {error.strerror}") from error
    except Outage:
        raise
    except Exception as error:
        # Nor must a bug: each dead letter would wake us to fail again.
        raise Outage(f"the logs cannot be rendered: {type(error).__name__}: {error}") from error
