"""Each command's arguments and help. It imports its work when run, so `--help` stays quick."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
SignalId = Annotated[str, typer.Argument(metavar="ID", help="As on the card's last line.")]
