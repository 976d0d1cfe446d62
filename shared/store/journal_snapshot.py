"""The folded journal as a file, so that a new process need not fold the whole of it again.

A file that is damaged, or was made by other code, is ignored.
"""

import asyncio
from pathlib import Path

import msgspec

from shared.bus import Bus
from shared.portfolio import packed
from shared.portfolio.ledger import LedgerState
from shared.store.saved_results import read_checked, write_checked
from shared.store.source_checksum import source_checksum

FILE_NAME = ".journal.snapshot"  # Backups leave out hidden files.
SOURCES = "events", "formats", "options", "portfolio", "trading"
VERSION = source_checksum(*SOURCES)


class Snapshot(msgspec.Struct, frozen=True):
    mark: str  # The reference to the last event folded.
    missing: int  # How many of the journal's entries had been deleted.
    state: LedgerState


async def load_snapshot(bus: Bus) -> Snapshot | None:
    body = await asyncio.to_thread(read_checked, _path(bus), VERSION)
    return packed.decode(body, Snapshot) if body else None


async def save_snapshot(bus: Bus, snapshot: Snapshot) -> None:
    await asyncio.to_thread(_write, _path(bus), snapshot)


def _path(bus: Bus) -> Path:
    return bus.archive_reader.folder.with_name(FILE_NAME)


def _write(path: Path, snapshot: Snapshot) -> None:
    write_checked(path, VERSION, packed.encode(snapshot))
