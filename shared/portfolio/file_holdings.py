"""Turn the rows of the positions file into holdings, with a leg for each strike."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

from msgspec.structs import replace

from shared.events.base import Direction
from shared.events.book import Holding
from shared.events.contexts import Position
from shared.events.options import SHARES, Contract, Right
from shared.formats.numbers import exact
from shared.options.contracts import occ_symbol
from shared.portfolio.holdings import asset_of
from shared.portfolio.row_types import is_option, multiplier

_STRIKES = re.compile(r"\d+(\.\d+)?[CP]?( ?[/-] ?\d+(\.\d+)?[CP]?)*")
_CALL = re.compile(r"\b(CALLS?|C|CCS?|CDS|LEAPS?)\b")
_PUT = re.compile(r"\b(PUTS?|P|CSPS?|PCS|PDS)\b")
_SOLD = re.compile(r"\b(CREDIT|CSPS?|CCS?|PCS|COVERED|SECURED|NAKED|BULL PUT|BEAR CALL)\b")
_CONDOR = re.compile(r"\b(IRON CONDOR|IC)\b")
_BOUGHT = re.compile(r"\b(LONG|DEBIT|REVERSE)\b")
_BOTH_RIGHTS = re.compile(r"\b(STRADDLE|STRANGLE)")
_MANY_LEGS = re.compile(r"SPREAD|VERTICAL|\b(CCS|PCS|CDS|PDS)\b")
# One row does not give the legs of these.
_OTHER = re.compile(r"CALENDAR|DIAGONAL|FLY|RATIO|BACK|CONDOR|COLLAR|LIZARD|\b(IC|BWB|PMCC)\b")

Leg = tuple[Right, Decimal, int]  # With its sign, for one bought structure.


def file_holdings(positions: Iterable[Position]) -> list[Holding]:
    """Expired rows are left out, and the lots of one instrument are added together."""
    lots: dict[str, list[Holding]] = {}
    for position in positions:
        for leg in () if position.expired else _read_row(position):
            lots.setdefault(leg.symbol, []).append(leg)
    return [whole for each in lots.values() if (whole := combine(each))]


def combine(lots: Sequence[Holding]) -> Holding | None:
    """The lots of one instrument as one holding. None if they cancel out."""
    if len(lots) == 1:
        return lots[0]
    if not (quantity := sum((lot.quantity for lot in lots), Decimal(0))):
        return None
    costs = [lot.cost * lot.quantity for lot in lots if lot.cost is not None]
    values = [lot.file_price * float(lot.quantity) for lot in lots if lot.file_price is not None]
    return replace(
        lots[0],
        file_price=sum(values) / float(quantity) if len(values) == len(lots) else None,
        quantity=quantity,
        cost=sum(costs) / quantity if len(costs) == len(lots) else None,
        cost_is_shared=any(lot.cost_is_shared for lot in lots),
    )


@lru_cache(maxsize=4096)  # The file seldom changes between cards.
def _read_row(row: Position) -> tuple[Holding, ...]:
    words = " ".join(filter(None, (row.ticker, row.type, row.strike, row.expiration)))
    is_sold = _SOLD.search(row.type) or (_CONDOR.search(row.type) and not _BOUGHT.search(row.type))
    is_options = is_option(row.type, row.strike)
    quantity = exact(-abs(row.quantity) if is_options and is_sold else row.quantity)
    whole = Holding(
        symbol=row.ticker,
        ticker=row.ticker,
        asset="future" if multiplier(row) is None else asset_of(row.ticker),
        quantity=quantity,
        source="file",
        cost=None if row.avg_cost is None else exact(abs(row.avg_cost)),
        file_price=None if row.current_price is None else abs(row.current_price),
    )
    is_readable = multiplier(row) and not row.is_ambiguous
    if is_readable and not is_options:
        return (whole,)
    if not (is_readable and (legs := _legs(row))):
        direction = _direction(row, quantity)
        return (replace(whole, symbol=words, multiplier=None, direction=direction),)
    whole = replace(whole, cost_is_shared=len(legs) > 1)
    others = replace(
        whole,
        cost=None if whole.cost is None else Decimal(0),
        file_price=None if whole.file_price is None else 0.0,
    )
    return tuple(_holding(others if n else whole, row, leg) for n, leg in enumerate(legs))


def _holding(whole: Holding, row: Position, leg: Leg) -> Holding:
    right, strike, sign = leg
    symbol = f"{row.ticker} {strike} {right}"
    if row.expires_on:
        contract = Contract(right=right, expiry=row.expires_on, strike=float(strike))
        symbol = occ_symbol(contract, row.ticker)
    return replace(
        whole,
        symbol=symbol,
        quantity=sign * whole.quantity,
        multiplier=Decimal(SHARES),
        right=right,
        strike=strike,
        expiry=row.expires_on,
    )


def _legs(row: Position) -> list[Leg]:
    """The legs of the structure as bought, a long one first. Empty if the row does not say."""
    written = (row.strike or "").upper().replace(",", "")
    if not _STRIKES.fullmatch(written):
        return []
    strikes = sorted(map(Decimal, re.findall(r"[\d.]+", written)))
    low, high, right = strikes[0], strikes[-1], _right(row.type)
    if not low:
        return []
    if _CONDOR.search(row.type) and len(strikes) == 4:
        return [
            ("put", strikes[1], 1),
            ("put", low, -1),
            ("call", strikes[2], 1),
            ("call", high, -1),
        ]
    if _OTHER.search(row.type) or len(strikes) > 2:
        return []
    if _BOTH_RIGHTS.search(row.type):
        has_strikes = len(strikes) == 2 or "STRADDLE" in row.type
        return [("put", low, 1), ("call", high, 1)] if has_strikes else []
    if right is None:
        return []
    if low == high:
        return [] if _MANY_LEGS.search(row.type) else [(right, low, 1)]
    dearer, cheaper = (low, high) if right == "call" else (high, low)
    return [(right, dearer, 1), (right, cheaper, -1)]


def _right(kind: str) -> Right | None:
    is_call, is_put = _CALL.search(kind), _PUT.search(kind)
    if is_put:
        return None if is_call and not is_call[0].startswith("LEAP") else "put"
    return "call" if is_call else None


def _direction(row: Position, quantity: Decimal) -> Direction | None:
    """For a row that gives no legs."""
    gains_on_a_rise = True
    if is_option(row.type, row.strike):
        if _OTHER.search(row.type) or not (right := _right(row.type)):
            return None
        gains_on_a_rise = right == "call"
    return "BULLISH" if gains_on_a_rise == (quantity > 0) else "BEARISH"
