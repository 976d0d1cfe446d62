"""Keeping the ledger and the counts level with history, and telling open pages of changes."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from services.desk.earnings_studies import Studies
from services.desk.research_runs import Runs
from services.desk.totals import Totals
from shared.bus import Bus
from shared.bus.history import Cursor, StreamPosition, follow, history
from shared.bus.recovery.loss_records import restart_after_loss
from shared.bus.recovery.trail_copies import read_restored_copies
from shared.core.errors import Outage
from shared.events.base import Event
from shared.events.decisions import DecisionMade
from shared.views.scorecard import ScorecardBuilder
from shared.views.signal_history import SignalHistory
from shared.views.signal_state import next_state

_GATHER_SECONDS = 0.15  # A signal's events come in a burst, and one refresh does for them all.
_QUIET_SECONDS = 20  # Ages, the positions file and Redis all change with no event to say so.
_FIRST_STATES = ("received", "refused")


class Live:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._changed = asyncio.Event()
        self._burst_ends = 0.0
        self._forget()

    def _forget(self) -> None:
        self.signal_history = SignalHistory()
        self.tally = ScorecardBuilder()
        self.totals = Totals()
        self.runs = Runs()
        self.studies = Studies()
        self.caught_up = False

    async def keep_up(self) -> None:
        """Runs until cancelled. Pages are served meanwhile, and say if history is still loading."""
        await restart_after_loss(self._bus, self._read_and_follow)

    async def _read_and_follow(self) -> None:
        """The archive only grows, so until it is read a ledger of what is in Redis stands in."""
        self._forget()
        whole, cursor = self.signal_history, self._beginning()
        recent = await self._read_recent()
        async with asyncio.TaskGroup() as tasks:
            standing_in = tasks.create_task(self._follow_recent(recent)) if recent else None
            await self._read_all(whole, cursor)
            if standing_in:
                await self._read_all(whole, cursor)  # What came meanwhile must not blink out.
                standing_in.cancel()
        self.signal_history, self.caught_up = whole, True
        self.announce()
        async for event in follow(self._bus, cursor):
            self._note(whole, event)
            self.announce()

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events that say only "look again". The first comes at once."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        with suppress(ConnectionError):
            while True:
                changed = self._changed
                await response.write(b"retry: 2000\ndata: changed\n\n")
                with suppress(TimeoutError):
                    async with asyncio.timeout(_QUIET_SECONDS):
                        await changed.wait()
                await asyncio.sleep(_GATHER_SECONDS)
        return response

    def announce(self) -> None:
        self._burst_ends = time.monotonic() + _GATHER_SECONDS
        self._changed.set()
        self._changed = asyncio.Event()

    async def _read_recent(self) -> Cursor | None:
        """Show what has not left Redis, and return how far that goes; None if nothing has left."""
        while True:
            try:
                if not (released := await self._bus.archive_reader.released()):
                    return None
                self.signal_history, cursor = SignalHistory(), self._beginning() | released
                async for page in history(self._bus, cursor):
                    for event in page:
                        self._note_recent(event)
            except Outage:
                await asyncio.sleep(1)
            else:
                self.announce()
                return cursor

    async def _follow_recent(self, cursor: Cursor) -> None:
        async for event in follow(self._bus, cursor):
            self._note_recent(event)
            self.announce()

    async def _read_all(self, signal_history: SignalHistory, cursor: Cursor) -> None:
        """Under `up` the workers share this process, so it gives way to a signal on its way."""
        while True:
            try:
                async for page in history(self._bus, cursor):
                    for event in page:
                        self._note(signal_history, event)
                    await asyncio.sleep(self._burst_ends - time.monotonic())
                signal_history.apply_recovered(await read_restored_copies(self._bus, DecisionMade))
            except Outage:
                await asyncio.sleep(1)
            else:
                return

    def _note_recent(self, event: Event) -> None:
        """The end of a story that began in the archive would make a row of half the truth."""
        if event.subject in self.signal_history or next_state(None, event) in _FIRST_STATES:
            self.signal_history.note(event)

    def _note(self, signal_history: SignalHistory, event: Event) -> None:
        signal_history.note(event)
        self.tally.note(event)
        self.totals.note(event)
        self.runs.note(event)
        self.studies.note(event)

    def _beginning(self) -> Cursor:
        return dict.fromkeys(self._bus.event_registry.streams, StreamPosition())
