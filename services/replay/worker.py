"""Runs a what-if job: tries changed rules on the recorded history."""

import asyncio
from datetime import datetime
from functools import partial
from pathlib import Path

from services.replay.record import read_record
from services.replay.whatif import WhatIf, streams_needed, what_if
from services.replay.whatif_text import (
    CALLS_HEADING,
    HEADING,
    NO_CHANGE,
    call_cells,
    cells,
    findings,
    show_change,
)
from shared.api.jobs import failed, job_handler, refuse_if_halted, save_file
from shared.bus import Step, Worker
from shared.config.rules_file import overlay
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.base import to_json
from shared.events.jobs import JobFinished, JobRequested
from shared.formats.fit_summary import fit_summary
from shared.formats.text import one_line

GROUP = "replay"
KIND = "whatif"


def worker(settings: Settings) -> Worker:
    return Worker(GROUP, (JobRequested,), job_handler(KIND, partial(_run_job, settings)))


async def _run_job(settings: Settings, step: Step[JobRequested]) -> list[JobFinished]:
    try:
        await refuse_if_halted(step)
        tried = overlay(settings.rules, step.event.arguments.get("rules"))
    except UserError as error:
        return [failed(step, f"the rules cannot be tried: {error}")]
    record = await read_record(step.bus, streams_needed([tried], settings.rules))
    report = await asyncio.to_thread(what_if, record, tried, settings.rules)
    return [await asyncio.to_thread(_report, step.event, report, settings.data_dir, step.now())]


def _report(job: JobRequested, report: WhatIf, data_dir: Path, now: datetime) -> JobFinished:
    """Save the changed verdicts, which may not fit in an event. The job succeeds if this fails."""
    changes = [*map(show_change, report.changes)] or [NO_CHANGE]
    lines = [*findings(report)]
    rows = [HEADING, *map(cells, report.flips)] if report.flips else []
    if report.calls and report.calls.changed:
        rows += [(), CALLS_HEADING, *map(call_cells, report.calls.changed)]
    table = (" | ".join(one_line(cell, 200) for cell in row) for row in rows)
    text = "\n".join([*changes, "", *lines, "", *table, ""])
    try:
        file = save_file(job, data_dir, ".txt", text)
    except OSError as error:
        file = None
        lines.append(f"The list of flips could not be saved: {error.strerror}.")
    tried = changes[0] + (f", and {len(changes) - 1} more" if len(changes) > 1 else "")
    return JobFinished(
        at=now,
        job_id=job.job_id,
        kind=KIND,
        summary=fit_summary([tried, *lines]),
        result={
            "signals": report.signals,
            "changes": to_json(report.changes),
            "flips": len(report.flips),
            "r_change": report.r_change,
            "mean_r_change": to_json(report.mean_r_change),
            "ungraded": report.ungraded,
        },
        file=file,
    )
