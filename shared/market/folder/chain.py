"""Parse a file of option quotes. Raises ValueError with the cause."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from shared.events.options import Contract, Right
from shared.formats.dates import AmbiguousDate, detect_day_first, read_time
from shared.formats.tables import Header, decimal_mark, number, records
from shared.formats.text import one_line
from shared.market.chains import MAX_IV, contract_from_quote, is_adjusted, read_symbol
from shared.market.folder.chain_layout import Side, find_sides
from shared.market.source import OptionQuotes
from shared.trading.hours import NEW_YORK, trading_hours

ONE_SNAPSHOT = timedelta(minutes=5)  # A download script timestamps each expiry separately.

_PRICES = ("strike", "bid", "ask")
_STANDARD_SIZE = re.compile(r"|regular|100([.,]0*)?", re.IGNORECASE)

_Cells = dict[str, str]
_read_time = lru_cache(maxsize=256)(read_time)  # Thousands of rows share a few dates.


class TimedContract(NamedTuple):
    at: datetime
    contract: Contract | str  # Or why its row cannot be read.


def read_chain(text: str) -> list[TimedContract]:
    """Every quote of a standard contract, oldest first."""
    header, sides = find_sides(text)
    rows = list(_rows(text, header, sides))
    prices = ((line, row[name]) for line, row in rows for name in _PRICES)
    dates = {row[name]: None for _, row in rows for name in ("quoted at", "expiry")}
    decimal, day_first = decimal_mark(prices, header.delimiter), detect_day_first(dates)
    iv_unit = _iv_unit([row.get("iv", "") for _, row in rows], decimal)

    found: dict[object, tuple[int, str, TimedContract]] = {}
    bad = []
    # Where SPX and SPXW share an expiry, the shorter root comes first and is kept.
    for line, row in sorted(rows, key=lambda each: len(each[1]["root"])):
        at = None
        try:
            at = _instant(_read_time(row["quoted at"], day_first=day_first))
            contract = _read_row(row, decimal, day_first, iv_unit)
        except ValueError as error:
            if at is None or isinstance(error, AmbiguousDate):
                raise ValueError(f"line {line}: {error}") from None
            bad.append(TimedContract(at, row["problem"] or f"line {line}: {error}"))
            continue
        entry = (line, row["root"], TimedContract(at, contract))
        first, root, earlier = found.setdefault((at, *_identity(contract)), entry)
        if root == row["root"] and earlier.contract != contract:
            bad.append(TimedContract(at, f"lines {first} and {line} quote one contract two ways"))
    if not found and not bad:
        raise ValueError("has no quotes of 100-share contracts")
    return sorted([*bad, *(each for *_, each in found.values())], key=lambda each: each.at)


def latest_snapshot(quotes: Sequence[TimedContract], as_of: datetime) -> OptionQuotes:
    """The latest quotes as of that time, with the timestamp of the oldest of them.

    A bad row invalidates only its own snapshot.
    """
    if not (known := [each for each in quotes if each.at <= as_of]):
        raise ValueError("has no quotes from before then")
    last = {}
    for at, contract in known:
        if known[-1].at - at <= ONE_SNAPSHOT:
            if isinstance(contract, str):
                raise ValueError(contract)
            last[_identity(contract)] = (at, contract)
    times, contracts = zip(*last.values(), strict=True)
    return OptionQuotes(contracts, min(times))


def _identity(contract: Contract) -> tuple[object, ...]:
    return contract.expiry, contract.right, contract.strike


def _rows(text: str, header: Header, sides: Sequence[Side]) -> Iterator[tuple[int, _Cells]]:
    for line, cells in records(text, header.delimiter):
        if not header.is_data_row(line, cells):
            continue
        cells += [""] * (header.width - len(cells))
        for columns, implied in sides:
            row = implied | {name: cells[index] for name, index in columns.items()}
            # A repeated heading, or a line of prose, has no figure in any of these.
            if not re.search("[0-9]", "".join(row[name] for name in _PRICES)):
                continue
            if len(sides) > 1 and not any(row.get(name) for name in ("bid", "ask", "symbol")):
                continue  # This strike is listed on the other side alone.
            if columns.get("time") not in (None, columns.get("quoted at")):
                row["quoted at"] += f" {row['time']}"
            symbol = read_symbol(row.get("symbol", ""))
            row["root"] = symbol[0] if symbol else ""
            row["problem"] = header.too_wide(line, cells) or ""
            adjusted = symbol and is_adjusted(row["root"])
            if _STANDARD_SIZE.fullmatch(row.get("size", "")) and not adjusted:
                yield line, row


def _read_row(row: _Cells, decimal: str, day_first: bool | None, iv_unit: float) -> Contract:
    if row["problem"]:
        raise ValueError(row["problem"])
    strike, bid, ask, open_interest = (
        number(row[name], decimal, name) for name in (*_PRICES, "open interest")
    )
    if strike is None or strike < 0.01:
        raise ValueError("the strike is not a price")
    iv = _iv(row.get("iv", ""), decimal)
    return contract_from_quote(
        _right(row["type"]),
        _read_time(row["expiry"], day_first=day_first).date(),
        strike,
        bid=bid,
        ask=ask,
        open_interest=open_interest,
        iv=iv and iv * (0.01 if "%" in row["iv"] else iv_unit),
    )


def _right(cell: str) -> Right:
    if symbol := read_symbol(cell):
        return symbol[1]
    if not re.fullmatch("c(alls?)?|p(uts?)?", cell.lower()):
        raise ValueError(f"the type {one_line(cell, 40)!r} is neither call nor put")
    return "call" if cell.lower().startswith("c") else "put"


def _instant(stamp: datetime) -> datetime:
    """A date alone means its close, so that a day's last quotes are not seen that morning."""
    if stamp.time() == time():
        return trading_hours("stock", stamp.date()).closes
    return stamp.replace(tzinfo=stamp.tzinfo or NEW_YORK).astimezone(UTC)


def _iv(cell: str, decimal: str) -> float | None:
    """None if it cannot be read. No price depends on it, so the quote is kept."""
    try:
        return number(cell.removesuffix("%"), decimal, "IV")
    except ValueError:
        return None


def _iv_unit(cells: Sequence[str], decimal: str) -> float:
    """Whether the file's bare volatilities are fractions (0.25) or percentages (25)."""
    bare = [iv for cell in cells if "%" not in cell and (iv := _iv(cell, decimal))]
    return 0.01 if bare and median(bare) >= MAX_IV else 1
