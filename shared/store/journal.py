"""The one reader of the journal. Each process keeps its fold, and reads only the new events."""

from contextlib import suppress
from weakref import WeakKeyDictionary, WeakSet

from shared.bus import Bus
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.history import history
from shared.bus.migrations import is_migrated, mark_migrated
from shared.core.errors import Outage
from shared.events.journal import JOURNAL_TRAIL
from shared.events.outcomes import FillRecorded
from shared.portfolio.journal import Journal, Ledger
from shared.portfolio.summaries import summary_change
from shared.views.signal_state import signal_in

_MIGRATION = "stored-fills"

_migrated: WeakSet[Bus] = WeakSet()
_ledgers: WeakKeyDictionary[Bus, tuple[Ledger, str | None]] = WeakKeyDictionary()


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


async def _catch_up(bus: Bus) -> Ledger:
    while True:
        cached = ledger, mark = _ledgers.setdefault(bus, (Ledger(), None))
        known = ledger.length
        length, newest, at_known = await bus.trail_marks(JOURNAL_TRAIL, known)
        if _ledgers.get(bus) is not cached:
            continue  # Another task has read it meanwhile.
        if length < known or (mark and at_known and at_known != mark):
            del _ledgers[bus]  # Redis was restored, or lost history.
        elif length == known:
            return ledger
        else:
            trail = (await bus.trails([JOURNAL_TRAIL], length - known))[JOURNAL_TRAIL]
            if trail.length == length and _ledgers.get(bus) is cached:
                ledger.apply(trail.events, length)
                _ledgers[bus] = (ledger, newest)
                return ledger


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
                change = summary_change(event, signal, trial.fills)
                if change.added[0].id not in ledger.ever_added:
                    trial.apply([change])
                    events.append(change)
        if not events or await bus.commit(events, guards={JOURNAL_TRAIL: ledger.length}):
            break
    if has_history:  # An empty server must stay empty, so that a backup can be restored into it.
        with suppress(Outage):  # A full or read-only server can still be read.
            await mark_migrated(bus, _MIGRATION)
