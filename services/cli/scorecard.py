"""`scorecard`: compare the gates, the committee and the trader."""

import gc
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import FromFolder, Json
from services.cli.output import say_result
from services.cli.wiring import open_bus
from services.replay.record import Record, read_folder
from shared.api.scorecard import read_scorecard
from shared.config.settings import load_settings
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.views.scorecard import Scorecard
from shared.views.scorecard_signals import Coverage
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
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a report, with charts.")
    ] = None,
    as_json: Json = False,
) -> None:
    period, if_ungraded = timedelta(days=days) if days else None, None
    if folder:
        gc.disable()  # Events form no cycles, and scanning so many is slow.
        record = read_folder(folder)
        card, coverage = _score_backtest(record, period)
        rules, if_ungraded = record.rules, "Nothing was graded in that period."
    else:
        async with open_bus(load_settings()) as bus:
            card = await read_scorecard(bus, bus.clock() - period if period else None)
            rules, coverage = None, Coverage((), ())
            if html:
                coverage = await ReadModels(bus).read(queries.coverage, card.since)
    if html:
        from services.replay.report import write_record_report

        write_record_report(html, card, coverage, rules)
    hint = None if every_row else "Add --all for every row of the long tables."
    lines = scorecard_lines(card, if_ungraded, how_to_unfold=hint)
    say_result(as_json, card, *lines, *(["", f"Open {html} for the report."] if html else []))


def _score_backtest(record: Record, period: timedelta | None) -> tuple[Scorecard, Coverage]:
    """The period counts back from the last alert."""
    from shared.views.scoring import score

    ideas = record.ideas()
    since = ideas[-1].at - period if period and ideas else None
    covered = [idea for idea in ideas if not since or idea.at >= since]
    ungraded = [idea for idea in covered if not idea.ended_at]
    return score(ideas, since), Coverage([idea.at for idea in covered], ungraded)
