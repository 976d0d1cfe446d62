"""The one reader of the journal. A process starts from the snapshot, then reads only new events."""

from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary, WeakSet

from shared.bus import Bus
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.history import history
from shared.bus.migrations import is_migrated, mark_migrated
from shared.core.errors import Outage
from shared.events.journal import JOURNAL_TRAIL, JournalEvent
from shared.events.outcomes import FillRecorded
from shared.portfolio.journal import Journal
from shared.portfolio.ledger import Ledger
from shared.portfolio.summaries import summary_change
from shared.store.journal_snapshot import Snapshot, load_snapshot, save_snapshot
from shared.views.signal_state import signal_in

_MIGRATION = "stored-fills"


@dataclass
class _Fold:
    ledger: Ledger = field(default_factory=Ledger)
    mark: str = ""  # The reference to the last event folded.
    missing: int = 0  # How many of the journal's entries had been deleted.
    is_unsaved: bool = False


_migrated: WeakSet[Bus] = WeakSet()
_folds: WeakKeyDictionary[Bus, _Fold] = WeakKeyDictionary()


async def read_journal(bus: Bus) -> Journal:
    """To commit only if it is unchanged, guard `JOURNAL_TRAIL` with its `length`."""
    return (await read_ledger(bus)).journal(bus.clock())


async def read_ledger(bus: Bus) -> Ledger:
    """The shared fold, up to date. Apply events only to a copy of it."""
    if bus not in _migrated:
        with suppress(ArchiveUnreadable):  # Then a process that has the archive does it.
            await _copy_stored_fills(bus)
        _migrated.add(bus)
    return await _catch_up(bus)


async def read_requests(bus: Bus) -> dict[str, JournalEvent]:
    """The last event of each request. It reads the whole trail."""
    events = (each for each in await bus.trail(JOURNAL_TRAIL) if isinstance(each, JournalEvent))
    return {event.request_id: event for event in events if event.request_id}


async def save_journal(bus: Bus) -> None:
    """Bring the snapshot up to date with what this process has read."""
    if (fold := _folds.get(bus)) and fold.is_unsaved and bus.archive_reader.has_folder:
        fold.is_unsaved = False
        await save_snapshot(bus, Snapshot(fold.mark, fold.missing, fold.ledger.state))


async def _catch_up(bus: Bus) -> Ledger:
    is_start = False
    if bus not in _folds:
        started = await _start(bus)
        is_start = _folds.setdefault(bus, started) is started
    while True:
        known = (fold := _folds[bus]).ledger.length
        marks = await bus.trail_marks(JOURNAL_TRAIL, known, JournalEvent.stream)
        length, newest, at_known, missing = marks
        if _folds[bus] is not fold or fold.ledger.length != known:
            continue  # Another task has read it meanwhile.
        if length < known or (known and (at_known, missing) != (fold.mark, fold.missing)):
            _folds[bus] = _Fold()  # It is of another history, or Redis has lost some of this one.
            continue
        if length > known:
            trail = (await bus.trails([JOURNAL_TRAIL], length - known))[JOURNAL_TRAIL]
            if trail.length != length or _folds[bus] is not fold or fold.ledger.length != known:
                continue
            fold.ledger.apply(trail.events, length)
            fold.mark, fold.missing, fold.is_unsaved = newest, missing, bool(newest)
        if is_start:  # Not at later reads, which may be on the way from an alert to its card.
            await save_journal(bus)
        return fold.ledger


async def _start(bus: Bus) -> _Fold:
    if bus.archive_reader.has_folder and (snapshot := await load_snapshot(bus)):
        return _Fold(Ledger(snapshot.state), snapshot.mark, snapshot.missing)
    return _Fold()


async def _copy_stored_fills(bus: Bus) -> None:
    """Once, make entries of what `committee fill` stored before there was a journal."""
    if await is_migrated(bus, _MIGRATION):
        return
    stored: list[FillRecorded] = []
    has_history = False
    async for page in history(bus, streams=[FillRecorded.stream]):
        stored += (event for event in page if isinstance(event, FillRecorded))
        has_history = True
    trails = await bus.trails(event.signal_id for event in stored) if stored else {}
    while stored:
        ledger = await _catch_up(bus)
        trial, events = ledger.copy(), []
        for event in stored:
            if signal := signal_in(trails[event.signal_id].events):
                change = summary_change(event, signal, trial.journal(bus.clock()).fill)
                if change.added[0].id not in ledger.state.origins.value:
                    trial.apply([change])
                    events.append(change)
        if not events or await bus.commit(events, guards={JOURNAL_TRAIL: ledger.length}):
            break
    if has_history:  # An empty server must stay empty, so that a backup can be restored into it.
        with suppress(Outage):  # A full or read-only server can still be read.
            await mark_migrated(bus, _MIGRATION)
