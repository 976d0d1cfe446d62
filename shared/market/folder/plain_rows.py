"""Read a file of bars by column, if every row is a time and plain prices, as most files are.

Such a file has nothing to skip or report. Any other is read row by row, with the same result.
"""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from shared.formats.tables import Header
from shared.market.folder.bar_layout import PRICES
from shared.market.folder.bar_rows import is_within_range, read_volume

_DIGITS_AND_POINTS = re.compile("[0-9.]*")
_LARGEST = 1e15


class Columns(NamedTuple):
    times: tuple[str, ...]  # As written.
    prices: list[list[float]]  # Open, high, low and close.
    volumes: Sequence[float | None]


def read_plain_columns(text: str, header: Header) -> Columns | None:
    delimiter, width, columns = header.delimiter, header.width, header.columns
    has_one_time = columns.get("date", 0) == columns.get("time", 0) == 0
    # With semicolons, a point may separate thousands.
    if not has_one_time or not header.written or "ticker" in columns or delimiter == ";":
        return None
    lines = text.rstrip("\n").split("\n")[header.line :]
    if set(map(str.count, lines, repeat(delimiter))) != {width - 1}:
        return None
    if '"' in (body := delimiter.join(lines)):
        return None
    cells = body.split(delimiter)
    prices = [_numbers(cells[columns[name] :: width]) for name in PRICES]
    if not all(prices) or not all(map(all, prices)) or not all(map(is_within_range, *prices)):
        return None
    volumes: Sequence[float | None] = [None] * len(lines)
    if "volume" in columns:
        written = cells[columns["volume"] :: width]
        whole = _numbers(written) if "".join(written).isdigit() else None
        volumes = whole or [read_volume(cell.strip(), ".") for cell in written]
    return Columns(tuple(cells[::width]), prices, volumes)


def _numbers(cells: list[str]) -> list[float]:
    """None at all, unless every cell is a plain number."""
    try:
        found = list(map(float, cells)) if _DIGITS_AND_POINTS.fullmatch("".join(cells)) else []
    except ValueError:
        return []
    return found if sum(found) < _LARGEST else []
