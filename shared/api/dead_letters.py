"""Listing, retrying and dismissing the entries that a worker gave up on."""

from shared.bus import Bus
from shared.bus.dead_letters import EntryGone, reopen_entry
from shared.core.errors import UserError
from shared.events.bus_events import DEAD_LETTERS_TRAIL, DeadLetterClosed, EntryDeadLettered
from shared.formats.text import one_line
from shared.views.dead_letters import dead_letter_id, open_dead_letters


async def read_dead_letters(bus: Bus) -> list[EntryDeadLettered]:
    return open_dead_letters(await bus.trail(DEAD_LETTERS_TRAIL))


async def close_dead_letters(
    bus: Bus, name: str, *, retry: bool
) -> tuple[list[EntryDeadLettered], list[str]]:
    """Close one by its id, or "all". Returns those closed, and why any others could not be."""
    wanted = name.strip().lower()
    letters = [
        each for each in await read_dead_letters(bus) if wanted in ("all", dead_letter_id(each))
    ]
    if not letters and wanted != "all":
        raise UserError(
            f"no open dead letter has the id {one_line(name)!r}: `committee dead` lists them"
        )
    closed, refusals = [], []
    for letter in letters:
        try:
            if await close_dead_letter(bus, letter, retry=retry):
                closed.append(letter)
        except UserError as refusal:
            refusals.append(str(refusal))
    return closed, refusals


async def close_dead_letter(bus: Bus, letter: EntryDeadLettered, *, retry: bool) -> bool:
    """False if it is no longer open, because someone else closed it first."""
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
