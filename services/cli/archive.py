"""`archive`: move old events out of Redis now, and check every segment."""

import math
from datetime import timedelta
from typing import Annotated

import msgspec
import typer

from services.cli.arguments import Json
from services.cli.output import say_result
from services.cli.wiring import open_bus
from shared.bus.archiver import run as archiver
from shared.config.settings import load_settings
from shared.views import retention


async def archive(
    days: Annotated[
        float | None,
        typer.Option(min=0, max=36_500, metavar="N", help="Default: after_days in the rules."),
    ] = None,
    as_json: Json = False,
) -> None:
    if days is not None and math.isnan(days):
        raise typer.BadParameter("nan is not a number of days", param_hint="'--days'")
    settings = load_settings()
    async with open_bus(settings) as bus:
        age = timedelta(days=settings.rules.archive.after_days if days is None else days)
        await archiver.verify(bus)  # A damaged archive must be repaired before it grows.
        report = await archiver.archive(bus, retention, bus.clock() - age)
        segments, folder = await bus.archive_reader.recorded(), bus.archive_reader.folder
    entries = sum(segment.entries for segment in segments)
    totals = {"folder": str(folder), "segments": len(segments), "entries": entries}
    say_result(
        as_json,
        msgspec.structs.asdict(report) | totals,
        f"Entries archived now: {report.archived:,}. Taken off their streams: {report.released:,}.",
        f"Entries in {folder}: {entries:,}. Segments: {len(segments):,}, all intact.",
        *(
            f"Some of {stream} stays in Redis for {' and '.join(groups)} to finish."
            for stream, groups in report.held_by.items()
        ),
    )
