"""Reads a file of past alerts for a backtest, and lists the rows that cannot be used."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from services.ingestor.parsing.alert import ParsedAlert, read_alert
from services.ingestor.parsing.alert_log import AlertRow, read_alert_log
from services.ingestor.parsing.files import split_bodies
from services.ingestor.parsing.sentences import NO_PATTERNS, Patterns
from shared.events.alerts import Breaker, Signal
from shared.formats.text import counted

MAX_ALERTS = 100_000
EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)

_UNDATED = (
    "it does not say when it fired: give it a timenow or a timestamp "
    "(TradingView's time is the opening of the bar)"
)


class PastAlert(NamedTuple):
    line: int
    at: datetime
    body: bytes
    ticker: str | None  # Fills what the body lacks.
    alert: Signal | Breaker
    parsed: ParsedAlert  # As the ingestor would have read it then.


class BadRow(NamedTuple):
    line: int
    cause: str


class ExitRow(BadRow):
    """Nothing is wrong with it, but only entries are run."""


def describe_rows(rows: Sequence[BadRow]) -> list[str]:
    """A line for each row that was left out, but one for all the exits: half a log may be exits."""
    lines = [f"line {r.line} is left out: {r.cause}" for r in rows if not isinstance(r, ExitRow)]
    if exits := len(rows) - len(lines):
        lines.append(
            f"{counted(exits, 'exit alert')} left out: "
            "a trade is graded by its stop, its targets and its hold"
        )
    return lines


def read_past(
    text: str, now: datetime, secret: str | None, patterns: Patterns = NO_PATTERNS
) -> tuple[list[PastAlert], list[BadRow]]:
    """Return alerts in arrival order. Raises ValueError if the whole file is unusable."""
    return read_rows(_rows(text, patterns), now, secret, patterns)


def read_rows(
    rows: list[AlertRow], now: datetime, secret: str | None = None, patterns: Patterns = NO_PATTERNS
) -> tuple[list[PastAlert], list[BadRow]]:
    if len(rows) > MAX_ALERTS:
        raise ValueError(f"has {len(rows):,} rows, which is over the limit of {MAX_ALERTS:,}")
    read = [_read(row, now, secret, patterns) for row in rows]
    alerts = _in_order([each for each in read if isinstance(each, PastAlert)])
    return alerts, [each for each in read if isinstance(each, BadRow)]


def _rows(text: str, patterns: Patterns) -> list[AlertRow]:
    if not text.strip():
        raise ValueError("is empty")
    if not text.lstrip().startswith(("{", "[")):
        try:
            return read_alert_log(text)
        except ValueError as error:
            is_alert = "{" in text or "=" in text or patterns.matches(text)
            if not is_alert and len(split_bodies(text, patterns)) == 1:
                raise ValueError(f"is not JSON Lines, and {error}") from None
    return [AlertRow(*body) for body in split_bodies(text, patterns)]


def _read(
    row: AlertRow, now: datetime, secret: str | None, patterns: Patterns
) -> PastAlert | BadRow:
    if isinstance(row.at, str):
        return BadRow(row.line, row.at)
    body = row.text.encode()
    parsed = read_alert(body, row.at or now, ticker=row.ticker, secret=secret, patterns=patterns)
    if isinstance(parsed.alert, str):
        return (ExitRow if parsed.exit else BadRow)(row.line, parsed.alert)
    if (at := row.at or parsed.fired_at) is None:
        return BadRow(row.line, _UNDATED)
    if not EARLIEST <= at < now:
        return BadRow(row.line, f"its time is not between {EARLIEST.year} and now")
    return PastAlert(row.line, at, body, row.ticker, parsed.alert, parsed)


def _in_order(alerts: list[PastAlert]) -> list[PastAlert]:
    """Sort by time, keeping the order within a second: it decides who gets in under the cap."""
    steps = [later.at > one.at for one, later in pairwise(alerts) if later.at != one.at]
    oldest_first: Iterable[PastAlert] = reversed(alerts) if sum(steps) < len(steps) / 2 else alerts
    return sorted(oldest_first, key=lambda alert: alert.at)
