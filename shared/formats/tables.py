"""Find the header and the rows of a CSV file. Raises ValueError with the cause.

Each delimiter is tried with `csv.reader`, since `csv.Sniffer` and CleverCSV misread title rows.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from shared.formats.numbers import read_number
from shared.formats.text import one_line

MAX_TITLE_ROWS = 30
DELIMITERS = ",|;\t"
_SAMPLE_CHARS = 20_000

# Each column's headings, in lower case and without punctuation. Earlier patterns win.
Headings = Mapping[str, tuple[str, ...]]

# A spreadsheet's error, such as #REF!, is not a comment.
_COMMENT_OR_TOTAL = re.compile(
    r"(?!#[A-Z/0]+[!?]?$)#|(grand )?totals?\b|sum\b|average\b", re.IGNORECASE
)
_PLAIN = re.compile(r"[0-9]{1,15}(\.[0-9]{1,20})?")
_AMBIGUOUS_NUMBER = re.compile(r"[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*")


class Header(NamedTuple):
    delimiter: str
    line: int
    width: int
    columns: dict[str, int]
    written: Sequence[str] = ()  # Its cells.
    titles: Sequence[str] = ()  # The cells of the rows above it.

    def is_data_row(self, line: int, cells: list[str]) -> bool:
        return line > self.line and not _COMMENT_OR_TOTAL.match(next(filter(None, cells)))

    def too_wide(self, line: int, cells: list[str]) -> str | None:
        if not any(cells[self.width :]):
            return None
        return (
            f"line {line} has more cells than there are headings: "
            f"put quotes around any value that holds {self.delimiter!r}"
        )


class NoHeader(ValueError):
    """No row has all the headings that are needed."""


def records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # Line by line, so that a stray quote cannot swallow the rows that follow it.
    for line, written in enumerate(io.StringIO(text), 1):
        if written.isspace():
            continue
        try:
            cells = next(csv.reader([written], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            raise ValueError(f"line {line} is too long to be a row") from None
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells


def guess_delimiter(text: str) -> str:
    """For a table with unknown headings, the delimiter that splits the most rows alike."""

    def rows_alike(delimiter: str) -> int:
        sample = io.StringIO(text[:_SAMPLE_CHARS])
        rows = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    return max(reversed(DELIMITERS), key=rows_alike)  # A comma loses a tie: figures have them.


def header_candidates(text: str) -> Iterator[Header]:
    """The first rows, as each delimiter in turn splits them. None has its columns yet."""
    for delimiter in DELIMITERS:
        titles: list[str] = []
        for line, cells in islice(records(text, delimiter), MAX_TITLE_ROWS + 1):
            yield Header(delimiter, line, len(cells), {}, cells, titles)
            titles = titles + cells


def find_header(text: str, headings: Headings, required: Sequence[str], needs: str) -> Header:
    best_match: dict[str, int] = {}
    for row in header_candidates(text):
        columns = columns_of([normalize_heading(cell) for cell in row.written], headings)
        if all(name in columns for name in required):
            return row._replace(columns=columns)
        best_match = max(best_match, columns, key=len)
    raise missing_headings([name for name in required if name not in best_match], needs)


def missing_headings(names: Sequence[str], needs: str) -> NoHeader:
    return NoHeader(f"has no heading for {', '.join(map(str.title, names))}: it needs {needs}")


def normalize_heading(heading: str) -> str:
    return " ".join(re.findall("[a-z]+", re.sub(r"\(.{0,20}\)", "", heading.lower())))


def columns_of(written: Sequence[str], headings: Headings) -> dict[str, int]:
    """The index of each column, given headings from `normalize_heading`."""
    columns: dict[str, int] = {}
    for name, patterns in headings.items():
        for pattern in patterns:
            for index, heading in enumerate(written):
                # yfinance heads its column of dates "Price".
                if re.fullmatch(pattern, heading) and (index, heading) != (0, "price"):
                    columns.setdefault(name, index)
    return columns


def decimal_mark(prices: Iterable[tuple[int, str]], delimiter: str) -> str:
    """The file's decimal mark, as shown by the first (line, price) that is not ambiguous."""
    ambiguous = None
    for line, cell in prices:
        if _AMBIGUOUS_NUMBER.fullmatch(cell):
            # In a European file, with semicolons, a point may separate thousands.
            if "," in cell or delimiter == ";":
                ambiguous = ambiguous or f"line {line}: {one_line(cell, 40)!r}"
        elif marks := re.findall("[.,]", cell):
            return str(marks[-1]) if marks.count(marks[-1]) == 1 else ".,".strip(marks[-1])
    if ambiguous:
        raise ValueError(f"{ambiguous} may be thousands or decimals: save prices as 1234.50")
    return "."


def number(cell: str, decimal: str, column: str) -> float | None:
    if decimal == "." and _PLAIN.fullmatch(cell):  # Nearly every cell, and far quicker.
        return float(cell)
    try:
        return read_number(cell.lstrip("'"), decimal=decimal)
    except ValueError:
        raise ValueError(f"the {column} {one_line(cell, 40)!r} is not a number") from None
