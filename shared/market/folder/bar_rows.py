"""Parse the prices in a file of bars. Raises ValueError with the cause."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shared.formats.tables import Header, decimal_mark, number, records
from shared.market.folder.bar_layout import PRICES, Layout, find_layout

# Copied from Yahoo's page, the last headings come on lines of their own, with their tooltips.
_BROKEN_HEADING = re.compile(
    r"\tClose\s{1,9}(?:Close price[^\n\t]{0,99}\s{1,9})?"
    r"Adj Close\s{1,9}(?:Adjusted close[^\n\t]{0,99}\s{1,9})?Volume"
)
_CORPORATE_ACTION = re.compile("dividend|split|capital gain", re.IGNORECASE)
_SEVERAL_TICKERS = "names several tickers: save each in a file of its own"
_DIGIT = re.compile("[0-9]")
_MAGNITUDES = {"K": 1e3, "M": 1e6, "B": 1e9}


class Row(NamedTuple):
    line: int
    when: str
    prices: tuple[float, float, float, float] | None  # None where the source had no prices.
    volume: float | None = None
    problem: str | None = None  # Why its prices cannot be used. It names the line.


class _Cells(NamedTuple):
    line: int
    when: str
    clock: str
    prices: list[str]
    volume: str
    problem: str | None


def read_layout(text: str) -> tuple[str, Layout]:
    """The text with its headings on one line, and its layout."""
    text = _BROKEN_HEADING.sub(
        lambda m: "\tClose\tAdj Close\tVolume" + "\n" * m[0].count("\n"), text
    )
    return text, find_layout(text)


def read_rows(text: str, layout: Layout) -> list[Row]:
    """The rows of bars in file order, without titles, comments, dividends and splits."""
    rows = list(_cells(text, layout.header))
    prices = ((row.line, cell) for row in rows if not row.problem for cell in row.prices)
    decimal = decimal_mark(prices, layout.header.delimiter)
    # A spreadsheet drops leading zeros, so only the longest shows whether times have seconds.
    digits = 6 if any(len(row.clock) > 4 and row.clock.isdigit() for row in rows) else 4
    return [_row(row, decimal, digits) for row in rows]


def _row(cells: _Cells, decimal: str, clock_digits: int) -> Row:
    clock = cells.clock
    if clock.isdigit():
        clock = ":".join(re.findall("..?", clock.zfill(clock_digits)))
    when = f"{cells.when} {clock}".strip()
    if cells.problem:
        return Row(cells.line, when, None, problem=cells.problem)
    try:
        return Row(cells.line, when, _prices(cells, decimal), read_volume(cells.volume, decimal))
    except ValueError as error:
        return Row(cells.line, when, None, problem=str(error))


def _cells(text: str, header: Header) -> Iterator[_Cells]:
    columns = header.columns
    date_column = columns.get("date", 0)
    time_column = columns.get("time", date_column)
    tickers = set()
    for line, cells in records(text, header.delimiter):
        if cells[0] == "Ticker" and abs(line - header.line) == 1 and len({*cells[1:]} - {""}) > 1:
            raise ValueError(f"line {line} {_SEVERAL_TICKERS}")
        if not header.is_data_row(line, cells):
            continue
        cells += [""] * (header.width - len(cells))
        when, prices = cells[date_column], [cells[columns[name]] for name in PRICES]
        if _is_not_a_bar(cells[0], when, prices):
            continue
        if "ticker" in columns and cells[columns["ticker"]]:
            tickers.add(cells[columns["ticker"]].upper())
            if len(tickers) > 1:
                raise ValueError(f"by line {line} {_SEVERAL_TICKERS}")
        clock = cells[time_column] if time_column != date_column else ""
        volume = cells[columns["volume"]] if "volume" in columns else ""
        yield _Cells(line, when, clock, prices, volume, header.too_wide(line, cells))


def _is_not_a_bar(first: str, when: str, prices: list[str]) -> bool:
    joined = "".join(prices)
    if not joined or first == "Ticker" or _CORPORATE_ACTION.search(joined):
        return True
    return not _DIGIT.search(joined) and not _DIGIT.search(when)


def _prices(row: _Cells, decimal: str) -> tuple[float, float, float, float] | None:
    named = zip(PRICES, row.prices, strict=True)
    try:
        prices = [number(cell, decimal, name) for name, cell in named]
    except ValueError as error:
        raise ValueError(f"line {row.line}: {error}") from None
    opening, high, low, close = prices
    if not any(prices):  # Blanks and zeros are Yahoo's two ways of saying that it has no prices.
        return None
    if not (opening and high and low and close):
        missing = next(name for name, price in zip(PRICES, prices, strict=True) if not price)
        raise ValueError(f"line {row.line} has no {missing}")
    if not is_within_range(opening, high, low, close):
        raise ValueError(f"line {row.line}: the prices do not lie between the low and the high")
    return opening, high, low, close


def is_within_range(opening: float, high: float, low: float, close: float) -> bool:
    if low <= opening <= high and low <= close <= high:
        return True
    # Settlements and currency fixings do fall a little outside the range that was traded.
    slack = abs(high) * 0.05
    return (
        low <= high and low - slack <= min(opening, close) and max(opening, close) <= high + slack
    )


def read_volume(cell: str, decimal: str) -> float | None:
    """None if it cannot be read. No decision depends on volume, so the bar is kept."""
    magnitude = _MAGNITUDES.get(cell[-1:].upper(), 1)
    digits = cell[:-1] if magnitude > 1 else cell
    digits = digits.replace(".", "") if digits.count(".") > 1 else digits
    try:
        volume = number(digits, decimal, "volume")
    except ValueError:
        return None
    return None if volume is None else round(volume * magnitude, 8)
