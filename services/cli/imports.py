"""`import`: add a broker's export to the journal."""

from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say_result
from services.cli.process import me
from services.cli.wiring import open_bus
from shared.api.imports import FILE, MAX_IMPORT_BYTES, import_text
from shared.api.requests import Caller
from shared.config.settings import load_settings
from shared.core.files import read_text
from shared.views.journal_text import describe_fill


async def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The broker's CSV export.")],
    account: Annotated[
        str, typer.Option(metavar="NAME", help="Your name for the account, if the file has none.")
    ] = "",
    is_new_account: Annotated[
        bool, typer.Option("--new-account", help="Confirm a new name whose fills another has too.")
    ] = False,
    as_json: Json = False,
) -> None:
    text = read_text(file, MAX_IMPORT_BYTES, FILE)
    async with open_bus(load_settings()) as bus:
        result = await import_text(bus, Caller(me()), text, file.name, account, is_new_account)
    say_result(
        as_json,
        result.as_json(),
        *(f"Skipped line {line}: {reason}." for line, reason in result.skipped),
        *(f"Replaced {fill.id}: {describe_fill(fill)}." for fill in result.replaced_fills),
        result.summary,
    )
