"""One namespace's tables, and their position in history. Both change in one transaction."""

import sqlite3
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from shared.bus.history import Cursor
from shared.events.base import Event
from shared.store.source_checksum import source_checksum
from shared.store.tables import TABLES, Table

T = TypeVar("T")


SOURCES = "config", "events", "formats", "options", "portfolio", "store", "trading", "views"
VERSION = source_checksum(*SOURCES)


class Position(msgspec.Struct, frozen=True):
    version: int
    build: str  # Random, and new at each rebuild.
    losses: list[str]  # The ids of the losses of history that were known at the rebuild.
    cursor: Cursor = {}
    is_complete: bool = False  # The rebuild has reached the end of history.


class Projection:
    """In SQL, `{signals}` stands for this namespace's table of that name."""

    def __init__(self, db: sqlite3.Connection, namespace: str) -> None:
        self._db = db
        self._suffix = namespace.encode().hex()  # SQLite ignores the case of a table's name.
        self._names = {table.name: f"{table.name}_{self._suffix}" for table in TABLES}
        db.execute("CREATE TABLE IF NOT EXISTS positions (namespace PRIMARY KEY, data)")

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        return self._db.execute(sql.format_map(self._names), parameters).fetchall()

    def rows(self, table: Table[T], clauses: str = "", *parameters: object) -> list[T]:
        found = self.execute(f"SELECT data FROM {{{table.name}}} {clauses}", *parameters)
        return [table.decode(data) for (data,) in found]

    def position(self) -> Position | None:
        found = self.execute("SELECT data FROM positions WHERE namespace = ?", self._suffix)
        return msgspec.json.decode(found[0][0], type=Position) if found else None

    def save_position(self, position: Position) -> None:
        data = msgspec.json.encode(position)
        self.execute("REPLACE INTO positions VALUES (?, ?)", self._suffix, data)

    def recreate_tables(self) -> None:
        for table in TABLES:
            name = self._names[table.name]
            columns = ["number INTEGER PRIMARY KEY", "key UNIQUE", *table.columns, "data"]
            self.execute(f"DROP TABLE IF EXISTS {name}")
            self.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            for n, index in enumerate(table.indexes):
                self.execute(f"CREATE INDEX {name}_{n} ON {name} ({index})")

    def apply(self, table: Table[T], events: Sequence[Event]) -> None:
        """Fold the events into the rows that they are about, and write those that changed."""
        keys = [table.key(event) for event in events]
        select = f"SELECT key, data FROM {{{table.name}}} WHERE key IN"
        wanted = msgspec.json.encode(set(keys)).decode()
        stored = dict(self.execute(f"{select} (SELECT value FROM json_each(?))", wanted))
        rows = {key: table.decode(data) for key, data in stored.items()}
        for key, event in zip(keys, events, strict=True):
            if (row := table.evolve(rows.get(key), event)) is not None:
                rows[key] = row
        table.before_insert([row for key, row in rows.items() if key not in stored], self.execute)
        columns = [*table.columns, "data"]
        names, marks = ", ".join(columns), ", ?" * len(columns)
        self._db.executemany(
            f"INSERT INTO {self._names[table.name]} (key, {names}) VALUES (?{marks}) "
            f"ON CONFLICT (key) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in columns)}",
            [
                (key, *table.values(row), data)
                for key, row in rows.items()
                if (data := msgspec.json.encode(row)) != stored.get(key)
            ],
        )
