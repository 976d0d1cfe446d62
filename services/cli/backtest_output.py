"""What `backtest` prints and reports of its runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from services.cli.output import say, say_json, say_result, say_table, warn
from services.ingestor.parsing.past_alerts import BadRow, PastAlert
from services.replay.backtest import Result, format_scorecard
from services.replay.comparison import CAUTION, comparison_table
from services.replay.past import Past
from services.replay.report import REPORT_FILE, Rows, write_report
from shared.config.settings import Settings
from shared.formats.times import show_date
from shared.render.report import Run

_MAX_WARNINGS = 10  # Of one kind, other than bad rows. `--json` has them all.


class Trial(NamedTuple):
    """One rules file, and where its results go."""

    name: str
    file: Path | None
    text: str
    settings: Settings
    folder: Path


class Input(NamedTuple):
    alerts: list[PastAlert]
    bad_rows: list[BadRow]
    warnings: list[str]
    past: Past


class Finished(NamedTuple):
    trial: Trial
    given: Input
    result: Result


def warn_of(result: Result, label: str) -> None:
    warn_some(f"{label}{count:,} not graded: {why}" for why, count in result.pending.items())
    warn_some(f"{label}{e.worker} gave up on {e.subject}: {e.error}" for e in result.failures)


def warn_some(texts: Iterable[str]) -> None:
    warnings = list(texts)
    for text in warnings[:_MAX_WARNINGS]:
        warn(text)
    if len(warnings) > _MAX_WARNINGS:
        warn(f"and {len(warnings) - _MAX_WARNINGS:,} more like those")


def write_runs_report(out: Path, file: Path, runs: Sequence[Finished]) -> None:
    rows = {t.name: Rows(given.alerts, given.bad_rows, given.warnings) for t, given, _ in runs}
    shown = [
        Run(
            trial.name, result.scorecard, result.pending, trial.settings.rules, len(result.failures)
        )
        for trial, _, result in runs
    ]
    calls = sum(run.result.spent.calls for run in runs)
    write_report(out, file, rows, shown, calls)


def say_runs(runs: Sequence[Finished], out: Path, as_json: bool) -> None:
    if len(runs) == 1:
        [run], where = runs, _where(out, "The logs and the scorecard are in")
        say_result(as_json, _facts(run), *format_scorecard(run.result), "", *_summary(run), *where)
    else:
        _say_comparison(runs, out, as_json)


def _where(out: Path, files_are_in: str) -> list[str]:
    return [
        f"Nobody answers a backtest's cards. {files_are_in} {out}.",
        f"Open {out / REPORT_FILE} for the report.",
    ]


def _facts(run: Finished) -> dict[str, object]:
    return {
        "folder": str(run.trial.folder),
        "alerts": len(run.given.alerts),
        "bad_rows": [row._asdict() for row in run.given.bad_rows],
        "warnings": run.given.warnings,
    } | run.result._asdict()


def _say_comparison(runs: Sequence[Finished], out: Path, as_json: bool) -> None:
    if as_json:
        named = [{"name": r.trial.name, "rules": str(r.trial.file)} | _facts(r) for r in runs]
        say_json({"folder": str(out), "runs": named})
        return
    table = comparison_table({run.trial.name: run.result for run in runs})
    say_table(table, heading=True, right=range(1, len(runs) + 1))
    lines = (f"{run.trial.name}: {line}" for run in runs for line in _summary(run))
    say("", CAUTION, "", *lines, *_where(out, "Each run's logs and scorecard are in a folder in"))


def _summary(run: Finished) -> list[str]:
    alerts, result = run.given.alerts, run.result
    first, last = show_date(alerts[0].at), show_date(alerts[-1].at)
    counts = {
        "run": len(alerts),
        "left out": len(run.given.bad_rows),
        "rejected": result.rejected,
        "carded": result.cards,
        "graded": result.scorecard.graded,
    }
    spent = result.spent
    return [
        f"Alerts from {first} to {last}: {', '.join(f'{n:,} {w}' for w, n in counts.items())}.",
        *([f"Model calls: {spent.calls:,}, counted as ${spent.usd:,.2f}."] if spent.calls else []),
    ]
