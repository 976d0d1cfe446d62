"""Arguments of the commands for the archive, backups and logs."""

from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json


def archive(
    days: Annotated[
        float | None,
        typer.Option(min=0, max=36_500, metavar="N", help="Default: after_days in the rules."),
    ] = None,
    json: Json = False,
) -> None:
    """Move old events from Redis to the archive now, and check every segment."""
    from services.cli import archive

    archive.archive(days, json)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    json: Json = False,
) -> None:
    """Write everything that is stored to one file, with the desk running or not."""
    from services.cli import backups

    backups.backup(file, json)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup file.")],
    json: Json = False,
) -> None:
    """Restore a backup into an empty server and data folder."""
    from services.cli import backups

    backups.restore(file, json)


def acknowledge(json: Json = False) -> None:
    """Show what Redis has lost, and clear the alarm."""
    from services.cli import health

    health.acknowledge(json)


def project(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the data folder.")
    ] = None,
    json: Json = False,
) -> None:
    """Rebuild every JSONL log from the events."""
    from services.cli import logs

    logs.project(out, json)


COMMANDS = (archive, backup, restore, acknowledge, project)
