"""Arguments that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from shared.config.workers import WORKERS

Json = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]
FromFolder = Annotated[
    Path | None,
    typer.Option("--from", metavar="DIR", help="A backtest's folder. Default: the desk's record."),
]
SignalId = Annotated[str, typer.Argument(metavar="ID", help="The ID on the card's last line.")]
Service = StrEnum("Service", list(WORKERS))  # type: ignore[misc]
ServiceName = Annotated[
    Service,
    typer.Argument(metavar="SERVICE", show_choices=False, help=f"One of {', '.join(WORKERS)}."),
]
