"""A research run's row in the list of runs."""

from dataclasses import replace
from typing import NamedTuple

import msgspec

from shared.events.base import Event
from shared.views import research_runs
from shared.views.research_report import Badge, lean, tally

PAGE_RUNS = 25


class RunRow(NamedTuple):
    run: research_runs.Run
    lean: Badge | None = None
    summary: str = ""


def evolve(row: RunRow | None, event: Event) -> RunRow | None:
    """The report itself is left out: a run's own page reads it from the trail."""
    if row and row.run.finished:
        return row
    if not (run := research_runs.evolve(row.run if row else None, event)):
        return None
    if not (run.finished and (report := run.report)):
        return RunRow(run)
    bare = replace(run, parts={}, finished=msgspec.structs.replace(run.finished, result={}))
    summary = f"{report.confidence.capitalize()} confidence. {tally(report)}"
    return RunRow(bare, lean(report), summary)
