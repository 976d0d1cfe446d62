"""Parse a calendar file into dated company and economic events."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from services.context.calendars.countries import economy_named, labelled
from services.context.calendars.rows import (
    COMPANY_TOPIC,
    COUNTRY_KEYS,
    EVENT_KEYS,
    REPORT_NAME,
    TICKER_KEYS,
    TYPE_KEYS,
    Row,
    dates_of,
    find_rows,
    first_of,
)
from shared.core.errors import UserError
from shared.events.contexts import Catalyst
from shared.formats.dates import detect_day_first, read_time
from shared.formats.text import one_line, snake_case
from shared.trading.hours import calendar_date

EARNINGS, EX_DIVIDEND, ECONOMIC = "earnings", "ex_dividend", "economic"

_COMPANY_EVENT = re.compile(r"\$?[A-Z.]{1,6} (Q\d )?(?i:earnings|ex[- ]?div)")
_ECONOMIC_KIND = re.compile("macro|econ")
_REPORT_KEY = re.compile("eps|revenue|fiscal|(next_)?earning|dividend|ex_", re.IGNORECASE)
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_CAPITALS = re.compile(r"(?<![\w.])(?!Q\d)[A-Z][A-Z0-9]{0,5}(?:[.-][A-Z])?\b")
_NO_TICKER = ("", "-", "N/A", "NONE", "MACRO", "MARKET")


class Entry(NamedTuple):
    catalyst: Catalyst
    tickers: tuple[str, ...]  # Empty for an economic event.
    economy: str | None = None  # Its currency code. None if the row does not say.


class BadRow(NamedTuple):
    note: str
    ticker: str  # Empty if the row's ticker is unknown.


class CalendarFile(NamedTuple):
    name: str
    saved_at: datetime | None = None
    entries: tuple[Entry, ...] = ()
    bad_rows: tuple[BadRow, ...] = ()
    fault: str | None = None  # Why none of it could be read.


def read_calendar(name: str, text: str, saved_at: datetime) -> CalendarFile:
    """Raises UserError if the file is not a calendar."""
    stem = name.rpartition(".")[0]
    document = _parse(name, text)
    rows = list(find_rows(document, stem))
    if not rows and _holds_data(document):
        raise UserError(f"{name} holds no dated events")
    try:
        day_first = detect_day_first(str(when) for row, _ in rows for _, when in dates_of(row))
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None

    entries: list[Entry] = []
    bad_rows = []
    for number, (row, topic) in enumerate(rows, 1):
        try:
            entries += _entries(row, topic, stem, day_first)
        except ValueError as error:
            about = _ticker(row) or first_of(row, EVENT_KEYS)
            which = f" ({one_line(about, 40)})" if about else ""
            bad_rows.append(BadRow(f"{name} row {number}{which}: {error}", _ticker(row)))
    return CalendarFile(name, saved_at, tuple(entries), tuple(bad_rows))


def _ticker(row: Row) -> str:
    """Some feeds give an economic series a symbol of its own, which is not a ticker."""
    ticker = first_of(row, TICKER_KEYS).upper()
    is_economic = _ECONOMIC_KIND.search(first_of(row, TYPE_KEYS).lower())
    if ticker in _NO_TICKER or ticker.startswith("ECONOMICS:") or is_economic or _is_release(row):
        return ""
    return re.sub("[-/]", ".", ticker.rpartition(":")[2].removeprefix("$"))


def _is_release(row: Row) -> bool:
    """A country's figure with its previous value, whatever symbol or category it is filed under."""
    if not first_of(row, COUNTRY_KEYS) or row.keys().isdisjoint(("previous", "prev")):
        return False
    if REPORT_NAME.match(first_of(row, EVENT_KEYS)):
        return False
    return not any(map(_REPORT_KEY.match, (*row, first_of(row, TYPE_KEYS))))


def _tickers_in(text: str) -> tuple[str, ...]:
    return tuple(word.replace("-", ".") for word in _CAPITALS.findall(text))


def _parse(name: str, text: str) -> Any:
    if len(parts := _FENCE.split(text)) == 3:  # A chat's reply. Its lines keep their numbers.
        text = "\n" * parts[0].count("\n") + parts[1]
    try:
        return json.loads(text, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            with suppress(ValueError, RecursionError):  # One row to a line.
                return [json.loads(line) for line in text.split("\n") if line.strip()]
        raise UserError(f"{name} is not JSON: {error.msg} at line {error.lineno}") from None
    except (ValueError, RecursionError):
        raise UserError(f"{name} is nested too deeply, or has a number too long") from None


def _holds_data(document: Any) -> bool:
    """An empty list, wrapped or bare, is a calendar with nothing in it."""
    values = document.values() if isinstance(document, dict) else [document]
    return bool(document) and [] not in values


def _entries(row: Row, topic: str, stem: str, day_first: bool | None) -> list[Entry]:
    dates = dates_of(row)
    if _is_release(row):  # Its `reference_date` is the period that it measures.
        dates = [each for each in dates if each[0] is None] or dates
    if not dates:
        raise ValueError("it has no date")
    ticker = _ticker(row)
    entries = []
    for key_kind, when in dates:
        event = "" if key_kind and ticker else one_line(first_of(row, EVENT_KEYS))
        stated = snake_case(first_of(row, TYPE_KEYS))
        kind = _kind(key_kind or stated, topic, event, of_ticker=bool(ticker))
        kind = ECONOMIC if _is_release(row) else kind
        tickers: tuple[str, ...] = (ticker,) if ticker else ()
        if not ticker and _is_company_event(kind, topic):
            tickers = _tickers_in(event) or _tickers_in(stem)
            if not tickers:
                raise ValueError("it names no ticker")
        if not (event or tickers or stated or key_kind):
            raise ValueError("it names no event")
        country = "" if tickers else first_of(row, COUNTRY_KEYS)
        catalyst = Catalyst(
            date=calendar_date(read_time(str(when), day_first=day_first)),
            event=one_line(labelled(event or f"{ticker} {kind.replace('_', '-')}", country)),
            type=one_line(kind, 40),
            impact=one_line(first_of(row, ("impact", "importance")).upper(), 20) or None,
        )
        entries.append(Entry(catalyst, tickers, economy_named(country)))
    return entries


def _kind(stated: str, topic: str, event: str, *, of_ticker: bool) -> str:
    # "Average Hourly Earnings" is not a company's earnings.
    is_company_event = of_ticker or _COMPANY_EVENT.match(event)
    for words in [stated] if stated else [snake_case(event) if is_company_event else "", topic]:
        if "earning" in words or words == "report":
            return EARNINGS
        if re.search("dividend|ex_?div|^ex$", words):
            return EX_DIVIDEND
    return stated or ("event" if of_ticker or COMPANY_TOPIC.search(topic) else ECONOMIC)


def _is_company_event(kind: str, topic: str) -> bool:
    return not _ECONOMIC_KIND.search(kind) and bool(COMPANY_TOPIC.search(f"{kind} {topic}"))
