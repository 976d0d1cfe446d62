"""Recognises an export by its headers, and finds the rows of its tables."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shared.core.errors import UserError
from shared.formats.dates import is_date
from shared.formats.tables import DELIMITERS, normalize_heading, records
from shared.portfolio.brokers.accounts import account_in_cell, account_in_title
from shared.portfolio.brokers.fidelity import FIDELITY
from shared.portfolio.brokers.ibkr import ACTIVITY, FLEX
from shared.portfolio.brokers.robinhood import ROBINHOOD
from shared.portfolio.brokers.rows import Layout, Notation, Row, Skipped, Table, date_text
from shared.portfolio.brokers.schwab import SCHWAB
from shared.portfolio.brokers.tastytrade import TASTYTRADE
from shared.portfolio.brokers.thinkorswim import THINKORSWIM
from shared.portfolio.brokers.webull import WEBULL

LAYOUTS = (TASTYTRADE, SCHWAB, THINKORSWIM, ACTIVITY, FLEX, FIDELITY, ROBINHOOD, WEBULL)
MAX_LINES = 200_000

_FIGURE = re.compile(r"[-+−(@$'€ ]*\.?\d")
_NOT_DATA = re.compile(r"(grand |transactions )?totals?\b|sum$|(msg|[be]o[fas])$", re.IGNORECASE)
_USUAL_HEADING = re.compile(
    r"^header$|symbol|date|description|amount|currency|account|instrument", re.IGNORECASE
)
_MAX_CELL_LINES = 8


class Tables(NamedTuple):
    layout: Layout
    delimiter: str
    rows: list[list[Row]]  # Of each of the layout's tables.
    skipped: list[Skipped]
    notation: Notation  # Shared by the rows, for the caller to set.
    accounts: dict[int, str | None]  # By line.


def find_tables(text: str) -> Tables:
    """Raises UserError if no broker's header is found, and ValueError if it is not a table."""
    if text.count("\n") > MAX_LINES:
        raise UserError(f"the file has over {MAX_LINES:,} lines: export a shorter period")
    for delimiter in DELIMITERS:
        for _, cells in records(text, delimiter):
            if len(cells) > 3 and not _has_figures(cells):
                for layout in LAYOUTS:
                    if _header(layout, cells):
                        return _read_tables(text, delimiter, layout)
    raise UserError(
        "the file has no header that is known. Export the transactions as CSV from tastytrade, "
        "Schwab, thinkorswim, Interactive Brokers, Fidelity, Robinhood or Webull"
    )


def _read_tables(text: str, delimiter: str, layout: Layout) -> Tables:
    found = Tables(layout, delimiter, [[] for _ in layout.tables], [], Notation(".", False), {})
    header, width, account = None, 0, None
    prose: list[Skipped] = []  # Titles and footers, unless more rows of the table follow.
    for line, cells in _spanning_records(text, delimiter):
        filled = list(filter(None, cells))
        account = account_in_title(" ".join(filled[:4])) or account
        has_figures = _has_figures(filled)
        if not has_figures and len(filled) > 2:
            is_other = layout.has_sections and any(map(_USUAL_HEADING.search, filled))
            if (new := _header(layout, cells)) or is_other:
                header, width, prose = new, len(_trimmed(cells)), []
                continue
        if not header or (_NOT_DATA.match(filled[0]) and not _starts_with_name(cells, header[1])):
            continue
        if not has_figures and len(filled) <= width / 2:
            prose.append(Skipped(line, "it is not a row of the table"))
            continue
        found.skipped.extend(prose)
        prose = []
        if any(cells[width:]):
            found.skipped.append(Skipped(line, "it has more cells than there are headings"))
        else:
            found.rows[header[0]].append(row := Row(line, cells, header[1], found.notation))
            found.accounts[line] = account_in_cell(row["account"]) or account
    return found


def _starts_with_name(cells: Sequence[str], columns: dict[str, int]) -> bool:
    """Whether it is a trade in something that is called Total or MSG."""
    is_named = 0 in (columns.get("name"), columns.get("symbol"))
    return is_named and any(is_date(date_text(each)) for each in cells[columns["date"] :][:1])


def _has_figures(cells: Sequence[str]) -> bool:
    return any(map(_FIGURE.match, cells))


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]


def _header(layout: Layout, cells: Sequence[str]) -> tuple[int, dict[str, int]] | None:
    """Which of the layout's tables these cells head, and its columns."""
    written = [normalize_heading(cell).replace(" ", "") for cell in cells]
    for index, table in enumerate(layout.tables):
        if columns := _columns(table, written) or (table.locate and table.locate(_trimmed(cells))):
            return index, columns
    return None


def _columns(table: Table, written: list[str]) -> dict[str, int]:
    columns = {
        name: written.index(heading)
        for name, headings in table.headings.items()
        for heading in reversed(headings)
        if heading in written
    }
    return columns if columns.keys() >= set(table.required.split()) else {}


def _spanning_records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Like `records`, but a quoted cell may span a few lines."""
    lines, index = io.StringIO(text).readlines(), 0
    while index < len(lines):
        count = 1
        if lines[index].count('"') % 2:
            rows = csv.reader(
                lines[index : index + _MAX_CELL_LINES], delimiter=delimiter, strict=True
            )
            try:
                next(rows)
                count = rows.line_num
            except csv.Error:
                pass  # A stray quote, which must not swallow the rows that follow it.
        joined = " ".join(each.rstrip("\n") for each in lines[index : index + count])
        yield from ((index + 1, cells) for _, cells in records(joined, delimiter))
        index += count
