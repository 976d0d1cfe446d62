"""Every research run, as much of it as a list shows."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import msgspec

from shared.events.base import Event
from shared.views.research_report import Badge, lean, tally
from shared.views.research_runs import Run, evolve

PAGE_RUNS = 25


class Row(NamedTuple):
    run: Run
    lean: Badge | None = None
    gist: str = ""


class Runs:
    def __init__(self) -> None:
        self._rows: dict[str, Row] = {}  # By trail, oldest first.

    def __len__(self) -> int:
        return len(self._rows)

    def note(self, event: Event) -> None:
        row = self._rows.get(event.subject)
        if row and row.run.finished:
            return
        if run := evolve(row.run if row else None, event):
            self._rows[event.subject] = _row(run)

    def page(self, number: int) -> list[Row]:
        """Newest first."""
        first = (number - 1) * PAGE_RUNS
        return list(islice(reversed(self._rows.values()), first, first + PAGE_RUNS))


def _row(run: Run) -> Row:
    """Reports are not kept in memory: a run's page reads its own from its trail."""
    if not (run.finished and (report := run.report)):
        return Row(run)
    bare = replace(run, parts={}, finished=msgspec.structs.replace(run.finished, result={}))
    return Row(bare, lean(report), f"{report.confidence.capitalize()} confidence. {tally(report)}")
