"""Arguments that several commands take."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from shared.config.workers import WORKERS
from shared.core.errors import UserError

MAX_RULES_FILES = 8

Json = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]
FromFolder = Annotated[
    Path | None,
    typer.Option("--from", metavar="DIR", help="A backtest's folder. Default: the desk's record."),
]
SignalId = Annotated[str, typer.Argument(metavar="ID", help="The card's Signal ID.")]
Service = StrEnum("Service", list(WORKERS))  # type: ignore[misc]
ServiceName = Annotated[
    Service,
    typer.Argument(metavar="SERVICE", show_choices=False, help=f"One of {', '.join(WORKERS)}."),
]


def check_rules_count(files: Sequence[Path]) -> None:
    if len(files) > MAX_RULES_FILES:
        raise UserError(f"--rules is given {len(files)} times, over the limit of {MAX_RULES_FILES}")
