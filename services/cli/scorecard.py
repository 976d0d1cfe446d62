"""`scorecard`: compare the gates, the committee and the trader."""

from datetime import timedelta
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say_result
from services.cli.wiring import open_bus
from shared.api.scorecard import read_scorecard
from shared.config.settings import load_settings
from shared.views.scorecard_text import scorecard_lines


async def scorecard(
    days: Annotated[
        int | None,
        typer.Option(min=1, max=36_500, metavar="N", help="Only the last N days."),
    ] = None,
    every_row: Annotated[
        bool, typer.Option("--all", help="Show every row of the long tables.")
    ] = False,
    as_json: Json = False,
) -> None:
    async with open_bus(load_settings()) as bus:
        since = bus.clock() - timedelta(days=days) if days else None
        card = await read_scorecard(bus, since)
    hint = None if every_row else "Add --all for every row of the long tables."
    say_result(as_json, card, *scorecard_lines(card, how_to_unfold=hint))
