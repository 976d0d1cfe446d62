"""`send` and `check-alert`: submit or parse alerts from a file."""

import asyncio
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from services.cli.arguments import Json
from services.cli.desk_record import load_desk_settings
from services.cli.output import say, say_json, say_table, warn
from services.cli.wiring import Wiring, open_bus
from services.ingestor.parsing import Patterns, read_alert, split_bodies
from services.ingestor.parsing.files import Body
from services.ingestor.store_alerts import MAX_BATCH, Intake
from shared.config.settings import load_settings
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.core.files import read_stream, read_text
from shared.events.alerts import Breaker, Exit, Signal
from shared.formats.numbers import show_number
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.trading.strategies import stamp, strategy_for

AlertFile = Annotated[str, typer.Argument(metavar="FILE", help="A file, or - for standard input.")]
Ticker = Annotated[
    str | None, typer.Option("--ticker", metavar="TICKER", help="For a body that names no ticker.")
]
AlertType = Annotated[
    str | None, typer.Option(metavar="TYPE", help="For a body that names no alert type.")
]


MAX_FILE_BYTES = 32 * 1024 * 1024
_BASE_FIELDS = dict.fromkeys(("ticker", "direction", "alert_type", "score", "price", "timeframe"))


async def send(
    file: AlertFile, ticker: Ticker = None, alert_type: AlertType = None, as_json: Json = False
) -> None:
    settings = load_settings()
    async with open_bus(settings) as bus:
        patterns = Patterns(settings.rules.strategies)
        bodies, refused = _read_bodies(file, patterns), 0
        book = Wiring(bus, settings).merged_book
        intake = Intake(bus, settings.webhook_secret(), patterns, book)
        for first in range(0, len(bodies), MAX_BATCH):
            batch = bodies[first : first + MAX_BATCH]
            sending = (
                intake.submit(body.text.encode(), ticker=ticker, alert_type=alert_type)
                for body in batch
            )
            for body, outcome in zip(batch, await asyncio.gather(*sending), strict=True):
                refused += outcome.error is not None
                if outcome.error:
                    warn(f"line {body.line} is refused: {outcome.error}")
                if as_json:
                    say_json({"line": body.line, **outcome._asdict()})
                elif not outcome.error:
                    verb = "was already" if outcome.duplicate else "is"
                    say(f"{outcome.signal_id} {verb} stored")
    if refused:
        sys.exit(1)


async def check_alert(
    file: AlertFile, ticker: Ticker = None, alert_type: AlertType = None, as_json: Json = False
) -> None:
    settings = await load_desk_settings()
    secret, patterns = settings.given_webhook_secret, Patterns(settings.rules.strategies)
    bodies = _read_bodies(file, patterns)
    refusals = []
    for body in bodies:
        parsed = read_alert(
            body.text.encode(),
            wall_clock(),
            ticker=ticker,
            alert_type=alert_type,
            secret=secret,
            patterns=patterns,
        )
        alert = f"{parsed.alert}. {_use_of(parsed.exit)}" if parsed.exit else parsed.alert
        if isinstance(alert, Signal):
            alert = stamp(alert, strategy_for(alert, settings.rules))
        if isinstance(alert, str):
            refusals.append(f"line {body.line}: {alert}" if len(bodies) > 1 else alert)
        elif as_json:
            say_json(_fields(alert))
        else:
            say(*([f"Line {body.line}"] if len(bodies) > 1 else []))
            say_table(_rows(alert))
    if refusals:
        raise UserError("refused: " + "\n".join(refusals))


def _use_of(alert: Exit) -> str:
    trades = f"{alert.closes} trades" if alert.closes else "trades"
    sender = f" from {one_line(alert.strategy)}" if alert.strategy else ""
    return f"It makes no card, and attaches to your open {trades} in {alert.ticker}{sender}"


def _read_bodies(file: str, patterns: Patterns) -> list[Body]:
    if file == "-":
        text = read_stream(sys.stdin.buffer, "standard input", MAX_FILE_BYTES)
    else:
        text = read_text(Path(file), MAX_FILE_BYTES)
    return split_bodies(text, patterns)


def _fields(alert: Signal | Breaker) -> dict[str, object]:
    fields = _BASE_FIELDS | {"alert_type": "circuit_breaker"} | msgspec.to_builtins(alert)
    return {name: value for name, value in fields.items() if name not in ("id", "active")}


def _rows(alert: Signal | Breaker) -> Iterator[tuple[str, str]]:
    for name, value in _fields(alert).items():
        if isinstance(at := getattr(alert, name, None), datetime):
            yield name, show_time(at)
        elif value or isinstance(value, float):  # Show a score of 0 too.
            yield name, _format(value)


def _format(value: object) -> str:
    match value:
        case True:
            return "yes"
        case float():
            return show_number(value)
        case tuple() | list():
            return ", ".join(map(_format, value))
        case dict():
            return msgspec.json.encode(value).decode()
    return str(value)
