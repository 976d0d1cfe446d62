"""Writes the HTML report of a backtest, or of the desk's own record."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from services.ingestor.parsing.past_alerts import BadRow, PastAlert
from services.replay.record import Record
from shared.core.errors import UserError
from shared.events.outcomes import GradePending
from shared.formats.text import counted, join_words
from shared.formats.times import show_date
from shared.render.report import Run, report_html
from shared.views.scorecard import Scorecard

REPORT_FILE = "report.html"


def write_report(
    out: Path,
    file: Path,
    alerts: Sequence[PastAlert],
    bad_rows: Sequence[BadRow],
    runs: Sequence[Run],
    warnings: Sequence[str] = (),
    model_calls: int = 0,
) -> None:
    """Files are named without their folders, because a report is for showing to others."""
    facts = {
        "Alerts": _count_and_dates([alert.at for alert in alerts]),
        "Rules": join_words([run.name for run in runs]),
    }
    if bad_rows:
        facts["Alerts"] += f"; {counted(len(bad_rows), 'row')} left out"
    if model_calls:
        facts["Models"] = f"{counted(model_calls, 'call')}, so another run would differ"
    notes = {
        "Rows left out": [f"Line {row.line}: {row.cause}" for row in bad_rows],
        "Gaps in the market data": warnings,
    }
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


def _count_and_dates(times: Sequence[datetime]) -> str:
    if not times:
        return "none"
    return f"{len(times):,}, from {show_date(min(times))} to {show_date(max(times))}"


def _write(file: Path, html: str) -> None:
    try:
        file.write_bytes(html.encode())
    except OSError as error:
        raise UserError(f"{file} cannot be written: {error.strerror}") from None
