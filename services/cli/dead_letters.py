"""`dead`: the entries that a worker gave up on, and what the trader does about them."""

import msgspec

from services.cli.output import say, say_json, say_table
from services.cli.process import command
from services.cli.wiring import open_bus
from shared.bus import Bus
from shared.bus.dead_letters import close_dead_letter
from shared.config.settings import load_settings
from shared.core.errors import UserError
from shared.events.bus_events import DEAD_LETTERS_TRAIL, EntryDeadLettered
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.views.dead_letters import dead_letter_id, open_dead_letters


@command
async def dead(retry: str | None, dismiss: str | None, as_json: bool) -> None:
    name = dismiss if retry is None else retry
    async with open_bus(load_settings()) as bus:
        letters = open_dead_letters(await bus.trail(DEAD_LETTERS_TRAIL))
        if name is None:
            _show(letters, as_json)
        else:
            await _close(bus, _named(letters, name), retry is not None, as_json)


def _show(letters: list[EntryDeadLettered], as_json: bool) -> None:
    if as_json:
        say_json(list(map(_with_id, letters)))
    elif letters:
        say_table(
            [("Letter", "When", "Worker", "Entry", "Signal", "Cause"), *map(_row, letters)],
            heading=True,
        )
    else:
        say("No dead letters")


def _named(letters: list[EntryDeadLettered], name: str) -> list[EntryDeadLettered]:
    wanted = name.strip().lower()
    if wanted == "all":
        return letters
    if found := [letter for letter in letters if dead_letter_id(letter) == wanted]:
        return found
    raise UserError(f"no open letter has the id {one_line(name)!r}: `committee dead` lists them")


async def _close(bus: Bus, letters: list[EntryDeadLettered], retry: bool, as_json: bool) -> None:
    """One that cannot be retried does not hold up the rest."""
    closed, refusals = [], []
    for letter in letters:
        try:
            if await close_dead_letter(bus, letter, retry=retry):
                closed.append(letter)
        except UserError as refusal:
            refusals.append(str(refusal))
    if as_json:
        say_json(list(map(_with_id, closed)))
    elif closed and retry:
        say(*(f"Gave {dead_letter_id(each)} back to {each.worker}" for each in closed))
    elif closed:
        say(*(f"Dismissed {dead_letter_id(each)}" for each in closed))
    elif not refusals:
        say("No dead letters")
    if refusals:
        raise UserError("; ".join(refusals))


def _row(letter: EntryDeadLettered) -> tuple[str, ...]:
    when, entry = show_time(letter.at), f"{letter.source} {letter.entry_id}"
    return dead_letter_id(letter), when, letter.worker, entry, letter.about or "", letter.error


def _with_id(letter: EntryDeadLettered) -> dict[str, object]:
    return {"id": dead_letter_id(letter), **msgspec.to_builtins(letter)}
