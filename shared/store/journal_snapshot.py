"""The folded journal as a file, so that a new process need not fold the whole of it again.

A file that is damaged, or was made by other code or from another history, is ignored.
"""

import asyncio
from pathlib import Path

import msgspec

from shared.bus import Bus
from shared.bus.recovery.loss_records import read_losses
from shared.bus.recovery.stream_counts import read_bus_stats
from shared.events.journal import JOURNAL_TRAIL, JournalEvent
from shared.portfolio import packed
from shared.portfolio.ledger import LedgerState
from shared.store.saved_results import read_checked, write_checked
from shared.store.source_checksum import source_checksum

FILE_NAME = ".journal.snapshot"  # Backups leave out hidden files.
SOURCES = "events", "formats", "options", "portfolio", "trading"
VERSION = source_checksum(*SOURCES)


class Basis(msgspec.Struct, frozen=True):
    """What a fold depends on, besides the journal's trail."""

    namespace: str
    deleted: int  # Entries of the journal's stream.
    losses: list[str]


class Snapshot(msgspec.Struct, frozen=True):
    basis: Basis
    mark: str  # The reference to the last event folded.
    state: LedgerState


async def read_basis(bus: Bus) -> Basis:
    stats, losses = await asyncio.gather(read_bus_stats(bus, {}), read_losses(bus))
    deleted = stats.counts[JournalEvent.stream].deleted
    return Basis(bus.connection.prefix, deleted, sorted(losses.found))


async def load_snapshot(bus: Bus, basis: Basis) -> Snapshot | None:
    body = await asyncio.to_thread(read_checked, _path(bus), VERSION)
    if not body or (snapshot := packed.decode(body, Snapshot)).basis != basis:
        return None
    _, _, mark = await bus.trail_marks(JOURNAL_TRAIL, snapshot.state.length)
    return snapshot if mark and mark == snapshot.mark else None


async def save_snapshot(bus: Bus, snapshot: Snapshot) -> None:
    await asyncio.to_thread(_write, _path(bus), snapshot)


def _path(bus: Bus) -> Path:
    return bus.archive_reader.folder.with_name(FILE_NAME)


def _write(path: Path, snapshot: Snapshot) -> None:
    write_checked(path, VERSION, packed.encode(snapshot))
