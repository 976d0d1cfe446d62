"""Reads the orders that thinkorswim describes in words, such as `BOT +2 VERTICAL MSFT ...`."""

import re
from dataclasses import replace
from decimal import Decimal

from shared.options.contracts import WEEKLY_ROOT
from shared.portfolio.brokers.rows import (
    ZERO,
    Execution,
    Row,
)
from shared.portfolio.brokers.symbols import read_symbol

# Each leg's size in one spread that is bought, in the order of the description.
_SPREADS = {
    "": (1,), "VERTICAL": (1, -1), "CALENDAR": (1, -1), "DIAGONAL": (1, -1), "STRADDLE": (1, 1),
    "STRANGLE": (1, 1), "BUTTERFLY": (1, -2, 1), "CONDOR": (1, -1, -1, 1),
    "IRON CONDOR": (1, -1, 1, -1),
}  # fmt: skip
_EXPIRY = r"\d\d? [A-Z]{3} \d\d"
_OPTIONS = (
    rf"(?:(?P<spread>{'|'.join(filter(None, _SPREADS))}) )?(?P<root>\S+) (?P<multiplier>\d+) "
    rf"(?P<expiries>{_EXPIRY}(?:/{_EXPIRY})*) (?P<strikes>[\d./]+) (?P<rights>(?:/?CALL|/?PUT)+)"
)
_COUNT = r"(?P<count>[+-]?[\d,]*\.?\d+)"
TRADE = re.compile(
    rf"\b(?P<side>BOT|SOLD) {_COUNT} (?:{_OPTIONS}|(?P<stock>\S+)) "
    r"(?:@(?P<price>-?[\d,]*\.?\d+)|UPON)"
)
REMOVAL = re.compile(rf"{_COUNT} (?:(?P<symbol>\.[A-Z]\S+)|{_OPTIONS})")


def described_legs(row: Row, found: re.Match[str], base: Execution) -> list[Execution]:
    """The legs in a description. A spread's whole price goes on one leg."""
    parts = found.groupdict()
    count = abs(Decimal(parts["count"].replace(",", "").removesuffix(".0")))
    count *= -1 if parts.get("side") == "SOLD" else 1
    price = Decimal(parts["price"].replace(",", "")) if parts.get("price") else None
    if not parts["root"]:
        symbol = read_symbol(parts.get("stock") or parts["symbol"])
        return [replace(base, symbol=symbol, quantity=count, price=price)]
    sizes = _SPREADS[parts["spread"] or ""]
    lists = [parts[name].split("/") for name in ("expiries", "strikes", "rights")]
    if any(len(sizes) % len(each) for each in lists):
        return []
    paying = int(price is not None and price < 0 and len(sizes) > 1)
    legs = []
    for index, size in enumerate(sizes):
        expiry, strike, right = (each[index * len(each) // len(sizes)] for each in lists)
        symbol = read_symbol(f"{parts['root']} {expiry} {strike} {right}")
        legs.append(
            replace(
                base,
                symbol=with_weekly_root(symbol, row.words("action")),
                quantity=count * size,
                price=price and (price / size if index == paying else ZERO),
                multiplier=Decimal(parts["multiplier"]),
                lacks="price" if len(sizes) > 1 else None,
            )
        )
    return legs


def with_weekly_root(symbol: str, description: str) -> str:
    """On a monthly expiry, only the description tells SPXW from SPX."""
    root = symbol[:-15]
    return WEEKLY_ROOT.get(root, root) + symbol[-15:] if "(WEEKLYS)" in description else symbol
