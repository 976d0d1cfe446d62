"""Writes the HTML report of a backtest, or of the desk's own record."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from services.ingestor.parsing.past_alerts import BadRow, PastAlert, describe_rows
from shared.config.rules import Rules
from shared.core.errors import disk_errors
from shared.formats.text import counted, join_words
from shared.formats.times import show_date
from shared.render.report import Run, report_html
from shared.views.scorecard import Scorecard
from shared.views.scorecard_signals import Coverage

T = TypeVar("T")

REPORT_FILE = "report.html"


class Rows(NamedTuple):
    """What one rules file made of the input. Its message patterns decide which rows are alerts."""

    alerts: Sequence[PastAlert]
    bad_rows: Sequence[BadRow]
    warnings: Sequence[str]


def write_report(
    out: Path, file: Path, rows: Mapping[str, Rows], runs: Sequence[Run], model_calls: int = 0
) -> None:
    """Files are named without their folders, because a report is for showing to others."""
    facts = _by_run("Alerts", {name: _count_rows(each) for name, each in rows.items()})
    facts["Rules"] = join_words([run.name for run in runs])
    if model_calls:
        facts["Models"] = f"{counted(model_calls, 'call')}, so another run would differ"
    notes = _by_run("Rows left out", {n: describe_rows(each.bad_rows) for n, each in rows.items()})
    notes |= _by_run("Gaps in the market data", {n: [*each.warnings] for n, each in rows.items()})
    _write(out / REPORT_FILE, report_html(f"Backtest of {file.name}", facts, runs, notes))


def write_record_report(
    file: Path, card: Scorecard, coverage: Coverage, rules: Rules | None
) -> None:
    """`rules` are a backtest's, or None for the desk's own record."""
    ungraded = Counter(
        idea.pending_reason or "grading has not reached it yet" for idea in coverage.ungraded
    )
    run = Run("the backtest's", card, ungraded, rules)
    title = "Scorecard of a backtest" if rules else "The desk's scorecard"
    _write(file, report_html(title, {"Signals": _count_and_dates(coverage.times)}, [run], {}))


def _by_run(label: str, values: dict[str, T]) -> dict[str, T]:
    """One entry if the runs agree, and otherwise one for each."""
    first, *others = values.values()
    if all(each == first for each in others):
        return {label: first}
    return {f"{label} ({name})": value for name, value in values.items()}


def _count_rows(rows: Rows) -> str:
    left_out = f"; {counted(len(rows.bad_rows), 'row')} left out" if rows.bad_rows else ""
    return _count_and_dates([alert.at for alert in rows.alerts]) + left_out


def _count_and_dates(times: Sequence[datetime]) -> str:
    if not times:
        return "none"
    return f"{len(times):,}, from {show_date(min(times))} to {show_date(max(times))}"


def _write(file: Path, html: str) -> None:
    with disk_errors(f"{file} cannot be written"):
        file.write_bytes(html.encode())
