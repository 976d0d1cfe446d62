"""How the positions, and their profit, have changed since they were last read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

import msgspec
from msgspec.structs import replace

from services.briefing.text import Section, section
from shared.events.book import MergedBook
from shared.events.contexts import Book, Position
from shared.formats.numbers import read_number, show_number, show_price, show_usd
from shared.formats.text import counted, one_line
from shared.portfolio.file_holdings import file_holdings
from shared.portfolio.holdings import show_terms

MAX_HOLDINGS = 1000  # So that they fit in an event.
_IN_JOURNAL = "in the journal"


class Total(msgspec.Struct, frozen=True):
    """All the rows of one instrument."""

    quantity: float
    profit_usd: float | None  # As the file states it, never computed from prices.
    mark: str  # The P/L as written, or else the price.


Totals = dict[str, Total]


def _name_of(position: Position) -> str:
    expiry = position.expires_on or position.expiration
    cells = (position.ticker, position.type, position.strike, expiry)
    return one_line(" ".join(str(cell) for cell in cells if cell))


def compare(before: Totals | None, merged: MergedBook) -> tuple[Section, Totals | None]:
    """The Book section, and the holdings for the next briefing to compare with."""
    fact, rows = merged.file, _rows_that_count(merged)
    in_journal = _other_holdings(merged, rows)
    notes = [f"Taken, and not yet filled: {each.ticker} {each.direction}" for each in merged.takes]
    notes += (f"Warning: {each}" for each in merged.disagreements)
    if fact.value is None:
        notes += (f"Held: {_describe(name, each)}" for name, each in in_journal.items())
        return section("Book", "unknown", [f"It cannot be read: {fact.note}", *notes]), before
    book = fact.value
    now = _holdings(rows) | in_journal
    expired = {_name_of(each) for each in book.positions if each.expired}
    notes += (f"Warning: {each}" for each in (fact.note, *book.warnings) if each)
    held = counted(len(now), "position") + (" (stale)" if fact.status == "stale" else "")
    if len(now) > MAX_HOLDINGS:
        return section("Book", f"{held}, too many to compare", notes), before
    if before is None:
        lines = [f"Held: {_describe(name, each)}" for name, each in now.items()]
        return section("Book", f"{held}, nothing earlier to compare", [*lines, *notes]), now

    absent = {
        name: each for name, each in before.items() if name not in now and name not in expired
    }
    kept = [(name, before[name], each) for name, each in now.items() if name in before]
    # A skipped row could be any absent holding, so keep those until every row parses.
    changes = {
        "opened": [_describe(name, each) for name, each in now.items() if name not in before],
        "missing" if book.has_skipped_rows else "closed": [
            name if each.mark == _IN_JOURNAL else f"{name}, last seen at {each.mark}"
            for name, each in absent.items()
        ],
        "expired": [name for name in before if name in expired],
        "resized": [
            f"{name}, from {show_number(was.quantity)} to {show_number(each.quantity)}, {each.mark}"
            for name, was, each in kept
            if was.quantity != each.quantity
        ],
    }
    lines = [f"{how.capitalize()}: {line}" for how, found in changes.items() for line in found]
    parts = [held, *(f"{len(found)} {how}" for how, found in changes.items() if found)]
    moves = []
    for name, was, each in kept:
        if was.quantity != each.quantity:  # A P/L change from resizing is not a profit or a loss.
            continue
        line = f"Held: {_describe(name, each)}" + (
            f", was {was.mark}" if was.mark != each.mark else ""
        )
        if was.profit_usd is not None and each.profit_usd is not None:
            moves.append(move := each.profit_usd - was.profit_usd)
            line += f" ({show_usd(move)})" if move else ""
        lines.append(line)
    if moves:
        parts.append(f"P/L change {show_usd(sum(moves))} on {len(moves)}")
    elif now:
        parts.append("P/L change unknown")
    return section("Book", ", ".join(parts), [*lines, *notes]), (
        absent | now if book.has_skipped_rows else now
    )


def _rows_that_count(merged: MergedBook) -> list[Position]:
    """The file's open rows, at the book's quantities.

    A row that cannot show what the book holds is left out, and the book's own legs are listed.
    """
    held = defaultdict[str, Decimal](Decimal)
    for each in merged.holdings:
        if each.source != "take":
            held[each.symbol] += each.quantity
    rows = (merged.file.value or Book()).positions
    scales = {
        each.symbol: held[each.symbol] / each.quantity
        for each in file_holdings(rows)
        if each.quantity
    }
    names = defaultdict(set)
    for row in rows:
        for leg in file_holdings([row]):
            names[leg.symbol].add(_name_of(row))
    counted_rows = []
    for row in rows:
        symbols = [leg.symbol for leg in file_holdings([row])]
        found = {scales.get(symbol, Decimal(0)) for symbol in symbols}
        if found == {1}:
            counted_rows.append(row)
        elif len(found) == 1 and all(found) and all(len(names[each]) == 1 for each in symbols):
            # The file's P/L is for the file's quantity.
            counted_rows.append(replace(row, quantity=row.quantity * float(*found), pnl=None))
    return counted_rows


def _other_holdings(merged: MergedBook, rows: Sequence[Position]) -> Totals:
    """Those that none of the rows shows."""
    shown, quantities = (
        {each.symbol for each in file_holdings(rows)},
        defaultdict[str, float](float),
    )
    for each in merged.holdings:
        if each.source != "take" and each.symbol not in shown:
            quantities[f"{each.ticker} {show_terms(each)}"] += float(each.quantity)
    return {name: Total(count, None, _IN_JOURNAL) for name, count in quantities.items()}


def _holdings(positions: Iterable[Position]) -> Totals:
    lots = defaultdict(list)
    for position in positions:
        lots[_name_of(position)].append(position)
    return {name: _holding(rows) for name, rows in lots.items()}


def _holding(rows: Sequence[Position]) -> Total:
    stated = [usd for row in rows if (usd := _dollars_in(row.pnl or "")) is not None]
    profit, first = sum(stated) if len(stated) == len(rows) else None, rows[0]
    if profit is not None:
        mark = f"P/L {show_usd(profit)}"
    elif first.pnl:
        mark = "P/L " + one_line(" and ".join(row.pnl or "unknown" for row in rows))
    elif first.current_price is not None:
        mark = f"price {show_price(first.current_price)}"
    else:
        mark = "no price"
    return Total(round(sum(row.quantity for row in rows), 10), profit, mark)


def _dollars_in(pnl: str) -> float | None:
    """A figure with no dollar sign may be a percentage."""
    figure = re.sub(r"\s*\([^()]*%\)$", "", pnl)
    try:
        return read_number(figure, decimal=".") if "$" in figure else None
    except ValueError:
        return None


def _describe(name: str, holding: Total) -> str:
    return f"{name}, quantity {show_number(holding.quantity)}, {holding.mark}"
