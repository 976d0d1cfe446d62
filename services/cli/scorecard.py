"""`scorecard`: compare the gates, the committee and the trader."""

import gc
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import FromFolder, Json
from services.cli.output import say_result
from services.cli.wiring import open_bus
from shared.api.scorecard import read_scorecard
from shared.config.settings import load_settings
from shared.views.scorecard import Scorecard
from shared.views.scorecard_text import scorecard_lines


async def scorecard(
    days: Annotated[
        int | None,
        typer.Option(min=1, max=36_500, metavar="N", help="Only the last N days."),
    ] = None,
    every_row: Annotated[
        bool, typer.Option("--all", help="Show every row of the long tables.")
    ] = False,
    folder: FromFolder = None,
    as_json: Json = False,
) -> None:
    period, if_ungraded = timedelta(days=days) if days else None, None
    if folder:
        card, if_ungraded = _score_backtest(folder, period), "Nothing was graded in that period."
    else:
        async with open_bus(load_settings()) as bus:
            card = await read_scorecard(bus, bus.clock() - period if period else None)
    hint = None if every_row else "Add --all for every row of the long tables."
    say_result(as_json, card, *scorecard_lines(card, if_ungraded, how_to_unfold=hint))


def _score_backtest(folder: Path, period: timedelta | None) -> Scorecard:
    """The period counts back from the last alert."""
    from services.replay.record import read_folder
    from shared.views.scoring import score

    gc.disable()  # Events form no cycles, and scanning so many is slow.
    ideas = read_folder(folder).ideas()
    return score(ideas, ideas[-1].at - period if period and ideas else None)
