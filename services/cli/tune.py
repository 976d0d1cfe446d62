"""`tune`: fit the weights and thresholds to the record, and write them as proposed rules."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import FromFolder, Json
from services.cli.output import say_result
from services.cli.wiring import open_plain_bus
from services.replay.record import RECORD_FILE, Record, read_folder, read_record
from services.replay.tune import walk_forward
from services.replay.tune.proposal import differing_tables, proposed_text
from services.replay.tune.replay import STREAMS
from services.replay.tune.text import findings
from shared.api.rules import read_rules
from shared.config.rules import Rules
from shared.config.settings import Settings, load_settings
from shared.core.errors import UserError, disk_errors
from shared.core.files import write_atomically
from shared.events.base import to_json


async def tune(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the proposed rules.")],
    folder: FromFolder = None,
    as_json: Json = False,
) -> None:
    settings = load_settings()
    live = settings.rules_source.path
    _check_out(out, live, folder)
    gc.disable()  # Events form no cycles, and scanning so many is slow.
    record = read_folder(folder, STREAMS) if folder else await _read_desk(settings)
    rules = record.rules or Rules()
    tuning = walk_forward.tune(record, rules)
    with disk_errors(f"{out} cannot be written"):
        write_atomically(out, proposed_text(record.rules_text, rules, tuning.values).encode())
    whose = "the backtest's rules" if folder else "your rules"
    closing = f"{out} has {whose}, unchanged."
    has_own = folder and live.is_file()
    differing = differing_tables(settings.rules, rules) if has_own else []
    if tuning.changes:
        closing = f"{out} has {whose} with those changes. {_how_to_use(live, differing)}"
    result = to_json(tuning) | {"out": str(out), "differs_from_live": differing}
    say_result(as_json, result, *findings(tuning), "", closing, wrap=True)


def _how_to_use(live: Path, differing: list[str]) -> str:
    if not differing:
        return f"To use it, copy it to {live}."
    return (
        f"Do not copy it over {live}, whose {', '.join(f'[{name}]' for name in differing)} "
        "settings it lacks or changes. For a file that you can copy, backtest with your own rules "
        "and tune that."
    )


def _check_out(out: Path, live: Path, folder: Path | None) -> None:
    with disk_errors(f"{out} cannot be written"):
        if _is_same(out, live):
            raise UserError(f"{out} is the desk's own rules file: give --out another file")
        if folder and _is_same(out, folder / RECORD_FILE):
            raise UserError(f"{out} is the backtest's record: give --out another file")
        if out.exists() and not out.is_file():
            raise UserError(f"{out} is not a file: give --out a name such as proposed.toml")
        if not out.parent.is_dir():
            raise UserError(f"{out} cannot be written: there is no folder {out.parent}")


def _is_same(one: Path, other: Path) -> bool:
    """Neither need exist yet."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


async def _read_desk(settings: Settings) -> Record:
    async with open_plain_bus(settings) as bus:  # It writes nothing, not even a watermark.
        in_force = await read_rules(bus, settings.rules_source)
        record = await read_record(bus, STREAMS)
    return Record(record.events, in_force.rules, in_force.text)
