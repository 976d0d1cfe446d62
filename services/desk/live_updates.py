"""Keeps the read models up to date, and notifies open pages of changes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from aiohttp import web

from shared.bus import Bus
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.history import Cursor, end_cursor, follow
from shared.bus.periodic import restart_after_loss
from shared.core.errors import Outage
from shared.store.journal import read_journal, save_journal
from shared.store.read_models import ReadModels, StoreChanged

T = TypeVar("T")

_REFRESH_SECONDS = 0.15  # A signal's events come in a burst, and one refresh covers them all.
_CATCH_UP_SECONDS = 0.5
_IDLE_SECONDS = 20  # Ages, the positions file and Redis all change without an event.


class Live:
    def __init__(self, bus: Bus) -> None:
        self._bus, self.read_models = bus, ReadModels(bus)
        self._changed, self._is_behind = asyncio.Event(), asyncio.Event()
        self.caught_up = False

    async def run(self) -> None:
        """Runs until cancelled. Pages are served meanwhile, and say if history is still loading."""
        await restart_after_loss(self._bus, self._follow)

    async def read(self, query: Callable[..., T], *arguments: object) -> T | None:
        """The answer to one of `shared.store.queries`, or None while the store is being rebuilt."""
        with suppress(TimeoutError):  # After a start, the store is usually a moment from ready.
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                while not self.caught_up:
                    await self._changed.wait()
        try:
            return await self.read_models.read_stored(query, *arguments)
        except StoreChanged:
            self.caught_up = False
            self._is_behind.set()
            return None

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events that only tell a page to refresh. The first is sent at once."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        with suppress(ConnectionError):
            while True:
                changed = self._changed
                await response.write(b"retry: 2000\ndata: changed\n\n")
                await asyncio.sleep(_REFRESH_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_IDLE_SECONDS):
                        await changed.wait()
        return response

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _follow(self) -> None:
        self.caught_up, watching = False, None
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._is_behind.clear()
                try:
                    watching = watching or tasks.create_task(
                        self._watch_events(await end_cursor(self._bus))
                    )
                    await self.read_models.update()
                except Outage:
                    await asyncio.sleep(1)
                    continue
                self.caught_up = True
                self.notify()
                with suppress(Outage, ArchiveUnreadable):  # So that no page waits for a long fold.
                    await read_journal(self._bus)
                    await save_journal(self._bus)  # Nor the next command.
                await self._is_behind.wait()

    async def _watch_events(self, cursor: Cursor) -> None:
        async for _ in follow(self._bus, cursor):
            self._is_behind.set()
            if not self.caught_up:  # Open cards are shown during a rebuild too.
                self.notify()
