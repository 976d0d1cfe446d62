"""Keeping the stored read models up to date with history, and querying them.

Any number of processes may update one file. Each write first checks that the position is still
the one that the writer read, so no event is applied twice.
"""

import asyncio
import dataclasses
import secrets
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from msgspec.structs import replace

from shared.bus import Bus
from shared.bus.history import Cursor, history, is_valid_cursor
from shared.bus.recovery.loss_records import read_losses
from shared.bus.recovery.trail_copies import read_restored_copies
from shared.core.database import Database
from shared.events.base import Event
from shared.events.contexts import ContextBuilt
from shared.events.decisions import DecisionMade
from shared.events.intents import IntentEvent
from shared.store.projection import VERSION, Position, Projection
from shared.store.tables import SIGNALS, TABLES, Table
from shared.views.signal_history import restore_decision

T = TypeVar("T")

_UNUSED_STREAMS = (ContextBuilt.stream, IntentEvent.stream)  # Large, and no table reads them.
_RESTORED_SIGNALS = dataclasses.replace(SIGNALS, evolve=restore_decision)


class StoreChanged(Exception):
    """The file was deleted, or another process changed it, since its position was read."""


class ReadModels:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        archive = bus.archive_reader
        self._database = Database(archive.folder.parent if archive.has_folder else None)
        self._build: str | None = None  # The last that was checked against history.

    async def read(self, query: Callable[..., T], *arguments: object) -> T:
        """The answer to one of `queries`, over every event stored by now."""
        while True:
            await self.update()
            with suppress(StoreChanged):
                return await self.read_stored(query, *arguments)

    async def read_stored(self, query: Callable[..., T], *arguments: object) -> T:
        """The answer as of the last update. Raises StoreChanged unless the tables are complete."""

        def read(projection: Projection) -> T:
            position = projection.position()
            if not (position and position.is_complete and position.build == self._build):
                raise StoreChanged
            return query(projection, *arguments)

        return await self._transaction("BEGIN", read)

    async def read_if_built(self, query: Callable[..., T]) -> tuple[T, Cursor] | None:
        """The answer and its place in history, if the file can give it with no update."""

        def read(projection: Projection) -> tuple[T, Position] | None:
            position = projection.position()
            if not (position and position.is_complete and position.version == VERSION):
                return None
            return query(projection), position

        if not self._bus.archive_reader.has_folder:
            return None
        found = await self._transaction("BEGIN", read)
        if not (found and await self._is_of_this_history(found[1], await self._losses())):
            return None
        return found[0], found[1].cursor

    async def update(self) -> None:
        """Apply the new events. Rebuild first if the tables are missing or not of this history."""
        while True:
            with suppress(StoreChanged):
                return await self._update()

    async def _update(self) -> None:
        bus, position = self._bus, await self._valid_position()
        self._build, cursor = position.build, dict(position.cursor)
        streams = [name for name in bus.event_registry.streams if name not in _UNUSED_STREAMS]
        async for events in history(bus, cursor, streams):
            moved = replace(position, cursor=dict(cursor))
            position = await self._write(position, moved, TABLES, events)
        if not position.is_complete:
            restored = await read_restored_copies(bus, DecisionMade)
            complete = replace(position, is_complete=True)
            await self._write(position, complete, [_RESTORED_SIGNALS], restored)

    async def _valid_position(self) -> Position:
        stored = await self._transaction("BEGIN", Projection.position)
        losses = await self._losses()
        if stored and stored.version != VERSION:
            if self._build:  # Two running versions must not keep undoing each other's rebuilds.
                self._switch_to_memory("another version of Committee has rebuilt it")
        elif stored:
            if await self._is_of_this_history(stored, losses):
                return stored
            if not self._bus.watermark:  # A command on another server keeps the desk's tables.
                self._switch_to_memory("it was built from another history")
        return await self._write(stored, Position(VERSION, secrets.token_hex(8), losses))

    async def _losses(self) -> list[str]:
        return sorted((await read_losses(self._bus)).found)

    async def _is_of_this_history(self, position: Position, losses: list[str]) -> bool:
        return position.losses == losses and await is_valid_cursor(self._bus, position.cursor)

    def _switch_to_memory(self, cause: str) -> None:
        if self._database.switch_to_memory(cause):
            raise StoreChanged

    async def _write(
        self,
        old: Position | None,
        new: Position,
        tables: Sequence[Table[Any]] = (),
        events: Sequence[Event] = (),
    ) -> Position:
        def write(projection: Projection) -> None:
            if projection.position() != old:
                raise StoreChanged
            if not old or old.build != new.build:
                projection.recreate_tables()
            for table in tables:
                projection.apply(table, events)
            projection.save_position(new)

        await self._transaction("BEGIN IMMEDIATE", write)
        return new

    async def _transaction(self, begin: str, work: Callable[[Projection], T]) -> T:
        def run(db: sqlite3.Connection) -> T:
            projection = Projection(db, self._bus.connection.prefix)
            db.execute(begin)
            return work(projection)

        return await asyncio.to_thread(self._database.run, run)
