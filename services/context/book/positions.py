"""The trader's book, read from the tables in SESSION-STATE.md."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from services.context.book import rows
from services.context.book.expiries import puts_day_first, read_expiry
from services.context.book.markdown import Line
from services.context.book.session_state import position_sections, states_flat, without_wrapping
from shared.core.errors import UserError
from shared.events.contexts import ROW_SKIPPED, Book, Position
from shared.formats.text import one_line
from shared.formats.times import show_date

# Further ahead than this, an expiry with no year could equally be last year's, left in the file.
AMBIGUOUS_AHEAD = timedelta(days=183)

_HOLDING_IN_PROSE = re.compile(
    r"\W*(\d+x? |(?i:long |short ))?\$?[A-Z.]{1,6}\b(?=.*\d).*\b(?i:calls?|puts?|shares|\d+[cp])\b"
)


@dataclass
class _Table:
    header: Line | None
    columns: rows.Columns
    rows: list[Line] = field(default_factory=list)

    @property
    def readable(self) -> bool:
        return "ticker" in self.columns and "quantity" in self.columns

    @property
    def may_hold_positions(self) -> bool:
        """Two columns and no ticker make a summary, such as cash and buying power."""
        return any(len(row.cells) > 2 or "ticker" in self.columns for row in self.rows)


class _ParsedRow(NamedTuple):
    line: int
    position: Position | None  # None if the row could not be read.
    notes: list[str]


def parse_book(lines: Sequence[Line], written_on: date, today: date) -> Book:
    """Raises UserError where the book is unknown, so that it is not mistaken for a flat one."""
    sections = position_sections(without_wrapping(lines))
    if not sections:
        raise UserError("it has no Active Positions section")
    within = [line for section in sections for line in section]
    shown = [line for line in within if not line.fence]
    says_flat = any(states_flat(line) for line in shown)
    tables = list(_tables(shown))
    warnings = []

    in_blocks = [line for section in sections for line in _fenced_rows(section)]
    if fenced := [table for table in _tables(in_blocks) if table.readable]:
        if says_flat or any(table.readable for table in tables):
            warnings.append("A table in a code block was taken for an example, and not counted")
        else:
            warnings.append("The only table is in a code block, and was taken for the real one")
            tables += fenced
    titles = [section[0].text.lower() for section in sections]
    if len(set(titles)) < len(titles):
        warnings.append("The positions heading appears more than once: every section is counted")

    positions: list[Position] = []
    unread = [
        f"Line {line.number} {ROW_SKIPPED}: {one_line(line.text, 40)!r} is not in a table"
        for line in shown
        if not line.cells and not line.level and _HOLDING_IN_PROSE.match(line.text)
    ]
    for table in tables:
        for number, position, notes in _read_table(table, written_on, today):
            if position is None:
                unread += [f"Line {number} {ROW_SKIPPED}: {note}" for note in notes]
            else:
                positions.append(position)
                warnings += [f"Line {number}: {note}" for note in notes]

    if not positions and unread:
        raise UserError(f"no position could be read. {unread[0]}")
    if not says_flat and not any(table.readable for table in tables):
        raise UserError('its positions section has no table, and does not say "(none)"')
    return Book(positions=tuple(positions), warnings=(*unread, *warnings))


def _fenced_rows(section: Sequence[Line]) -> list[Line]:
    """A section's lines in code blocks, except those under a heading such as Closed."""
    fenced = [line._replace(fence=0) for line in section if line.fence]
    return [line for each in position_sections([section[0], *fenced]) for line in each]


def _tables(lines: Sequence[Line]) -> Iterator[_Table]:
    """Rows belong to the last header above them, across blank lines but not across headings."""
    table = None
    for line in lines:
        if line.cells:
            headed = _Table(line, rows.columns_of(line.cells))
            if headed.readable or line.heads_table:
                yield from [table] if table else []
                table = headed
            else:
                table = table or _Table(None, {})
                table.rows.append(line)
        elif table and line.level:
            yield table
            table = None
    yield from [table] if table else []


def _read_table(table: _Table, written_on: date, today: date) -> Iterator[_ParsedRow]:
    if table.header is None or not table.readable:
        if table.may_hold_positions:
            first = table.header or table.rows[0]
            yield _ParsedRow(first.number, None, ["its table has no Ticker and Qty columns"])
        return
    by_row = [(row, rows.cells_of(row.cells, table.columns)) for row in table.rows]
    decimal = rows.decimal_mark([cells for _, cells in by_row])
    day_first = puts_day_first({cells.get("expiration", "") for _, cells in by_row})

    @cache  # A long book has few expiries.
    def expiry_of(written: str) -> tuple[date | None, bool]:
        """Its date, and whether the year is in doubt."""
        day = read_expiry(written, written_on, day_first=day_first)
        if day is None or day - written_on <= AMBIGUOUS_AHEAD:
            return day, False
        # Only a date with no year of its own reads differently a year later.
        return day, day != read_expiry(written, day + timedelta(days=365), day_first=day_first)

    for row, cells in by_row:
        if table.columns["ticker"] in row.struck or rows.is_no_position(row.cells, cells):
            continue
        try:
            _check_width(row, len(table.header.cells), table.columns)
            position, notes = rows.read_position(cells, decimal)
        except rows.BadRow as error:
            yield _ParsedRow(row.number, None, [str(error)])
            continue
        if position.expiration:
            expires_on, is_ambiguous = expiry_of(position.expiration)
            expired = expires_on is not None and expires_on < today
            position = replace(position, expires_on=expires_on, expired=expired)
            notes += _expiry_notes(position, is_ambiguous)
        if position.quantity:
            yield _ParsedRow(row.number, position, notes)


def _check_width(row: Line, width: int, columns: rows.Columns) -> None:
    """With a cell too few or too many, any number may be under the wrong heading."""
    last = max(columns.values())
    ends_in_notes = last < width - 1
    if len(row.cells) <= last or (any(row.cells[width:]) and not ends_in_notes):
        raise rows.BadRow(
            f"{one_line(row.text, 40)!r} has {len(row.cells)} of the table's {width} cells"
        )


def _expiry_notes(position: Position, year_is_ambiguous: bool) -> list[str]:
    expiry = f"the expiry {position.expiration!r} of {position.ticker}"
    if (day := position.expires_on) is None:
        return [f"{expiry} is not a date"]
    if position.expired:
        return [f"{position.ticker} expired on {show_date(day)}, and is not counted"]
    if year_is_ambiguous:
        return [
            f"{expiry} has no year and is taken for {show_date(day)}: "
            "add the year, or remove the row if it has expired"
        ]
    return []
