"""An order as lines of text, such as `sell SPY 20 Mar 2026 600 put`, with a count and a price."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from math import gcd

from shared.core.errors import UserError
from shared.formats.text import one_line
from shared.portfolio.entries import LegEntry
from shared.portfolio.symbols import instrument_of, read_symbol, show_symbol
from shared.portfolio.typed_values import MAX_PRICE, MAX_QUANTITY, Typed, read_amount, read_quantity

_LEG = re.compile(r"(buy|sell) (?:([\d,.]+) )?(.+)", re.IGNORECASE)
_SIDED_PRICE = re.compile(r"(.*?) ?(debit|credit)?")


def show_legs(quantities: Mapping[str, Decimal]) -> tuple[str, Decimal]:
    """The lines of the smallest such order, and how many of it these quantities make."""
    sizes = [abs(quantity) for quantity in quantities.values()]
    count = Decimal(1 if any(size % 1 for size in sizes) else gcd(*map(int, sizes)))
    count = sizes[0] if len(sizes) == 1 else count
    lines = []
    for symbol, quantity in quantities.items():
        ratio = "" if abs(quantity) == count else f"{(abs(quantity) / count).normalize():f} "
        side = "buy" if quantity > 0 else "sell"
        lines.append(f"{side} {ratio}{show_symbol(symbol)}")
    return "\n".join(lines), count


def read_legs(text: str, count: Typed) -> list[LegEntry]:
    """The reverse of `show_legs`."""
    if not (times := read_amount(count, "the count", MAX_QUANTITY)):
        raise UserError("the count cannot be 0")
    legs = []
    for line in filter(str.strip, text.splitlines()):
        if not (found := _LEG.fullmatch(" ".join(line.split()))):
            raise UserError(f"'{one_line(line, 40)}' must start with buy or sell, then a symbol")
        side, ratio, symbol = found.groups()
        size = read_quantity(ratio or 1) * times
        quantity = size if side.lower() == "buy" else -size
        legs.append(LegEntry(symbol, quantity))
    return legs


def with_price(
    legs: Sequence[LegEntry], typed: Typed | None, today: date
) -> tuple[list[LegEntry], Decimal | None]:
    """The legs and their net price, which is negative for a credit, or None if they have their own.

    Brokers disagree on the sign of a credit, so a bare number is taken only where the legs decide.
    """
    if not (text := " ".join(str("" if typed is None else typed).lower().split())):
        return list(legs), None
    found = _SIDED_PRICE.fullmatch(text)
    assert found, "every line matches"
    price = read_amount(found[1], "the price", MAX_PRICE, signed=not found[2])
    implied = _implied_side(legs, today)
    side = found[2] or ("credit" if price < 0 else implied)
    if side is None:
        raise UserError(f"say whether the price is a debit or a credit, as in '{price} credit'")
    if implied and side != implied:
        raise UserError(f"that order trades for a {implied}, not a {side}: check buy and sell")
    if len(legs) == 1 and legs[0].price is None:
        return [legs[0]._replace(price=abs(price))], None
    return list(legs), abs(price) if side == "debit" else -abs(price)


def _implied_side(legs: Sequence[LegEntry], today: date) -> str | None:
    """Known if every leg is on one side, and for a vertical spread."""
    sizes = [read_quantity(leg.quantity) for leg in legs]
    if len({size > 0 for size in sizes}) < 2:
        return "credit" if sizes and sizes[0] < 0 else "debit"
    if len(legs) != 2 or sizes[0] != -sizes[1]:
        return None
    ordered = legs if sizes[0] > 0 else reversed(legs)
    long, short = (instrument_of(read_symbol(leg.symbol, today)).contract for leg in ordered)
    if not (long and short and (long.right, long.expiry) == (short.right, short.expiry)):
        return None
    return "debit" if (long.strike < short.strike) == (long.right == "call") else "credit"
