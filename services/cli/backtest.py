"""`backtest`: run past alerts through the desk's own rules, under one rules file or several."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json, check_rules_count
from services.cli.backtest_input import (
    ChartOptions,
    StrategyName,
    Ticker,
    Timeframe,
    Timezone,
    read_alerts,
)
from services.cli.backtest_output import (
    Finished,
    Input,
    Trial,
    say_runs,
    warn_of,
    warn_some,
    write_runs_report,
)
from services.cli.desk_record import kept_rules
from services.cli.output import warn
from services.cli.process import stop_signals
from services.cli.progress import showing_count
from services.ingestor.parsing.past_alerts import BadRow, PastAlert
from services.projector.log_files import read_checkpoint
from services.replay.backtest import FILES, save_run
from services.replay.loop import run_past
from services.replay.market import (
    bars_needed,
    data_warnings,
    open_past_market,
    stale_price_warnings,
)
from services.replay.past import prepare_past
from services.replay.progress import Progress, reported
from services.replay.second_core import is_worth_starting, second_core
from shared.config.rules_file import MAX_RULES_BYTES
from shared.config.settings import Settings, read_settings, rules_path
from shared.core.clock import wall_clock
from shared.core.errors import UserError, disk_errors
from shared.core.files import read_text
from shared.formats.text import counted
from shared.market.source import Market


async def backtest(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="JSON Lines, or TradingView's alert log or list of trades."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for logs and scorecard.")],
    rules: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Default: your own rules. Repeat it to compare several."),
    ] = None,
    models: Annotated[
        bool, typer.Option("--models", help="Use COMMITTEE_LLM, and pay for its calls.")
    ] = False,
    ticker: Ticker = None,
    strategy: StrategyName = None,
    timeframe: Timeframe = None,
    timezone: Timezone = None,
    as_json: Json = False,
) -> None:
    gc.disable()  # Bars and events live for the whole run, so a collection would only scan them.
    trials, now = await _trials(rules or [], models, out), wall_clock()
    _exit_cleanly_on_signals()
    runs = await _run_all(
        trials, file, ChartOptions(ticker, strategy, timeframe, timezone), out, now
    )
    write_runs_report(out, file, runs)
    gc.freeze()  # Or the interpreter would scan them once more as it exits.
    say_runs(runs, out, as_json)
    if failures := sum(len(run.result.failures) for run in runs):
        raise UserError(f"the results are incomplete: {counted(failures, 'step')} failed")


async def _run_all(
    trials: Sequence[Trial],
    file: Path,
    chart: ChartOptions,
    out: Path,
    now: datetime,
) -> list[Finished]:
    """Rules files share the bars and, unless they read messages differently, the parsed alerts."""
    market = open_past_market(trials[0].settings.market_data, now)
    inputs: dict[str, Input] = {}
    runs, helper = [], None
    with showing_count() as show, ExitStack() as stack:
        for trial in trials:
            settings, label = trial.settings, f"{trial.name}: " if len(trials) > 1 else ""
            strategies = settings.rules.strategies
            key = repr(strategies) if any(each.messages for each in strategies.values()) else ""
            if key not in inputs:
                alerts, bad_rows = await read_alerts(file, now, settings, chart, market)
                for folder in (out, *(each.folder for each in trials)):
                    _make_out_folder(folder, settings.data_dir)
                if not helper and is_worth_starting(len(alerts), settings.market_data):
                    helper = stack.enter_context(second_core(alerts, settings.market_data, now))
                inputs[key] = await _prepare(alerts, bad_rows, settings, market, show)
            past = inputs[key].past
            progress = partial(_labelled, show, label)
            run = await run_past(past, settings, market, now, progress, helper)
            result = save_run(run, past.resent, settings.rules, trial.text, trial.folder)
            del run  # Its events, which would double the memory that the next one needs.
            warn_of(result, label)
            runs.append(Finished(trial, inputs[key], result))
    if len(trials) > 1:  # An earlier backtest's results would pass for this one's.
        for name in FILES:
            (out / name).unlink(missing_ok=True)
    return runs


async def _prepare(
    alerts: list[PastAlert],
    bad_rows: list[BadRow],
    settings: Settings,
    market: Market,
    show: Progress,
) -> Input:
    gaps = await data_warnings(market, reported(bars_needed(alerts), "Bars", show))
    gaps = await stale_price_warnings(market, alerts) + gaps
    warn_some(gaps)
    past = await prepare_past(alerts, settings, market, show)
    warn_some(f"line {line} repeats an earlier alert, and counts once" for line in past.resent)
    return Input(alerts, bad_rows, gaps, past)


def _labelled(show: Progress, label: str, stage: str, done: int, total: int) -> None:
    show(label + stage, done, total)


async def _trials(files: Sequence[Path], models: bool, out: Path) -> list[Trial]:
    """Each of several files gets a folder of its own name, numbered if two names are the same."""
    check_rules_count(files)
    names = [each.stem.strip(".") or "rules" for each in files]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    trials = []
    for name, given in zip_longest(names or ["your rules"], files):
        env = os.environ | ({"COMMITTEE_RULES": str(given)} if given else {})
        settings = read_settings(env)
        kept = None if given else await kept_rules(settings)
        settings = settings.checked(may_use_record=kept is not None)
        file = rules_path(env, settings.data_dir)
        if kept:
            settings, text = settings.with_rules(kept.rules), kept.text
        else:
            text = read_text(file, MAX_RULES_BYTES) if file else ""
        settings = _with_models(settings) if models else replace(settings, llm=None)
        trials.append(Trial(name, file, text, settings, out / name if len(files) > 1 else out))
    return trials


def _with_models(settings: Settings) -> Settings:
    if settings.card_llm is None:
        raise UserError("--models needs COMMITTEE_LLM, which is not set")
    caps = settings.rules.llm
    warn("models see no ticker, date or price, unlike on the desk, and no two runs are alike")
    warn(
        f"each rules file's run gets one day's caps, {caps.daily_calls:,} calls and "
        f"${caps.daily_usd:,.2f}, on top of the desk's own; after that the rules take the seats"
    )
    return settings


def _make_out_folder(out: Path, data_dir: Path) -> None:
    with disk_errors(f"{out} cannot be used as a folder"):
        if out.resolve() == data_dir.resolve() or read_checkpoint(out):
            raise UserError(f"{out} is for a desk's own logs: give --out another folder")
        out.mkdir(parents=True, exist_ok=True)


def _exit_cleanly_on_signals() -> None:
    """So that no half-written results are left behind."""
    for stop in set(stop_signals()) - {signal.SIGINT}:
        asyncio.get_running_loop().add_signal_handler(stop, sys.exit, 128 + stop)
