"""Writes a backtest's HTML report."""

from collections.abc import Sequence
from pathlib import Path

from services.ingestor.parsing.past_alerts import BadRow, PastAlert
from shared.core.files import write_atomically
from shared.formats.text import counted, join_words
from shared.formats.times import show_date
from shared.render.report import Run, report_html

REPORT_FILE = "report.html"
_MAX_LISTED = 3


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
    seats = "the rules"
    if model_calls:
        seats = f"models ({counted(model_calls, 'call')}), so another run would differ"
    facts = {
        "Alerts": f"{len(alerts):,}, from {show_date(alerts[0].at)} to {show_date(alerts[-1].at)}",
        "Rules": join_words([run.name for run in runs]),
        "Calls made by": seats,
    }
    if bad_rows:
        causes = _some([f"line {row.line}: {row.cause}" for row in bad_rows])
        facts["Left out"] = f"{counted(len(bad_rows), 'row')} ({causes})"
    if warnings:
        facts["Market data"] = _some(warnings)
    html = report_html(f"Backtest of {file.name}", facts, runs)
    write_atomically(out / REPORT_FILE, html.encode())


def _some(texts: Sequence[str]) -> str:
    more = len(texts) - _MAX_LISTED
    return "; ".join([*texts[:_MAX_LISTED], *([f"and {more:,} more"] if more > 0 else [])])
