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


class ArchiveIndex:
    def __init__(self, folder: Path, *, has_gaps: bool = False) -> None:
        """With `has_gaps`, some entries were deleted before they could be archived."""
        self._folder, self._has_gaps = folder, has_gaps

    def look_up(
        self, recorded: Sequence[Segment], wanted: Sequence[tuple[str, range]]
    ) -> list[list[ArchiveLocation]]:
        """For each subject, where those positions of its trail are: all of them, or an error."""

        def find(db: sqlite3.Connection) -> list[list[ArchiveLocation]]:
            db.executescript(_SCHEMA)
            self._import_old_file(db)
            with suppress(LookupError):
                return self._look_up(db, recorded, wanted)
            db.executescript("BEGIN; DELETE FROM segments; DELETE FROM places; COMMIT;")
            return self._look_up(db, recorded, wanted)

        try:
            return _database_in(self._folder.parent).run(find)
        except LookupError as error:
            raise ArchiveUnreadable(f"the archive's index is incomplete: {error}") from error

    def _look_up(
        self,
        db: sqlite3.Connection,
        recorded: Sequence[Segment],
        wanted: Sequence[tuple[str, range]],
    ) -> list[list[ArchiveLocation]]:
        by_name = {segment.name: segment for segment in recorded}
        known = {name for (name,) in db.execute("SELECT name FROM segments")}
        for name, segment in by_name.items():
            if name not in known:
                self._add(db, segment)
        found = []
        for subject, positions in wanted:
            rows = db.execute(_LOOK_UP, (subject, positions.start, positions.stop))
            places = [ArchiveLocation(by_name[name], *at) for name, *at in rows if name in by_name]
            if len(places) != len(positions) and not self._has_gaps:
                raise LookupError(f"no segment holds the start of the trail of {subject}")
            found.append(places)
        return found

    def _add(self, db: sqlite3.Connection, segment: Segment) -> None:
        runs = segments.read(self._folder, segment, list(segment.ends))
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

    def _import_old_file(self, db: sqlite3.Connection) -> None:
        """Copy an earlier version's index, so that no card waits for every segment to be read."""
        old = self._folder.with_name("archive.index")
        if old.exists():
            with suppress(sqlite3.DatabaseError), db:  # It is damaged, or already imported.
                db.execute("ATTACH ? AS old", (str(old),))
                db.executescript(_IMPORT)
            with suppress(OSError):
                old.unlink()
