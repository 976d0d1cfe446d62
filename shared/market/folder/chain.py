"""Parse a file of option quotes. Raises ValueError with the cause."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time
from functools import lru_cache

from shared.events.options import Contract, Right
from shared.formats.dates import AmbiguousDate, detect_day_first, read_time
from shared.formats.tables import Header, decimal_mark, number, records
from shared.formats.text import one_line
from shared.market.chains import contract_from_quote, is_adjusted
from shared.market.folder.chain_layout import Side, find_sides
from shared.market.folder.snapshots import TimedContract, identity
from shared.options.contracts import read_occ_symbol
from shared.trading.hours import NEW_YORK, trading_hours

_PRICES = ("strike", "bid", "ask")
_BLANK = dict.fromkeys(("expiry", "type", "strike", "open interest", "symbol"), "")
_STANDARD_SIZE = re.compile(r"|regular|100([.,]0*)?", re.IGNORECASE)

_Cells = dict[str, str]
_read_time = lru_cache(maxsize=256)(read_time)  # Thousands of rows share a few dates.
_read_symbol = lru_cache(maxsize=4096)(read_occ_symbol)


def read_chain(text: str) -> list[TimedContract]:
    """Every quote of a standard contract, oldest first."""
    header, sides = find_sides(text)
    rows = list(_rows(text, header, sides))
    prices = ((line, row[name]) for line, row in rows for name in _PRICES)
    dates = {row[name]: None for _, row in rows for name in ("quoted at", "expiry") if row[name]}
    decimal, day_first = decimal_mark(prices, header.delimiter), detect_day_first(dates)

    found: dict[object, tuple[int, TimedContract]] = {}
    bad = []
    for line, row in rows:
        at = None
        try:
            at = _instant(_read_time(row["quoted at"], day_first=day_first))
            contract = _read_row(row, decimal, day_first)
        except ValueError as error:
            if at is None or isinstance(error, AmbiguousDate):
                raise ValueError(f"line {line}: {error}") from None
            bad.append(TimedContract(at, row["problem"] or f"line {line}: {error}"))
            continue
        entry = line, TimedContract(at, contract, _optional(row, "price", decimal))
        first, earlier = found.setdefault((at, *identity(contract)), entry)
        if earlier.contract != contract:
            bad.append(TimedContract(at, f"lines {first} and {line} quote one contract two ways"))
    if not found and not bad:
        raise ValueError("has no quotes of 100-share contracts")
    return sorted([*bad, *(each for _, each in found.values())], key=lambda each: each.at)


def _rows(text: str, header: Header, sides: Sequence[Side]) -> Iterator[tuple[int, _Cells]]:
    for line, cells in records(text, header.delimiter):
        if not header.is_data_row(line, cells):
            continue
        cells += [""] * (header.width - len(cells))
        for columns, implied in sides:
            row = _BLANK | implied | {name: cells[index] for name, index in columns.items()}
            # A repeated heading, or a line of prose, has no figure in any of these.
            if not re.search("[0-9]", "".join(row[name] for name in _PRICES)):
                continue
            if len(sides) > 1 and not any(row.get(name) for name in ("bid", "ask", "symbol")):
                continue  # This strike is listed on the other side alone.
            if columns.get("time") not in (None, columns.get("quoted at")):
                row["quoted at"] += f" {row['time']}"
            row["problem"] = header.too_wide(line, cells) or ""
            named = _read_symbol(row["symbol"])
            adjusted = named and named.root and is_adjusted(named.root)
            if _STANDARD_SIZE.fullmatch(row.get("size", "")) and not adjusted:
                yield line, row


def _read_row(row: _Cells, decimal: str, day_first: bool | None) -> Contract:
    """A symbol stands in for any of the type, the expiry and the strike that the row lacks."""
    if row["problem"]:
        raise ValueError(row["problem"])
    strike, bid, ask, open_interest = (
        number(row[name], decimal, name) for name in (*_PRICES, "open interest")
    )
    named = _read_symbol(row["symbol"])
    if not named and not (row["type"] and row["expiry"]):
        raise ValueError("it needs an expiry and a type, or a symbol such as SPY260417C00600000")
    strike = named.strike if named and strike is None else strike
    if strike is None or strike < 0.01:
        raise ValueError("the strike is not a price")
    right = named.right if named and not row["type"] else _right(row["type"])
    if named and (right, round(strike, 3)) != (named.right, named.strike):
        raise ValueError(f"the type or the strike is not that of {one_line(row['symbol'], 40)}")
    return contract_from_quote(
        right,
        named.expiry if named else _read_time(row["expiry"], day_first=day_first).date(),
        strike,
        bid=bid,
        ask=ask,
        open_interest=open_interest,
        root=named.root if named else None,
        volume=_optional(row, "volume", decimal),
    )


def _right(cell: str) -> Right:
    if not re.fullmatch("c(alls?)?|p(uts?)?", cell.lower()):
        raise ValueError(f"the type {one_line(cell, 40)!r} is neither call nor put")
    return "call" if cell.lower().startswith("c") else "put"


def _instant(stamp: datetime) -> datetime:
    """A date alone means its close, so that a day's last quotes are not seen that morning."""
    if stamp.time() == time():
        return trading_hours("stock", stamp.date()).closes
    return stamp.replace(tzinfo=stamp.tzinfo or NEW_YORK).astimezone(UTC)


def _optional(row: _Cells, name: str, decimal: str) -> float | None:
    """None if it cannot be read, as when `Underlying` is the ticker. The quote is kept."""
    try:
        value = number(row.get(name, ""), decimal, name)
    except ValueError:
        return None
    return value if value is not None and value >= 0 else None
