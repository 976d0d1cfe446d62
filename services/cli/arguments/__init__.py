"""Each command's arguments and help. Implementations are imported late, so `--help` is fast."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]
SignalId = Annotated[str, typer.Argument(metavar="ID", help="The ID on the card's last line.")]
