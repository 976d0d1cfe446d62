"""Which segment holds each event of a trail. The index is a cache, rebuilt from the segments."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from shared.bus.archive import segments
from shared.bus.archive.segments import ArchiveUnreadable, Segment
from shared.core.database import Database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS places (
    subject TEXT, position INTEGER, segment INTEGER, stream TEXT, entry_id TEXT,
    PRIMARY KEY (subject, position, segment)
) WITHOUT ROWID;
"""
_LOOK_UP = """
SELECT name, stream, entry_id FROM places JOIN segments ON id = segment
WHERE subject = ? AND position >= ? AND position < ? ORDER BY position
"""
_IMPORT = """
BEGIN IMMEDIATE;
INSERT INTO segments SELECT * FROM old.segments;
INSERT INTO places SELECT * FROM old.places;
COMMIT;
"""

_database_in = cache(Database)  # One for each process, so that an index in memory is built once.


class ArchiveLocation(NamedTuple):
    segment: Segment
    stream: str
    entry_id: str


def look_up(
    folder: Path,
    recorded: Sequence[Segment],
    wanted: Sequence[tuple[str, range]],
    has_gaps: bool = False,
) -> list[list[ArchiveLocation]]:
    """For each subject, where those positions of its trail are: all of them, or an error.

    With `has_gaps`, some entries were deleted before they could be archived.
    """
    by_name = {segment.name: segment for segment in recorded}

    def find(db: sqlite3.Connection) -> list[list[ArchiveLocation]]:
        known = {name for (name,) in db.execute("SELECT name FROM segments")}
        for name, segment in by_name.items():
            if name not in known:
                _add(db, folder, segment)
        found = []
        for subject, positions in wanted:
            rows = db.execute(_LOOK_UP, (subject, positions.start, positions.stop))
            places = [ArchiveLocation(by_name[name], *at) for name, *at in rows if name in by_name]
            if len(places) != len(positions) and not has_gaps:
                raise LookupError(f"no segment holds the start of the trail of {subject}")
            found.append(places)
        return found

    def find_or_rebuild(db: sqlite3.Connection) -> list[list[ArchiveLocation]]:
        db.executescript(_SCHEMA)
        _import_old_file(db, folder)
        with suppress(LookupError):
            return find(db)
        db.executescript("BEGIN; DELETE FROM segments; DELETE FROM places; COMMIT;")
        return find(db)

    try:
        return _database_in(folder.parent).run(find_or_rebuild)
    except LookupError as error:
        raise ArchiveUnreadable(f"the archive's index is incomplete: {error}") from error


def _add(db: sqlite3.Connection, folder: Path, segment: Segment) -> None:
    runs = segments.read(folder, segment, list(segment.ends))
    with db:
        added = db.execute("INSERT OR IGNORE INTO segments (name) VALUES (?)", (segment.name,))
        if added.rowcount:  # Otherwise another process has added it.
            db.executemany(
                "INSERT INTO places VALUES (?, ?, ?, ?, ?)",
                (
                    (subject, position, added.lastrowid, stream, row.id)
                    for stream, rows in runs.items()
                    for row in rows
                    for subject, position in row.trails.items()
                ),
            )


def _import_old_file(db: sqlite3.Connection, folder: Path) -> None:
    """Copy an earlier version's index, so that no card waits for every segment to be read."""
    old = folder.with_name("archive.index")
    if old.exists():
        with suppress(sqlite3.DatabaseError), db:  # It is damaged, or already imported.
            db.execute("ATTACH ? AS old", (str(old),))
            db.executescript(_IMPORT)
        with suppress(OSError):
            old.unlink()
