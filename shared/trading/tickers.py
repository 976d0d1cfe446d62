"""Normalizes and validates a ticker that a user typed."""

import re

from shared.core.errors import UserError
from shared.events.alerts import TICKER_PATTERN, Asset
from shared.formats.text import one_line
from shared.trading.futures import DATED_CONTRACT

CURRENCY = (
    "(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNH|CNY|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL"
    "|INR|KRW|ILS|THB|XAU|XAG|XPT|XPD)"
)
COIN_QUOTE = "(?:USDT|USDC|BUSD|FDUSD|USD|EUR|GBP|BTC|ETH)"
_INDEX = re.compile(
    "SPX|NDX|DJI|DJIA|RUT|OEX|XSP|GSPC|IXIC|VIX|VIX9D|VIX3M|VVIX|VXN|DXY|TNX|US[0-9]{2}Y|USDX|NI225"
)
_PATTERNS: dict[Asset, re.Pattern[str]] = {
    "index": _INDEX,
    "future": re.compile(rf".+[0-9]!|{DATED_CONTRACT}"),
    "forex": re.compile(rf"{CURRENCY}{CURRENCY}"),
    "crypto": re.compile(rf"[A-Z0-9]{{3,}}{COIN_QUOTE}|.+USD[TC]?\.P|.+-PERP|.+USD[TC]"),
}
# Only a class of shares: ABC.L is in London, and ABC-PL is a preferred stock.
_SHARE_CLASS = re.compile(r"\A([A-Z]+)[-_/ ]([ABC])\Z")


def normalize_ticker(typed: str) -> str:
    """Turn `$brk-b` into `BRK.B`. Does not validate."""
    return _SHARE_CLASS.sub(r"\1.\2", typed.strip().upper().removeprefix("$"))


def asset_by_shape(ticker: str) -> Asset | None:
    """The asset class that the spelling alone shows. A stock's shows none."""
    return next((asset for asset, shape in _PATTERNS.items() if shape.fullmatch(ticker)), None)


def has_exchange_suffix(ticker: str) -> bool:
    """As in `VOD.L` or `SHOP.TO`. US share classes, units and warrants have a dot too."""
    _, dot, suffix = ticker.rpartition(".")
    return bool(dot) and suffix not in ("A", "B", "C", "U", "WS")


def read_ticker(typed: str) -> str:
    if not re.match(TICKER_PATTERN, ticker := normalize_ticker(typed)):
        raise UserError(f"'{one_line(typed, 30)}' is not a ticker, such as NVDA or BRK.B")
    return ticker
