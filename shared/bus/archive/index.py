"""Which segment holds each event of a trail. It is only a cache, made afresh when it fails."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from shared.bus.archive import segments
from shared.bus.archive.segments import ArchiveUnreadable, Segment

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


class ArchiveLocation(NamedTuple):
    segment: Segment
    stream: str
    entry_id: str


class ArchiveIndex:
    def __init__(self, folder: Path, *, has_gaps: bool = False) -> None:
        """With `has_gaps`, some entries were deleted before they could be archived."""
        self._folder, self._has_gaps = folder, has_gaps
        self._path = folder.with_name(folder.name + ".index")  # Outside what a backup copies.

    def look_up(
        self, recorded: Sequence[Segment], wanted: Sequence[tuple[str, range]]
    ) -> list[list[ArchiveLocation]]:
        """For each subject, where those positions of its trail are: all of them, or an error."""
        try:
            try:
                return self._look_up(recorded, wanted)
            except (sqlite3.DatabaseError, LookupError):
                self._path.unlink(missing_ok=True)
                return self._look_up(recorded, wanted)
        except (sqlite3.DatabaseError, LookupError, OSError) as error:
            raise ArchiveUnreadable(f"the archive's index {self._path} fails: {error}") from error

    def _look_up(
        self, recorded: Sequence[Segment], wanted: Sequence[tuple[str, range]]
    ) -> list[list[ArchiveLocation]]:
        by_name = {segment.name: segment for segment in recorded}
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=30)) as db:
            db.executescript(_SCHEMA)
            known = {name for (name,) in db.execute("SELECT name FROM segments")}
            for name, segment in by_name.items():
                if name not in known:
                    self._add(db, segment)
            found = []
            for subject, positions in wanted:
                rows = db.execute(_LOOK_UP, (subject, positions.start, positions.stop))
                places = [
                    ArchiveLocation(by_name[name], *rest) for name, *rest in rows if name in by_name
                ]
                if len(places) != len(positions) and not self._has_gaps:
                    raise LookupError(f"no segment holds the start of the trail of {subject}")
                found.append(places)
            return found

    def _add(self, db: sqlite3.Connection, segment: Segment) -> None:
        runs = segments.read(self._folder, segment, list(segment.ends))
        with db:
            added = db.execute("INSERT OR IGNORE INTO segments (name) VALUES (?)", (segment.name,))
            if added.rowcount:  # Or another process was first.
                db.executemany(
                    "INSERT INTO places VALUES (?, ?, ?, ?, ?)",
                    (
                        (subject, position, added.lastrowid, stream, row.id)
                        for stream, rows in runs.items()
                        for row in rows
                        for subject, position in row.trails.items()
                    ),
                )
