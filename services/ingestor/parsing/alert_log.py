"""Reads the CSV file that TradingView exports from its alert log."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from shared.formats.dates import as_utc, detect_day_first, read_time
from shared.formats.tables import Header, find_header
from shared.formats.text import one_line

_HEADINGS = {
    "ticker": ("ticker", "symbol"),
    "description": ("description", "message"),
    "time": ("time", "time utc", "date time", "timestamp"),
}
_NEEDS = "the headings of TradingView's alert log: Ticker, Description and Time"
_HAS_TIME_OF_DAY = re.compile(r"\d:\d\d|^\d{10}|^\d{5}[.,]\d")  # Or Unix time, or a serial date.


class AlertRow(NamedTuple):
    line: int
    text: str
    ticker: str | None = None
    at: datetime | str | None = None  # A string is the error, for a bad row.


def read_alert_log(text: str) -> list[AlertRow]:
    """Every row, in the file's order. Raises ValueError if the file is no such log."""
    header = find_header(text, _HEADINGS, ("description", "time"), _NEEDS)
    rows = list(_rows(text, header))
    day_first = None
    with suppress(ValueError):  # With both orders in one file, each ambiguous row is refused.
        day_first = detect_day_first(_cell(cells, header, "time") for _, cells in rows)
    return [_parse_row(line, cells, header, day_first) for line, cells in rows]


def _rows(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """A message may span lines, but a stray quote must not swallow the rows that follow it."""
    lines, done = [line + "\n" for line in text.split("\n")], header.line
    headings, _ = _record(lines, done - 1, header)
    while done < len(lines):
        cells, length = _record(lines, done, header)
        if length > 1 and (any(cells[header.width :]) or not _cell(cells, header, "time")):
            cells, length = [lines[done]], 1
        is_comment = not any(cells) or not header.is_data_row(done + 1, cells)
        if not is_comment and cells != headings:  # Two exports may have been joined.
            yield done + 1, cells
        done += length


def _record(lines: list[str], first: int, header: Header) -> tuple[list[str], int]:
    """Return the cells of the record that starts at line `first`, and its number of lines."""
    rest = (lines[number] for number in range(first, len(lines)))
    reader = csv.reader(rest, delimiter=header.delimiter, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader)], reader.line_num
    except csv.Error:
        return [lines[first]], 1


def _parse_row(line: int, cells: list[str], header: Header, day_first: bool | None) -> AlertRow:
    at: datetime | str
    try:
        if len(cells) <= header.columns["time"] or any(cells[header.width :]):
            raise ValueError("its cells do not match the headings: check its quotes and length")
        at = _parse_time(_cell(cells, header, "time"), day_first)
    except ValueError as error:
        at = str(error)
    ticker = _cell(cells, header, "ticker").partition(",")[0]  # `BATS:SPY, 15m`
    return AlertRow(line, _cell(cells, header, "description"), ticker or None, at)


def _parse_time(text: str, day_first: bool | None) -> datetime:
    if not _HAS_TIME_OF_DAY.search(text):
        raise ValueError(f"its Time, {one_line(text, 40)!r}, is not like 2026-02-23T14:30:00Z")
    return as_utc(read_time(text, day_first=day_first))


def _cell(cells: list[str], header: Header, name: str) -> str:
    index = header.columns.get(name, len(cells))
    return cells[index] if index < len(cells) else ""
