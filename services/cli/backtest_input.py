"""Reads a backtest's file: JSON Lines, TradingView's alert log, or its list of trades."""

import csv
import json
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from services.cli.output import warn
from services.ingestor.parsing import Patterns
from services.ingestor.parsing.alert import read_alert
from services.ingestor.parsing.past_alerts import (
    EARLIEST,
    BadRow,
    PastAlert,
    describe_rows,
    read_past,
    read_rows,
)
from services.ingestor.parsing.trade_list import is_trade_list, read_entries
from services.replay.tester_alerts import Chart, alerts_from_entries
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.core.files import read_text
from shared.core.workbooks import read_sheets
from shared.events.alerts import Signal
from shared.formats.dates import read_zone
from shared.formats.text import one_line
from shared.market.source import Market

MAX_FILE_BYTES = 64 * 1024 * 1024

Ticker = Annotated[str | None, typer.Option(metavar="SYMBOL", help="A trade list's ticker.")]
StrategyName = Annotated[str | None, typer.Option(metavar="NAME", help="A trade list's strategy.")]
Timeframe = Annotated[
    str | None, typer.Option(metavar="TF", help="A trade list's bars, such as 15m.")
]
Timezone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="A trade list's zone, such as UTC.")
]


class ChartOptions(NamedTuple):
    ticker: str | None = None
    strategy: str | None = None
    timeframe: str | None = None
    timezone: str | None = None


async def read_alerts(
    file: Path, now: datetime, settings: Settings, options: ChartOptions, market: Market
) -> tuple[list[PastAlert], list[BadRow]]:
    """The alerts in order of arrival, and the rows that were left out, which it warns of."""
    text, options = _read_file(file, options)
    try:
        if any(options) or is_trade_list(text):
            alerts, bad_rows = await _read_trade_list(text, now, options, market)
        else:
            patterns = Patterns(settings.rules.strategies)
            alerts, bad_rows = read_past(text, now, settings.given_webhook_secret, patterns)
    except ValueError as error:
        raise UserError(f"{file} {error}") from None
    for line in describe_rows(bad_rows):
        warn(line)
    if not alerts:
        raise UserError(f"{file} has no alert that can be run")
    return alerts, bad_rows


def _read_file(file: Path, options: ChartOptions) -> tuple[str, ChartOptions]:
    """The tester's workbook also names the symbol and the timeframe, in its sheet of properties."""
    if file.suffix.lower() != ".xlsx":
        return read_text(file, MAX_FILE_BYTES), options
    sheets = read_sheets(file, MAX_FILE_BYTES)
    if not (text := next(filter(is_trade_list, sheets), None)):
        raise UserError(f"{file} has no sheet with the Strategy Tester's list of trades in English")
    rows = (row for sheet in sheets if sheet is not text for row in csv.reader(sheet.split("\n")))
    # A script's inputs come later, and may have the same names.
    stated = {row[0]: row[1] for row in reversed(list(rows)) if len(row) > 1}
    return text, options._replace(
        ticker=options.ticker or stated.get("Symbol"),
        timeframe=options.timeframe or stated.get("Timeframe"),
    )


async def _read_trade_list(
    text: str, now: datetime, options: ChartOptions, market: Market
) -> tuple[list[PastAlert], list[BadRow]]:
    if not is_trade_list(text):
        given = next(name for name, value in options._asdict().items() if value)
        raise ValueError(
            f"is not the Strategy Tester's list of trades in English, which --{given} is for"
        )
    chart = _chart(options, now)
    entries, bad_rows = read_entries(text)
    years = range(EARLIEST.year, now.year + 2)
    cause = f"its time is not between {EARLIEST.year} and now"
    bad_rows += (BadRow(each.line, cause) for each in entries if each.bar_time.year not in years)
    if not (entries := [each for each in entries if each.bar_time.year in years]):
        return [], bad_rows
    rows, notes = await alerts_from_entries(entries, chart, market)
    for note in notes:
        warn(note)
    alerts, refused = read_rows(rows, now)
    return alerts, sorted(bad_rows + refused)


def _chart(options: ChartOptions, now: datetime) -> Chart:
    """The options are read as the same fields of an alert would be."""
    symbol, strategy, timeframe, zone = options
    if not (symbol and strategy):
        missing = (f"--{name}" for name in ("ticker", "strategy") if not getattr(options, name))
        raise ValueError(f"is a list of trades, which needs {' and '.join(missing)}")
    alert = {"ticker": symbol, "strategy": strategy, "timeframe": timeframe, "direction": "long"}
    if not isinstance(signal := read_alert(json.dumps(alert).encode(), now).alert, Signal):
        raise UserError(f"--ticker and --strategy do not make an alert: {signal}")
    if timeframe and not signal.timeframe:
        raise UserError(f"the timeframe {one_line(timeframe, 40)!r} is not like 15m, 4h or 1d")
    return Chart(
        symbol,
        signal.ticker,
        signal.asset,
        strategy,
        signal.timeframe,
        _zone(zone) if zone else None,
    )


def _zone(name: str) -> tzinfo:
    if zone := read_zone(name):
        return zone
    raise UserError(f"--timezone {one_line(name, 40)!r} is not like America/New_York or UTC+2")
