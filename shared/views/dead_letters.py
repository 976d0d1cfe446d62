"""The dead letters that have not been retried or dismissed."""

import hashlib
from collections.abc import Iterable

from shared.events.base import Event
from shared.events.bus_events import DeadLetterClosed, EntryDeadLettered


def open_dead_letters(trail: Iterable[Event]) -> list[EntryDeadLettered]:
    letters = {}
    for event in trail:
        if isinstance(event, EntryDeadLettered):
            letters[event.worker, event.source, event.entry_id] = event
        elif isinstance(event, DeadLetterClosed):
            letters.pop((event.worker, event.source, event.entry_id), None)
    return list(letters.values())


def dead_letter_id(letter: EntryDeadLettered) -> str:
    """An id that is short enough to type, and stays the same if the entry fails again."""
    step = f"{letter.worker}/{letter.source}/{letter.entry_id}"
    return hashlib.sha256(step.encode()).hexdigest()[:8]
