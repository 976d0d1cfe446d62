"""The one reader of the journal. Each process keeps its fold, and reads only the new events."""

from weakref import WeakKeyDictionary

from shared.bus import Bus
from shared.events.journal import JOURNAL_TRAIL
from shared.portfolio.journal import Journal, Ledger

_ledgers: WeakKeyDictionary[Bus, tuple[Ledger, str | None]] = WeakKeyDictionary()


async def read_journal(bus: Bus) -> Journal:
    """To commit only if it is unchanged, guard `JOURNAL_TRAIL` with its `length`."""
    return (await read_ledger(bus)).journal(bus.clock())


async def read_ledger(bus: Bus) -> Ledger:
    """The shared fold, up to date. Apply events only to a copy of it."""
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
