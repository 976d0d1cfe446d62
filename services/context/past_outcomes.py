"""What earlier grades say about a signal: the track records, and the latest lessons."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime
from weakref import WeakKeyDictionary

from shared.bus import Bus
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.history import Cursor, history, is_valid_cursor
from shared.bus.recovery.loss_records import read_losses
from shared.events.alerts import Signal
from shared.events.lessons import Lesson, PastOutcomes, kind_trail, ticker_trail
from shared.events.outcomes import SignalGraded
from shared.store.queries import tracked_ideas
from shared.store.read_models import ReadModels
from shared.views.lessons import (
    MAX_RECENT_LESSONS,
    card_lessons,
    kind_of,
    known_by,
    recent_notes,
    ticker_of,
)
from shared.views.scorecard import STREAMS
from shared.views.track_records import TrackRecords

FOLLOW_SECONDS = 10
LOAD_SECONDS = 2.0  # After a start, cards wait this long in all for history to be read.
MIN_WAIT_SECONDS = 0.05  # After that, each waits this long, and reads on if nothing else is.


class _Follower:
    """One process's fold of history. It starts from the read models if they are built."""

    def __init__(self) -> None:
        self.records, self.cursor = TrackRecords(), Cursor()
        self.losses: list[str] | None = None
        self.lock = asyncio.Lock()
        self.wait_until = time.monotonic() + LOAD_SECONDS
        self.is_loaded = False
        self.problem = "earlier grades are still being read after a restart"

    async def catch_up(self, bus: Bus) -> None:
        async with self.lock:
            try:
                if not (self.is_loaded or self.cursor):
                    await self._start_from_store(bus)
                async for page in history(bus, self.cursor, STREAMS):
                    for event in page:
                        self.records.apply(event)
            except ArchiveUnreadable:
                self.is_loaded, self.problem = False, "the archive of earlier grades cannot be read"
                raise
            self.is_loaded = True

    async def _start_from_store(self, bus: Bus) -> None:
        if found := await ReadModels(bus).read_if_built(tracked_ideas):
            ideas, cursor = found
            self.records = TrackRecords(ideas)
            self.cursor = {stream: cursor[stream] for stream in STREAMS if stream in cursor}

    async def prepare_for_card(self, bus: Bus) -> None:
        with suppress(TimeoutError, ArchiveUnreadable):
            if not self.is_loaded:
                seconds = max(self.wait_until - time.monotonic(), MIN_WAIT_SECONDS)
                await asyncio.wait_for(self.catch_up(bus), seconds)
            elif await self._has_new_grades(bus):
                await self.catch_up(bus)

    async def _has_new_grades(self, bus: Bus) -> bool:
        return bool(await anext(history(bus, dict(self.cursor), [SignalGraded.stream]), None))


_followers: WeakKeyDictionary[Bus, _Follower] = WeakKeyDictionary()


async def follow_history(bus: Bus) -> None:
    """Run this often, so that a card has little to read. It starts again if history changed."""
    follower, losses = _follower(bus), sorted((await read_losses(bus)).found)
    if follower.losses not in (None, losses) or not await is_valid_cursor(bus, follower.cursor):
        follower = _followers[bus] = _Follower()
    follower.losses = losses
    await follower.catch_up(bus)


async def read_past_outcomes(bus: Bus, signal: Signal, now: datetime) -> PastOutcomes:
    """A card never waits for a long history: it says that its record is unknown."""
    follower = _follower(bus)
    notes, _ = await asyncio.gather(read_notes(bus, signal, now), follower.prepare_for_card(bus))
    if not follower.is_loaded:
        return PastOutcomes(notes=notes, problem=follower.problem)
    return follower.records.past_outcomes(signal, notes)


async def read_notes(bus: Bus, signal: Signal, now: datetime) -> tuple[Lesson, ...]:
    """The lessons that apply to a signal, at a cost that does not grow with history."""
    subjects = [ticker_trail(ticker_of(signal)), kind_trail(kind_of(signal))]
    last = MAX_RECENT_LESSONS
    while True:  # Lessons from the future or from a study are skipped, so read on for enough.
        trails = (await bus.trails(subjects, last)).values()
        known = [known_by(now, card_lessons(trail.events)) for trail in trails]
        if all(
            len(lessons) == MAX_RECENT_LESSONS or trail.length <= last
            for lessons, trail in zip(known, trails, strict=True)
        ):
            return recent_notes(*known)
        last *= 2


def _follower(bus: Bus) -> _Follower:
    return _followers.get(bus) or _followers.setdefault(bus, _Follower())
