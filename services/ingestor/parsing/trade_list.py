"""Reads the entries in the list of trades that TradingView's Strategy Tester exports.

Only an entry's side, time and price are read, so exits and profits cannot affect a backtest.
"""

import re
from datetime import datetime
from typing import NamedTuple

from services.ingestor.parsing.past_alerts import MAX_ALERTS, BadRow
from shared.formats.dates import detect_day_first, read_time
from shared.formats.tables import Header, decimal_mark, find_header, number, records
from shared.formats.text import one_line

_HEADINGS = {
    "trade": ("trade( number)?",),
    "type": ("type",),
    "date": ("date( and)? time",),
    "price": ("price( [a-z]+)?",),  # With the currency.
}
_NEEDS = "the Strategy Tester's English headings: Trade #, Type, Date/Time and Price"
_TYPE = re.compile(r"(entry|exit) +(long|short)", re.IGNORECASE)
_SAMPLE_CHARS = 20_000


class Entry(NamedTuple):
    line: int
    side: str  # `long` or `short`.
    bar_time: datetime  # When the bar in which it filled opened, on the chart's clock.
    price: float


def is_trade_list(text: str) -> bool:
    try:
        return bool(find_header(text[:_SAMPLE_CHARS], _HEADINGS, ("trade", "type"), _NEEDS))
    except ValueError:
        return False


def read_entries(text: str) -> tuple[list[Entry], list[BadRow]]:
    """One entry for each bar and side, oldest first. Raises ValueError if the file is unusable.

    The tester repeats an entry for each part in which it was closed, which is hindsight.
    """
    header = find_header(text, _HEADINGS, tuple(_HEADINGS), _NEEDS)
    rows = [
        (line, cells)
        for line, cells in records(text, header.delimiter)
        if header.is_data_row(line, cells)
        and cells != header.written  # Two exports may have been joined.
        and not _cell(cells, header, "type").lower().startswith("exit")
    ]
    if len(rows) > MAX_ALERTS:
        raise ValueError(f"has {len(rows):,} entries, which is over the limit of {MAX_ALERTS:,}")
    day_first = detect_day_first(_cell(cells, header, "date") for _, cells in rows)
    prices = ((line, _cell(cells, header, "price")) for line, cells in rows)
    decimal = decimal_mark(prices, header.delimiter)
    entries: dict[tuple[str, str], Entry] = {}
    bad_rows = []
    for line, cells in rows:
        try:
            entry = _entry(line, cells, header, decimal, day_first)
        except ValueError as error:
            bad_rows.append(BadRow(line, str(error)))
        else:
            entries.setdefault((entry.bar_time.isoformat(), entry.side), entry)
    return [entries[key] for key in sorted(entries)], bad_rows


def _entry(
    line: int, cells: list[str], header: Header, decimal: str, day_first: bool | None
) -> Entry:
    if any(cells[header.width :]):
        raise ValueError("it has more cells than there are headings")
    if not (kind := _TYPE.fullmatch(written := _cell(cells, header, "type"))):
        raise ValueError(f"its Type, {one_line(written, 40)!r}, is not like 'Entry long'")
    bar_time = read_time(_cell(cells, header, "date"), day_first=day_first)
    if not (price := number(_cell(cells, header, "price"), decimal, "price")):
        raise ValueError("it has no price")
    return Entry(line, kind[2].lower(), bar_time, price)


def _cell(cells: list[str], header: Header, name: str) -> str:
    return cells[index] if (index := header.columns[name]) < len(cells) else ""
