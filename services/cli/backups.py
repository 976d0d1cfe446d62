"""`backup` and `restore`: write everything stored to one file, and read it back."""

from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.logs import rebuild_logs
from services.cli.output import say, say_result, warn
from services.cli.wiring import open_bus, open_plain_bus, server_of
from services.projector.backup.contents import Contents
from services.projector.backup.create import back_up
from services.projector.backup.file import open_backup
from services.projector.backup.restore import restore_backup
from services.projector.backup.select_files import SECRETS
from shared.bus.recovery.loss_records import open_losses
from shared.bus.recovery.watermark import monitor_data_loss
from shared.config.settings import load_settings
from shared.core.errors import Outage, disk_errors
from shared.formats.text import counted
from shared.formats.times import show_time
from shared.views import lost_history


async def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    as_json: Json = False,
) -> None:
    settings = load_settings()
    async with open_bus(settings) as bus:
        contents = await back_up(bus, settings, file)
    _report("Backed up", "to", file, contents, as_json)
    if not as_json and any(name in contents.manifest.files for name in SECRETS):
        say("It holds the secrets that the desk generated, so keep it private. It has no .env.")


async def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup file.")],
    as_json: Json = False,
) -> None:
    settings = load_settings()
    with (
        disk_errors(f"the restore from {file} failed", name_file=True),
        open_backup(file) as checked,
    ):
        contents = Contents(checked)
        async with open_plain_bus(settings) as bus:
            await restore_backup(bus, settings, checked)
            async with monitor_data_loss(
                bus, settings.data_dir, server_of(settings), lost_history, may_move=True
            ):
                try:
                    await rebuild_logs(bus, settings.data_dir)
                except Outage as outage:
                    warn(f"the restore is done, but the logs were not rebuilt: {outage}")
                for loss in await open_losses(bus):
                    warn(f"{loss.title}. {loss.text}")
    _report("Restored", "from", file, contents, as_json)


def _report(verb: str, preposition: str, file: Path, contents: Contents, as_json: bool) -> None:
    made_at, events = contents.manifest.made_at, len(contents.events)
    files = len(contents.manifest.files)
    counts = {"events": events, "files": files, "lacks": contents.lacks}
    held = f"{counted(events, 'event')} and {counted(files, 'file')}"
    text = f"{verb} {held} {preposition} {file}, as of {show_time(made_at, year=True)}"
    say_result(as_json, {"file": str(file), "made_at": made_at, **counts}, text)
    if contents.lacks:
        lacks = "; ".join(contents.lacks)
        warn(f"this backup is incomplete, so keep any older one. It lacks {lacks}")
