"""Whether a row is shares or options, which decides its value by a factor of 100."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from services.context.book.option_cell import RIGHTS, read_contract
from shared.events.contexts import Position
from shared.options.contracts import ticker_of
from shared.portfolio.row_types import (
    FUTURE_TICKER,
    OPTION_WORDS,
    PARENTHESES,
    SHARE_WORDS,
    SHARES_PER_CONTRACT,
    is_option,
    multiplier,
    says_shares,
)

# A strategy of shares and options, whose row may be either.
_BOTH = re.compile(r"\b(COVERED|CCS?|BUY.?WRITE|COLLAR|WHEEL|MARRIED|PROTECTIVE)\b")
_NEITHER = re.compile(r"\b(BONDS?|BILLS?|NOTES?|TREASURY|CD|WARRANTS?|RIGHTS?|MINI)\b")
# Fewer than in a type, since a description may be a company's name.
_DESCRIBED = re.compile(r"\b(CALL|PUT|OPTION|SPREAD|STRADDLE|STRANGLE|CONDOR)S?\b(?! [A-Z]+ [A-Z])")
_ZERO = re.compile(r"\$?0+([.,]0+)?")
# A row of shares may have `open` or `long-term` in that column.
_AN_EXPIRY = re.compile(
    r"\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|week|month|leap|fri|today|tomorrow)",
    re.IGNORECASE,
)
_IN_SHARES = re.compile(r"(sh|shs|shares?)$", re.IGNORECASE)
_IN_CONTRACTS = re.compile(r"(contracts?|cts?)$", re.IGNORECASE)
_WRITTEN_AS_BOTH = "it is written both as shares and as an option"

Cells = Mapping[str, str]


class Instrument(NamedTuple):
    ticker: str  # As written, without the option's terms.
    type: str
    strike: str = ""
    expiration: str = ""
    ambiguity: str | None = None  # Why its multiplier is unknown.


def read_instrument(cells: Cells, quantity: float) -> Instrument:
    """What a row holds, from all its cells. If they disagree, `ambiguity` says how."""
    held = _as_written(cells)
    kind, counted = held.type, cells.get("quantity", "")
    has_terms = bool(held.strike or _AN_EXPIRY.search(held.expiration))
    in_shares = bool(_IN_SHARES.search(counted))
    in_contracts = bool(_IN_CONTRACTS.search(counted))

    if held.ambiguity or "FUT" in kind or FUTURE_TICKER.fullmatch(held.ticker.upper()):
        return held._replace(type=kind or ("OPTION" if held.strike else "FUTURE"))
    if says_shares(kind) or (in_shares and (_BOTH.search(kind) or not OPTION_WORDS.search(kind))):
        is_covered = _BOTH.search(kind) or OPTION_WORDS.search(kind)
        if in_contracts or (has_terms and not (is_covered and abs(quantity) >= 100)):
            return held._replace(type=kind or "SHARES", ambiguity=_WRITTEN_AS_BOTH)
        # Any strike and expiry are those of an option written against the shares, which stay.
        return Instrument(held.ticker, kind if says_shares(kind) else _with_note("SHARES", kind))
    if _NEITHER.search(kind) and (has_terms or OPTION_WORDS.search(kind)):
        return held._replace(ambiguity="it is neither shares nor a standard option")
    # With no strike or expiry, a word such as "put hedge" may be only why the shares are held.
    may_be_shares = _BOTH.search(kind) or (OPTION_WORDS.search(kind) and not has_terms)
    if in_shares or (may_be_shares and quantity >= SHARES_PER_CONTRACT and not in_contracts):
        return held._replace(ambiguity="its quantity may be shares or contracts")
    if is_option(kind, held.strike):
        return held._replace(type=kind or "OPTION")
    if has_terms or in_contracts or "contracts" in cells:
        return held._replace(type=_with_note("OPTION", kind))
    return held._replace(type=kind or "SHARES")


def price_mismatch(position: Position, value: float | None, profit: float | None) -> str | None:
    """Use the value and P/L to detect a per-contract price, or an option not marked as one."""
    size, price = multiplier(position), position.current_price
    if size is None or not price:
        return None
    checks = [("value", abs(value), abs(position.quantity * price))] if value else []
    if profit and position.avg_cost is not None:
        move = abs(position.quantity * (abs(price) - abs(position.avg_cost)))
        checks.append(("P/L", abs(profit), move))
    other = 1 if size == SHARES_PER_CONTRACT else SHARES_PER_CONTRACT
    for name, stated, of_one_share in checks:
        if _is_near(stated, of_one_share * size):
            return None
        if _is_near(stated, of_one_share * other):
            wrong = "prices for a whole contract" if other == 1 else "an option, not shares"
            return f"its {name} fits {wrong}"
    if size == SHARES_PER_CONTRACT and abs(price) > _highest_price(position):
        return "its price is too high for its strike, as if it were for a whole contract"
    return None


def _as_written(cells: Cells) -> Instrument:
    """The type, strike and expiry, from their columns or from a contract in any one cell."""
    ticker, kind = cells.get("ticker", ""), cells.get("type", "").upper()
    strike, expiry = cells.get("strike", ""), cells.get("expiration", "")
    strike, expiry = ("" if _ZERO.fullmatch(cell) else cell for cell in (strike, expiry))
    ambiguity = None
    if in_ticker := read_contract(ticker, has_ticker=True):
        root, _, words = in_ticker.rest.partition(" ")
        ticker, kind = ticker_of(root), kind or words
        if re.fullmatch(r"[A-Z]+\d", root):  # After a split or a merger.
            ticker, ambiguity = root[:-1], "an adjusted contract is not for 100 shares"
    elif parentheses := PARENTHESES.search(ticker.upper()):  # As in "AAPL (calls)".
        kind = kind or (parentheses[0][1:-1] if OPTION_WORDS.search(parentheses[0]) else "")
    if in_type := None if says_shares(kind) else read_contract(kind):
        kind = in_type.rest
    if in_strike := read_contract(strike):
        strike = ""
    elif SHARE_WORDS.fullmatch(strike.upper()):
        kind, strike = kind or "SHARES", ""
    about = cells.get("description", "").upper()
    about = "" if says_shares(kind) else about  # It may name an option written against them.
    described = read_contract(about, has_ticker=about.startswith(f"{ticker} "))

    right = cells.get("right", "").upper()
    if contract := in_ticker or in_strike or in_type or described:
        right, strike, expiry = contract.right, strike or contract.strike, expiry or contract.expiry
    elif not right and not SHARE_WORDS.search(about) and (words_used := _DESCRIBED.search(about)):
        right = about if _BOTH.search(about) else words_used[1]
    right = RIGHTS.get(right, right)
    if says_shares(kind) and right in RIGHTS.values():
        return Instrument(ticker, kind, strike, expiry, _WRITTEN_AS_BOTH)
    return Instrument(ticker, _with_right(kind, right), strike, expiry, ambiguity)


def _with_right(kind: str, right: str) -> str:
    kind = RIGHTS.get(kind, kind)
    if not kind or (right and kind in ("OPT", "OPTION", "OPTIONS")):
        return right
    if not OPTION_WORDS.search(right) or re.search("CALL|PUT", kind):
        return kind
    return _with_note(kind, right) if OPTION_WORDS.search(kind) else f"{kind} {right}"


def _with_note(kind: str, written: str) -> str:
    return f"{kind} ({written})" if written else kind


def _is_near(stated: float, computed: float) -> bool:
    """Loosely, for fees and rounding: the two readings are 100 times apart."""
    return 0.8 * computed <= stated <= 1.25 * computed


def _highest_price(position: Position) -> float:
    """A put is worth no more than its strike, and a call that is held is seldom worth twice it."""
    strikes = re.findall(r"\d+(?:\.\d+)?", (position.strike or "").replace(",", ""))
    highest = max(map(float, strikes), default=float("inf"))
    return highest if "PUT" in position.type else 2 * highest
