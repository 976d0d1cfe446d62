"""A CSV file as a Markdown table, so that a comma between cells cannot join two figures."""

import csv
import io
import re

from shared.formats.passages import is_figure
from shared.formats.tables import guess_delimiter


def as_table(text: str) -> str:
    """Cells stay as they were written. Raises csv.Error."""
    text = re.sub(r"\Asep=.\n", "", text)
    delimiter = guess_delimiter(text)
    lines: list[str] = []
    has_begun = after_gap = False
    for row in csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
    ):
        cells = [" ".join(cell.replace("|", "/").split()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > 1 and after_gap and has_begun and not any(map(is_figure, cells)):
            lines.append("")  # Another table, with headings of its own.
        has_begun, after_gap = has_begun or len(cells) > 1, not cells
        if cells:
            lines.append(f"| {' | '.join(cells)} |" if has_begun else cells[0])
    return "\n".join(lines)
