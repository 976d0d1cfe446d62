"""Makes a dead-lettered entry pending again for the group that failed on it.

The entry is not copied. It runs as the same step as before, and so reuses its recorded answers.
"""

from shared.bus.bus import Bus
from shared.bus.entries import encode, id_sort_key
from shared.bus.format_version import FORMAT
from shared.events.bus_events import DeadLetterClosed

_GONE = -1


class EntryGone(Exception):
    """The entry is no longer on its stream: it was archived or deleted."""


async def reopen_entry(bus: Bus, closed: DeadLetterClosed, guards: dict[str, int]) -> bool:
    """Commit `closed`, and make its entry pending again. False if a guarded trail has grown."""
    labels, lines = encode([closed])
    step = (closed.source, closed.worker, closed.entry_id, _just_below(closed.entry_id))
    plan = {"format": FORMAT, "labels": labels, "guards": guards}
    reply = await bus.connection.script("reopen", plan, lines, *step)
    if reply == _GONE:
        raise EntryGone
    return bool(reply)


def _just_below(entry_id: str) -> str:
    ms, number = id_sort_key(entry_id)
    return f"{ms}-{number - 1}" if number else f"{ms - 1}-{2**64 - 1}"
