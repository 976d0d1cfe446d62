"""The `dead` command: list, retry or dismiss dead letters."""

from typing import Annotated

import msgspec
import typer

from services.cli.arguments import Json
from services.cli.output import say, say_json, say_table
from services.cli.wiring import open_bus
from shared.api.dead_letters import close_dead_letters, read_dead_letters
from shared.bus import Bus
from shared.config.settings import load_settings
from shared.core.errors import UserError
from shared.events.bus_events import EntryDeadLettered
from shared.formats.times import show_time
from shared.views.dead_letters import dead_letter_id


async def dead(
    retry: Annotated[
        str | None, typer.Option(metavar="LETTER", help="Retry one dead letter, or all.")
    ] = None,
    dismiss: Annotated[
        str | None, typer.Option(metavar="LETTER", help="Dismiss one for good, or all.")
    ] = None,
    as_json: Json = False,
) -> None:
    if retry and dismiss:
        raise typer.BadParameter("--retry cannot be used with --dismiss")
    name = dismiss if retry is None else retry
    async with open_bus(load_settings()) as bus:
        if name is None:
            _show(await read_dead_letters(bus), as_json)
        else:
            await _close(bus, name, retry is not None, as_json)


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


async def _close(bus: Bus, name: str, retry: bool, as_json: bool) -> None:
    closed, refusals = await close_dead_letters(bus, name, retry=retry)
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
