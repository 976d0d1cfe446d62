"""Read each broker's way of writing a contract or a ticker."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache

from shared.events.options import Contract
from shared.formats.dates import read_date
from shared.options.contracts import is_cash_settled, occ_symbol, read_occ_symbol, ticker_of
from shared.portfolio.brokers.rows import NotUnderstood

_ROOT = r"(?P<root>[A-Z]{1,6}\d?(?:[./ ][A-Z])?)"
_STRIKE = r"\$?(?P<strike>\d[\d,]{0,6}(?:\.\d{1,4})?|\.\d{1,3})"
_RIGHT = r"(?P<right>C|P|CALL|PUT)"
_SLASHED = r"(?P<expiry>\d\d?/\d\d?/\d{2,4})"
_CONTRACTS = [
    re.compile(pattern)
    for pattern in (
        rf"[-.]?{_ROOT}(?P<expiry>\d{{6}}){_RIGHT}{_STRIKE}",  # -AAPL280121C250
        rf"{_ROOT} {_SLASHED} {_STRIKE} {_RIGHT}",  # AAPL 01/21/2028 250.00 C
        rf"{_ROOT} {_SLASHED}(?: [\d:]+ [A-Z]+)? {_RIGHT} {_STRIKE}",  # AAPL 1/21/2028 Call $250.00
        rf"{_ROOT} (?P<expiry>\d\d? ?[A-Z]{{3}} ?\d\d) {_STRIKE} {_RIGHT}",  # AAPL 21JAN28 250 C
    )
]
_TICKER = re.compile(r"([A-Z]{1,6})(?:[./ -]([A-Z]{1,3}))?")


@lru_cache(maxsize=16384)
def read_symbol(written: str) -> str:
    """An OCC symbol with no padding, or a ticker."""
    text = " ".join(written.upper().split()).lstrip("'=")
    if found := _TICKER.fullmatch(text):
        return (
            ticker_of(text) if text in ("BRKB", "BFB") else ".".join(filter(None, found.groups()))
        )
    if contract := read_occ_symbol(text):
        return occ_symbol(contract, "")
    for pattern in _CONTRACTS:
        if found := pattern.fullmatch(text):
            expiry = found["expiry"]
            try:
                day = read_date("20" + expiry if expiry.isdigit() else expiry, day_first=False)
            except ValueError:
                break
            strike = Decimal(found["strike"].replace(",", ""))
            return option_symbol(found["root"], day, strike, found["right"])
    raise NotUnderstood("the symbol is not a stock's or an option's")


def option_symbol(root: str, expiry: date, strike: Decimal, right: str) -> str:
    """Some brokers write SPX for SPXW too, so an index's root follows from the expiry."""
    root = re.sub("[./ ]", "", root)
    contract = Contract(
        root=None if is_cash_settled(root) else root,
        right="call" if right.startswith("C") else "put",
        expiry=expiry,
        strike=float(strike),
    )
    if not (2000 <= expiry.year < 2100 and contract_of(symbol := occ_symbol(contract, root))):
        raise NotUnderstood("the symbol is not a stock's or an option's")
    return symbol


contract_of = lru_cache(maxsize=16384)(read_occ_symbol)
