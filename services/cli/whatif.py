"""`whatif`: list the verdicts and calls that other rules would have changed."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import FromFolder, Json, check_rules_count
from services.cli.output import say, say_json, say_table
from services.cli.wiring import open_plain_bus
from services.replay import whatif_text as text
from services.replay.record import Record, read_folder, read_record
from services.replay.whatif import WhatIf, adjust_for_tries, streams_needed, what_if
from shared.config.rules import Rules
from shared.config.rules_file import load_rules
from shared.config.settings import load_settings
from shared.events.base import to_json

MAX_ROWS = 50


async def whatif(
    rules: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="The rules to try. Repeat it to compare several."),
    ],
    folder: FromFolder = None,
    as_json: Json = False,
) -> None:
    check_rules_count(rules)
    tried = [load_rules(file) for file in rules]
    gc.disable()  # Events form no cycles, and scanning so many is slow.
    record, current = await _read(folder, tried)
    reports = adjust_for_tries([what_if(record, each, current) for each in tried])
    against = "the backtest's rules" if folder else "the rules in force"
    names = [str(file) for file in rules]
    if as_json:
        runs = [{"rules": name} | to_json(each) for name, each in zip(names, reports, strict=True)]
        say_json({"runs": runs} if len(runs) > 1 else reports[0])
    elif len(reports) == 1:
        _say_changes(reports[0], against)
        _say_latest(text.HEADING, [*map(text.cells, reports[0].flips)])
        if calls := reports[0].calls:
            _say_latest(text.CALLS_HEADING, [*map(text.call_cells, calls.changed)])
        say(*text.findings(reports[0]))
    else:
        for name, report in zip(names, reports, strict=True):
            say(name)
            _say_changes(report, against)
        table = [["Rules", *names], *text.comparison_rows(reports)]
        say_table(table, heading=True, right=range(1, len(names) + 1))
        say("", text.COMPARISON_NOTE)


async def _read(folder: Path | None, tried: Sequence[Rules]) -> tuple[Record, Rules]:
    """The record, and the rules to compare with."""
    if folder:
        record = read_folder(folder)
        return record, record.rules or Rules()
    settings = load_settings()
    async with open_plain_bus(settings) as bus:  # It writes nothing, not even a watermark.
        return await read_record(bus, streams_needed(tried, settings.rules)), settings.rules


def _say_changes(report: WhatIf, against: str) -> None:
    if report.changes:
        say(f"Against {against} (a key that the file leaves out takes its default):")
        say(*(f"  {text.show_change(change)}" for change in report.changes), "")
    else:
        say(f"These are {against}.", "")


def _say_latest(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        say_table([heading, *rows[-MAX_ROWS:]], heading=True, right=[4])
        if len(rows) > MAX_ROWS:
            say(f"Those are the latest {MAX_ROWS}; --json lists them all.")
        say("")
