"""What a fill's symbol stands for, and symbols as traders type them."""

import re
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import product
from string import digits
from typing import NamedTuple

from shared.core.errors import UserError
from shared.events.alerts import TICKER_PATTERN, Signal
from shared.events.options import SHARES, Contract, Right
from shared.formats.numbers import show_number
from shared.formats.text import one_line
from shared.options.contracts import occ_symbol, read_occ_symbol, settles_at, ticker_of
from shared.trading import futures
from shared.trading.tickers import normalize_ticker

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})[A-Z]*"
_YEAR = r"'?(?P<y>20\d\d|\d\d)"
_STRIKE = r"\$?(?P<strike>\d{1,5}(?:\.\d{1,3})?)"
_RIGHT = r"(?P<right>C|P)(?:ALLS?|UTS?)?"
_ROOT = r"[-.$]?(?P<root>[A-Z][A-Z0-9./-]{0,5}?)"
_DATES = (
    r"(?P<y>20\d\d)-(?P<m>\d\d?)-(?P<d>\d\d?)",
    r"(?P<y>\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    rf"(?P<m>\d\d?)/(?P<d>\d\d?)(?:/{_YEAR})?",
    rf"(?P<d>\d\d?) ?{_MONTH}(?: ?{_YEAR})?",
    rf"{_MONTH} ?(?P<d>\d\d?)(?:,? {_YEAR})?",
)
_LAYOUTS = (
    "{root} {date} {strike} ?{right}",
    "{root} ?{date} ?{right} ?{strike}",
    "{root} {strike} ?{right} {date}",
)
_MAX_LENGTH = 60


class Instrument(NamedTuple):
    ticker: str  # The underlying. For a future, its root.
    contract: Contract | None = None  # For an option.
    settles_at: datetime | None = None
    is_future: bool = False


@lru_cache(maxsize=65_536)
def instrument_of(symbol: str) -> Instrument:
    if contract := read_occ_symbol(symbol):
        ticker = ticker_of((contract.root or "").rstrip(digits))  # AAPL1 is an adjusted option.
        return Instrument(ticker, contract, settles_at(contract, ticker))
    if symbol.startswith("/"):
        name = symbol[1:]
        return Instrument(
            name if name in futures.FUTURES else futures.root_of(name), is_future=True
        )
    return Instrument(symbol)


def symbol_of(signal: Signal) -> str:
    """The journal's symbol for what a signal is about."""
    if signal.asset != "future":
        return signal.ticker
    return _future_symbol(signal.ticker)


def multiplier_of(symbol: str) -> Decimal | None:
    """The dollars in a move of 1.00, for a quantity of one. None for an unknown future."""
    instrument = instrument_of(symbol)
    if not instrument.is_future:
        return Decimal(SHARES if instrument.contract else 1)
    future = futures.FUTURES.get(instrument.ticker)
    return Decimal(str(future.point_usd)) if future else None


def show_symbol(symbol: str) -> str:
    """`AAPL 21 Jan 2028 250 call`, which `read_symbol` reads back."""
    if not (contract := instrument_of(symbol).contract):
        return symbol
    expiry = f"{contract.expiry.day} {contract.expiry:%b %Y}"
    return f"{contract.root} {expiry} {show_number(contract.strike)} {contract.right}"


def read_symbol(typed: str, today: date) -> str:
    """Read `aapl`, `/ESH27`, `AAPL 1/21/28 250C`, `.AAPL280121C250` or an OCC symbol."""
    text = " ".join(typed.upper().split())
    if len(text) <= _MAX_LENGTH:
        if contract := read_occ_symbol(text):
            return occ_symbol(contract, contract.root or "")
        if symbol := _read_option(text, today):
            return symbol
        if re.fullmatch(r"/[A-Z0-9]{1,9}|[A-Z0-9]{1,4}[12]!", text) or _is_plainly_future(text):
            return _future_symbol(text.removeprefix("/"))
        ticker = normalize_ticker(text)
        if re.match(TICKER_PATTERN, ticker) and not re.search(r"\d{5}|\d[CP]$", ticker):
            return ticker
    raise UserError(
        f"'{one_line(typed, _MAX_LENGTH)}' is not a symbol. Write a stock as AAPL, an option as "
        "'AAPL 1/21/28 250C' or AAPL280121C00250000, and a future as /ESH27"
    )


def _is_plainly_future(text: str) -> bool:
    is_dated = (
        re.fullmatch(futures.DATED_CONTRACT, text) and futures.root_of(text) in futures.FUTURES
    )
    return bool(is_dated) or futures.is_unambiguous_root(text)


def _future_symbol(name: str) -> str:
    """`/ES` for `ES1!`, and `/ESH27` for `ESH2027`."""
    return "/" + re.sub(r"\d!$|(?<=[A-Z])20(?=\d\d$)", "", name)


def _read_option(text: str, today: date) -> str | None:
    if not any(map(str.isdigit, text)):  # The patterns are slow to compile.
        return None
    for layout, written in product(_LAYOUTS, _DATES):
        pattern = layout.format(root=_ROOT, date=written, strike=_STRIKE, right=_RIGHT)
        found = re.fullmatch(pattern, text)
        if found and (expiry := _expiry(found, today)) and (strike := float(found["strike"])):
            right: Right = "call" if found["right"] == "C" else "put"
            contract = Contract(right=right, expiry=expiry, strike=strike)
            return occ_symbol(contract, re.sub("[./-]", "", found["root"]))
    return None


def _expiry(found: re.Match[str], today: date) -> date | None:
    """With no year, the next such date, or one in the past week."""
    month = _MONTHS.index(found["m"]) + 1 if found["m"].isalpha() else int(found["m"])
    years = [2000 + int(found["y"]) % 100] if found["y"] else range(today.year - 1, today.year + 2)
    for year in years:
        try:
            expiry = date(year, month, int(found["d"]))
        except ValueError:
            continue
        if found["y"] or (today - expiry).days <= 7:
            return expiry
    return None
