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


class EntryGone(Exception):
    """The entry is no longer on its stream: it was archived or deleted."""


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
        try:
            if await (
                reopen_entry(bus, closed, guards) if retry else bus.commit([closed], guards=guards)
            ):
                return True
        except EntryGone:
            name = dead_letter_id(letter)
            raise UserError(
                f"letter {name} cannot be retried: its entry has been archived or deleted. "
                f"Close it with `committee dead --dismiss {name}`"
            ) from None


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
