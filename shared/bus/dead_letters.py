"""Closing a dead letter, and giving its entry back to the one group that gave up on it.

The entry is not copied. It runs as the step that it always was, and so finds its recorded answers.
"""

from shared.bus.bus import Bus
from shared.bus.entries import encode, id_sort_key
from shared.bus.format_version import FORMAT
from shared.core.errors import UserError
from shared.events.bus_events import DEAD_LETTERS_TRAIL, DeadLetterClosed, EntryDeadLettered
from shared.views.dead_letters import dead_letter_id, open_dead_letters

_GONE = -1


async def close_dead_letter(bus: Bus, letter: EntryDeadLettered, *, retry: bool) -> bool:
    """False if it is no longer open, since someone else was first."""
    closed = DeadLetterClosed(
        at=bus.clock(),
        about=letter.about,
        worker=letter.worker,
        source=letter.source,
        entry_id=letter.entry_id,
        retried=retry,
    )
    while True:
        trail = (await bus.trails([DEAD_LETTERS_TRAIL]))[DEAD_LETTERS_TRAIL]
        if letter not in open_dead_letters(trail.events):
            return False
        guards = {DEAD_LETTERS_TRAIL: trail.length}
        if await (
            _reopen(bus, letter, closed, guards) if retry else bus.commit([closed], guards=guards)
        ):
            return True


async def _reopen(
    bus: Bus, letter: EntryDeadLettered, closed: DeadLetterClosed, guards: dict[str, int]
) -> bool:
    labels, lines = encode([closed])
    step = (letter.source, letter.worker, letter.entry_id, _just_below(letter.entry_id))
    plan = {"format": FORMAT, "labels": labels, "guards": guards}
    reply = await bus.connection.script("reopen", plan, lines, *step)
    if reply == _GONE:
        name = dead_letter_id(letter)
        raise UserError(
            f"letter {name} cannot be retried: its entry has been archived or deleted. "
            f"Close it with `committee dead --dismiss {name}`"
        )
    return bool(reply)


def _just_below(entry_id: str) -> str:
    ms, number = id_sort_key(entry_id)
    return f"{ms}-{number - 1}" if number else f"{ms - 1}-{2**64 - 1}"
