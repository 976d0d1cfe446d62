"""`project`: rebuild the JSONL logs from the events."""

from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say_result, warn
from services.cli.wiring import open_bus
from services.projector import worker as projector
from services.projector.decide import LOGS
from services.projector.log_files import log_files
from shared.bus import Bus
from shared.config.settings import load_settings
from shared.formats.text import counted


async def project(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the data folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    settings = load_settings()
    folder = out or settings.data_dir
    async with open_bus(settings) as bus:
        await rebuild_logs(bus, folder)
    counts = {path.name: _count_lines(path) for log in LOGS for path in log_files(folder, log)}
    lines = [f"{folder / log}: {counted(n, 'line')}" for log, n in counts.items()]
    say_result(as_json, {"folder": str(folder), "lines": counts}, *lines)


async def rebuild_logs(bus: Bus, folder: Path) -> None:
    for copy in await projector.project(bus, folder):
        warn(f"a log had lines that match no event, and is kept as {copy}")


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)
