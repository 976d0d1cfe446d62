"""Checks the trader's files, the data folder and free disk space."""

import asyncio
import shutil
import tempfile

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from services.committee.model_seats.debate import load_prompts
from services.context.calendars.catalysts import events_for_economies
from services.context.trader_files import load_book, load_calendars
from shared.config.settings import Settings
from shared.core.clock import wall_clock
from shared.core.files import make_data_dir
from shared.formats.text import counted

_MB = 1024 * 1024


async def check_positions(settings: Settings) -> list[Finding]:
    path = settings.positions_file
    if not path.exists():
        fix = "Put your positions there, or set COMMITTEE_POSITIONS_FILE"
        return [warning("positions", f"There is no {path}, so cards know only the journal", fix)]
    fact = await load_book(path, wall_clock())
    held, warnings = (fact.value.positions, fact.value.warnings) if fact.value else ((), ())
    if notes := [each for each in (fact.note, *warnings) if each]:
        fix = "Bring the file up to date. `committee positions` shows how it is read"
        return [warning("positions", "; ".join(notes), fix)]
    return [ok("positions", f"{counted(len(held), 'position')} in {path}")]


async def check_calendars(settings: Settings) -> list[Finding]:
    check, folder = "calendars", settings.calendar_dir
    if not (files := await load_calendars(folder)):
        return [ok(check, f"Not set up: {folder} has none, so only market data gives catalysts")]
    fix = f"Fix or update it, in {folder}"
    if faults := [failure(check, file.fault, fix) for file in files if file.fault]:
        return faults
    warnings = [row.note for file in files for row in file.bad_rows]
    if (macro := events_for_economies(files, wall_clock())).status == "stale" and macro.note:
        warnings = [macro.note]
    if warnings:
        return [warning(check, "; ".join(warnings), fix)]
    events = sum(len(file.entries) for file in files)
    return [ok(check, f"{counted(events, 'event')} in {counted(len(files), 'file')}")]


async def check_prompts(settings: Settings) -> list[Finding]:
    if settings.card_llm is None:
        return [ok("prompts", "Not used: no model is set for the committee")]
    await asyncio.to_thread(load_prompts, settings.prompts_dir)
    return [ok("prompts", "Every seat has its prompt")]


async def check_data_folder(settings: Settings) -> list[Finding]:
    folder = settings.data_dir
    make_data_dir(folder)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"\n")
    free = shutil.disk_usage(folder).free // _MB
    text, fix = f"{free:,} MB is free", "Free some space, or move the data folder"
    disk = ok("disk", text)
    if free < 2 * (minimum := settings.rules.watchdog.min_free_mb):
        disk = (failure if free < minimum else warning)("disk", text, fix)
    return [ok("data folder", f"{folder} can be written"), disk]
