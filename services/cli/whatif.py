"""`whatif`: list the verdicts that other rules would have changed."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say, say_json, say_table
from services.cli.wiring import open_plain_bus
from services.replay.verdicts import read_verdicts
from services.replay.whatif import what_if
from services.replay.whatif_text import HEADING, NO_CHANGE, cells, findings, show_change
from shared.config.rules_file import load_rules
from shared.config.settings import load_settings

MAX_ROWS = 50


async def whatif(
    rules: Annotated[Path, typer.Option(metavar="FILE", help="The rules to try.")],
    as_json: Json = False,
) -> None:
    tried, settings = load_rules(rules), load_settings()
    gc.disable()  # Events form no cycles, and scanning so many is slow.
    async with open_plain_bus(settings) as bus:  # It writes nothing, not even a watermark.
        verdicts, grades = await read_verdicts(bus)
    report = what_if(verdicts, grades, tried, settings.rules)
    if as_json:
        say_json(report)
        return
    if report.changes:
        say("Against the rules in force (a key that the file leaves out takes its default):")
        say(*(f"  {show_change(change)}" for change in report.changes), "")
    else:
        say(NO_CHANGE, "")
    if report.flips:
        say_table([HEADING, *map(cells, report.flips[-MAX_ROWS:])], heading=True, right=[4])
        say("")
    if len(report.flips) > MAX_ROWS:
        say(f"Those are the latest {MAX_ROWS}; --json lists them all.")
    say(*findings(report))
