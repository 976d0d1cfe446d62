"""Writes the HTML report of a backtest, or of the desk's own record."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from services.ingestor.parsing.past_alerts import BadRow, PastAlert, describe_rows
from services.replay.record import Record
from shared.core.errors import UserError
from shared.events.outcomes import GradePending
from shared.formats.text import counted, join_words
from shared.formats.times import show_date
from shared.render.report import Run, report_html
from shared.views.scorecard import Scorecard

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


def write_record_report(file: Path, card: Scorecard, record: Record) -> None:
    """`card` is the record's scorecard, for all of it or for a period."""
    times = {e.subject: e.at for e in record.verdicts if not card.since or e.at >= card.since}
    reasons = {e.subject: e.reason for e in record.events if isinstance(e, GradePending)}
    ungraded = Counter(
        reasons.get(signal_id, "grading has not reached it yet")
        for signal_id in times.keys() - record.grades.keys()
    )
    run = Run("the backtest's", card, ungraded, record.rules)
    title = "Scorecard of a backtest" if record.rules else "The desk's scorecard"
    _write(file, report_html(title, {"Signals": _count_and_dates([*times.values()])}, [run], {}))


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
    try:
        file.write_bytes(html.encode())
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}") from None
