"""What the type of a row in the positions file says: shares, an option or a future."""

import re
from functools import lru_cache

from shared.events.contexts import Position
from shared.trading.futures import DATED_CONTRACT

SHARES_PER_CONTRACT = 100

OPTION_WORDS = re.compile(
    r"\b(CALL|PUT|OPT|OPTION|SPREAD|STRADDLE|STRANGLE|CONDOR|BUTTERFLY|FLY|CALENDAR|DIAGONAL"
    r"|VERTICAL|LEAP|CSP|CC|(?<!CLASS )C|(?<!&)P|IC|PCS|CCS|PDS|CDS|BWB|PMCC|LIZARD|\d*DTE)S?\b"
)
# "Stock option" and "ETF put" are options.
SHARE_WORDS = re.compile(
    r"\b(SHARES?|SHS?|STOCKS?|STK|EQUITY|EQUITIES|ETFS?|COMMON|FUNDS?|ADR|REIT)\b"
    r"(?!( (AND|&) INDEX)? (CALL|PUT|OPT))"
)
PARENTHESES = re.compile(r"\([^()]*\)")
FUTURE_TICKER = re.compile(rf".+!|{DATED_CONTRACT}")


def is_option(kind: str, strike: str | None) -> bool:
    return not says_shares(kind) and bool(strike or OPTION_WORDS.search(kind))


def multiplier(position: Position) -> int | None:
    """None for a future: each has its own, which the table does not give."""
    if "FUT" in position.type or FUTURE_TICKER.fullmatch(position.ticker):
        return None
    return SHARES_PER_CONTRACT if is_option(position.type, position.strike) else 1


@lru_cache(maxsize=256)  # Called several times for each row.
def says_shares(kind: str) -> bool:
    """`SHARES (CC)` does, and `CALL (STOCK REPLACEMENT)` does not."""
    main = PARENTHESES.sub("", kind)
    shares, option = SHARE_WORDS.search(main), OPTION_WORDS.search(main)
    return bool(shares and not (option and option.start() < shares.start()))


def value_usd(position: Position) -> float | None:
    """Its market value, positive for a short too. None if its price or its unit is unknown."""
    if position.current_price is None or (size := multiplier(position)) is None:
        return None
    return abs(position.quantity * position.current_price) * size
