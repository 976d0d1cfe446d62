"""A contract's OCC symbol, exercise style and settlement time."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

from shared.events.options import Contract
from shared.trading.hours import session, trading_hours

_OCC_SYMBOL = re.compile(r"([A-Z][A-Z0-9.-]{0,5}) *([0-9]{2})([0-9]{2})([0-9]{2})([CP])([0-9]{8})")

# Options that settle in cash, at the open or at the close: their roots, and each one's index.
_AM_SETTLED = {
    "SPX": "SPX", "NDX": "NDX", "RUT": "RUT", "DJX": "DJX", "VIX": "VIX", "VIXW": "VIX",
}  # fmt: skip
_PM_SETTLED = {
    "SPXW": "SPX", "NDXP": "NDX", "RUTW": "RUT", "DJXW": "DJX", "XSP": "XSP", "XND": "XND",
    "MRUT": "MRUT", "OEX": "OEX", "XEO": "OEX",
}  # fmt: skip
_INDEX_OF = _AM_SETTLED | _PM_SETTLED
WEEKLY_ROOT = {"SPX": "SPXW", "NDX": "NDXP", "RUT": "RUTW", "DJX": "DJXW", "VIX": "VIXW"}


def occ_symbol(contract: Contract, ticker: str) -> str:
    """As in `AAPL280121C00250000`, with no padding."""
    right, strike = contract.right[0].upper(), round(contract.strike * 1000)
    return f"{root_of(contract, ticker)}{contract.expiry:%y%m%d}{right}{strike:08d}"


def read_occ_symbol(symbol: str) -> Contract | None:
    """The contract, with its root and no quote. None if it is not a symbol, padded or not."""
    if not (found := _OCC_SYMBOL.fullmatch(symbol.strip().upper())):
        return None
    root, year, month, day, right, thousandths = found.groups()
    try:
        expiry = date(2000 + int(year), int(month), int(day))
    except ValueError:
        return None
    if not (strike := int(thousandths) / 1000):
        return None
    return Contract(
        root=root, right="call" if right == "C" else "put", expiry=expiry, strike=strike
    )


def root_of(contract: Contract, ticker: str) -> str:
    """The contract's own root. If its source gave none, the usual one for that expiry."""
    if contract.root:
        return contract.root
    if ticker in WEEKLY_ROOT and not _is_standard_expiry(ticker, contract.expiry):
        return WEEKLY_ROOT[ticker]
    return ticker.replace(".", "")


def ticker_of(root: str) -> str:
    """The underlying of a root: SPX for SPXW, and BRK.B for BRKB."""
    return _INDEX_OF.get(root) or {"BRKB": "BRK.B", "BFB": "BF.B", "BFA": "BF.A"}.get(root, root)


def is_cash_settled(ticker: str) -> bool:
    """Whether it is an index, whose options deliver no shares."""
    return ticker in _INDEX_OF


def is_on_future(ticker: str) -> bool:
    """Whether its options follow a future, which moves less than the index itself."""
    return ticker_of(ticker) == "VIX"


def is_american(contract: Contract, ticker: str) -> bool:
    """Whether it can be exercised early. Of the index options, only OEX can."""
    root = root_of(contract, ticker)
    return root == "OEX" or root not in _INDEX_OF


def settles_at(contract: Contract, ticker: str) -> datetime:
    """When its value is fixed: the close of its expiry day, or the open if it is AM-settled."""
    opens, closes = trading_hours("stock", _last_session(contract.expiry))
    return opens if root_of(contract, ticker) in _AM_SETTLED else closes


def last_trades_at(contract: Contract, ticker: str) -> datetime:
    """The last close at which it can be sold. For an AM-settled option, that is the day before."""
    day = _last_session(contract.expiry)
    if root_of(contract, ticker) in _AM_SETTLED:
        day = _last_session(day - timedelta(1))
    return trading_hours("stock", day).closes


def is_monthly(expiry: date) -> bool:
    """The third Friday, or the day before it when that is a holiday."""
    return _last_session(expiry) == _last_session(_third_friday(expiry))


def _is_standard_expiry(ticker: str, expiry: date) -> bool:
    if ticker != "VIX":
        return is_monthly(expiry)
    next_month = expiry.replace(day=28) + timedelta(4)
    return expiry == _last_session(_last_session(_third_friday(next_month)) - timedelta(30))


def _third_friday(day: date) -> date:
    fifteenth = day.replace(day=15)
    return fifteenth + timedelta((4 - fifteenth.weekday()) % 7)


@lru_cache(maxsize=1024)
def _last_session(day: date) -> date:
    """An expiry on a holiday or a Saturday moves to the trading day before it."""
    while not session(day):
        day -= timedelta(1)
    return day
