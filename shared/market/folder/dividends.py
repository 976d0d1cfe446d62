"""Parse a file of dividends. Raises ValueError with the cause."""

import re
from datetime import date
from typing import NamedTuple

from shared.events.options import Dividend
from shared.formats.dates import detect_day_first, read_time
from shared.formats.tables import decimal_mark, find_header, number, records

_HEADINGS = {
    "ex date": ("ex ?(div(idend)?|eff)? ?(date)?", "date"),
    "amount": ("(cash |dividend )?amount", "dividends?( per share)?"),
    "declared": ("(declared|declaration|announced|announcement) ?(date)?",),
}
_DIGIT = re.compile("[0-9]")


class StatedDividend(NamedTuple):
    dividend: Dividend
    known_on: date  # When it was declared, or else its ex-date.


def read_dividends(text: str) -> list[StatedDividend]:
    """Payments that share an ex-date are added up, and exact repeats count once."""
    header = find_header(text, _HEADINGS, ("ex date", "amount"), "Ex Date and Amount")
    rows = {}
    for line, cells in records(text, header.delimiter):
        padded = cells + [""] * header.width
        row = {name: padded[index] for name, index in header.columns.items()}
        if header.is_data_row(line, cells) and _DIGIT.search(row["ex date"] + row["amount"]):
            if problem := header.too_wide(line, cells):
                raise ValueError(problem)
            rows[line] = row
    decimal = decimal_mark(((line, row["amount"]) for line, row in rows.items()), header.delimiter)
    dates = [row.get(name, "") for row in rows.values() for name in ("ex date", "declared")]
    day_first = detect_day_first(list(filter(_DIGIT.search, dates)))
    amounts: dict[date, set[float]] = {}
    known_on = {}
    for line, row in rows.items():
        try:
            day = read_time(row["ex date"], day_first=day_first).date()
            amount = number(row["amount"], decimal, "amount")
            if amount is None or amount < 0:
                raise ValueError("the amount is not a sum of money")
            declared = row["declared"] if _DIGIT.search(row.get("declared", "")) else None
            known_on[day] = read_time(declared, day_first=day_first).date() if declared else day
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        amounts.setdefault(day, set()).add(amount)
    return [
        StatedDividend(Dividend(ex_date=day, amount=round(sum(paid), 6)), known_on[day])
        for day, paid in amounts.items()
    ]
