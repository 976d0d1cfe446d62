"""Normalizes and validates a ticker that a user typed."""

import re

from shared.core.errors import UserError
from shared.events.alerts import TICKER_PATTERN
from shared.formats.text import one_line

# Only a class of shares: ABC.L is in London, and ABC-PL is a preferred stock.
_SHARE_CLASS = re.compile(r"\A([A-Z]+)[-_/ ]([ABC])\Z")


def normalize_ticker(typed: str) -> str:
    """Turn `$brk-b` into `BRK.B`. Does not validate."""
    return _SHARE_CLASS.sub(r"\1.\2", typed.strip().upper().removeprefix("$"))


def has_exchange_suffix(ticker: str) -> bool:
    """As in `VOD.L` or `SHOP.TO`. US share classes, units and warrants have a dot too."""
    _, dot, suffix = ticker.rpartition(".")
    return bool(dot) and suffix not in ("A", "B", "C", "U", "WS")


def read_ticker(typed: str) -> str:
    if not re.match(TICKER_PATTERN, ticker := normalize_ticker(typed)):
        raise UserError(f"'{one_line(typed, 30)}' is not a ticker, such as NVDA or BRK.B")
    return ticker
