"""Reads the sheets of an Excel workbook as CSV text."""

import csv
import io
import warnings
from datetime import datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

from shared.core.errors import UserError

_HALF_SECOND = timedelta(milliseconds=500)


def read_sheets(path: Path, limit_bytes: int) -> list[str]:
    """The limit applies to the workbook once it is unpacked."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(each.file_size for each in ZipFile(file).infolist()) > limit_bytes:
                raise UserError(f"{path} unpacks to over the limit of {limit_bytes // 1024:,} KiB")
            texts = []
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # They may be misstated.
                text = io.StringIO()
                rows = (map(_as_text, row) for row in sheet.iter_rows(values_only=True))
                csv.writer(text, lineterminator="\n").writerows(rows)
                texts.append(text.getvalue())
            return texts
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror or error}") from None
    except Exception:  # openpyxl has no one error for a damaged file.
        raise UserError(f"{path} is not a whole Excel workbook: export it again") from None


def _as_text(cell: object) -> str:
    if isinstance(cell, datetime):  # It is stored as a fraction of a day, which is not exact.
        cell = (cell + _HALF_SECOND).replace(microsecond=0)
    return "" if cell is None else " ".join(str(cell).split())
