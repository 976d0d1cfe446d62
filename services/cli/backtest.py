"""`backtest`: run past alerts through the real workers, on a simulated clock."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from services.cli.arguments import Json
from services.cli.output import say_result, warn
from services.cli.process import stop_signals
from services.ingestor.parsing import Patterns
from services.ingestor.parsing.past_alerts import BadRow, PastAlert, read_past
from services.projector.log_files import read_checkpoint
from services.replay.backtest import Result, format_scorecard, run_backtest
from services.replay.market import bars_needed, data_warnings, open_past_market
from shared.config.settings import Settings, read_settings
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.core.files import read_text
from shared.formats.times import show_date

MAX_FILE_BYTES = 64 * 1024 * 1024
_MAX_WARNINGS = 10  # Of one kind, other than bad rows. `--json` has them all.


async def backtest(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON Lines, or TradingView's alert log as CSV.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for logs and scorecard.")],
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: your own rules.")
    ] = None,
    models: Annotated[
        bool, typer.Option("--models", help="Use COMMITTEE_LLM, and pay for its calls.")
    ] = False,
    as_json: Json = False,
) -> None:
    settings, now = _settings(rules, models), wall_clock()
    alerts, bad_rows = _read_alerts(file, now, settings)
    _make_out_folder(out, settings.data_dir)
    _exit_cleanly_on_signals()
    market = open_past_market(settings.market_data, now)
    with _progress_bar() as bar:
        gaps = await data_warnings(market, bar.track(bars_needed(alerts), description="Bars"))
    _warn_some(gaps)
    gc.freeze()  # The alerts and bars live for the whole run, so GC need not scan them.
    gc.set_threshold(50_000)
    with _progress_bar() as bar:
        task = bar.add_task("Alerts", total=len(alerts))
        result = await run_backtest(alerts, settings, market, out, now, lambda: bar.advance(task))

    _warn_some(f"line {line} repeats an earlier alert, and counts once" for line in result.resent)
    _warn_some(f"{count:,} not graded: {reason}" for reason, count in result.pending.items())
    _warn_some(f"{each.worker} gave up on {each.subject}: {each.error}" for each in result.failures)
    rows = [row._asdict() for row in bad_rows]
    facts = {"folder": str(out), "alerts": len(alerts), "bad_rows": rows, "warnings": gaps}
    summary = _summary(alerts, bad_rows, result, out)
    say_result(as_json, facts | result._asdict(), *format_scorecard(result), "", *summary)
    if result.failures:
        raise UserError(f"the results are incomplete: {len(result.failures):,} steps failed")


def _settings(rules: Path | None, models: bool) -> Settings:
    overrides = {"COMMITTEE_RULES": str(rules)} if rules else {}
    settings = read_settings(os.environ | overrides).checked()
    if not models:
        return replace(settings, llm=None)
    if settings.card_llm is None:
        raise UserError("--models needs COMMITTEE_LLM, which is not set")
    caps = settings.rules.llm
    warn("a model may remember this period, which flatters it, and no two runs will be the same")
    warn(
        f"the whole run gets one day's caps, {caps.daily_calls:,} calls and "
        f"${caps.daily_usd:,.2f}, on top of the desk's own; after that the rules take the seats"
    )
    return settings


def _read_alerts(
    file: Path, now: datetime, settings: Settings
) -> tuple[list[PastAlert], list[BadRow]]:
    text = read_text(file, MAX_FILE_BYTES)
    try:
        patterns = Patterns(settings.rules.strategies)
        alerts, bad_rows = read_past(text, now, settings.given_webhook_secret, patterns)
    except ValueError as error:
        raise UserError(f"{file} {error}") from None
    for row in bad_rows:
        warn(f"line {row.line} is left out: {row.cause}")
    if not alerts:
        raise UserError(f"{file} has no alert that can be run")
    return alerts, bad_rows


def _make_out_folder(out: Path, data_dir: Path) -> None:
    try:
        if out.resolve() == data_dir.resolve() or read_checkpoint(out):
            raise UserError(f"{out} is for a desk's own logs: give --out another folder")
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{out} cannot be used as a folder: {error.strerror}") from None


def _exit_cleanly_on_signals() -> None:
    """The temporary Redis is a separate process, which only a clean exit stops."""
    for stop in set(stop_signals()) - {signal.SIGINT}:
        asyncio.get_running_loop().add_signal_handler(stop, sys.exit, 128 + stop)


def _progress_bar() -> Progress:
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        redirect_stdout=False,
    )


def _warn_some(texts: Iterable[str]) -> None:
    warnings = list(texts)
    for text in warnings[:_MAX_WARNINGS]:
        warn(text)
    if len(warnings) > _MAX_WARNINGS:
        warn(f"and {len(warnings) - _MAX_WARNINGS:,} more like those")


def _summary(
    alerts: Sequence[PastAlert], bad_rows: Sequence[BadRow], result: Result, out: Path
) -> list[str]:
    first, last = show_date(alerts[0].at), show_date(alerts[-1].at)
    counts = {
        "run": len(alerts),
        "left out": len(bad_rows),
        "rejected": result.rejected,
        "carded": result.cards,
        "graded": result.scorecard.graded,
    }
    spent = result.spent
    return [
        f"Alerts from {first} to {last}: {', '.join(f'{n:,} {w}' for w, n in counts.items())}.",
        *([f"Model calls: {spent.calls:,}, counted as ${spent.usd:,.2f}."] if spent.calls else []),
        f"Nobody answers a backtest's cards. The logs and the scorecard are in {out}.",
    ]
