"""Which way holdings lean, from their payoff alone, so that no price is needed."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from shared.events.alerts import Asset
from shared.events.base import Direction
from shared.events.book import Holding
from shared.portfolio.holdings import shares_of, value_at_expiry
from shared.trading.futures import EQUITY_INDEX_ROOTS, root_of
from shared.trading.regime import CRYPTO_FUNDS, INVERSE_TICKERS, NON_EQUITY_TICKERS

_BEYOND_STRIKES = Decimal("0.1")  # How far past the outer strikes the payoff is looked at.


def direction_of(holdings: Sequence[Holding]) -> Direction | None:
    """Of one underlying's legs: a short put is bullish. None for a condor, or if it is unknown."""
    legs = [each for each in holdings if each.multiplier]
    stated = {each.direction for each in holdings if not each.multiplier} - {None}
    if not legs:
        return stated.pop() if len(stated) == 1 else None
    if len(legs) == 1:
        return "BULLISH" if (shares_of(legs[0]) > 0) == (legs[0].right != "put") else "BEARISH"
    strikes = sorted({leg.strike for leg in legs if leg.strike}) or [Decimal(1)]
    margin = strikes[0] * _BEYOND_STRIKES
    prices = [strikes[0] - margin, *strikes, strikes[-1] + margin]
    values = [value_at_expiry(legs, price) for price in prices]
    rise = values[-1] - values[0]
    if 2 * abs(rise) <= sum(abs(after - before) for before, after in pairwise(values)):
        return None
    return "BULLISH" if rise > 0 else "BEARISH"


def market_side(
    ticker: str, asset: Asset, direction: Direction | None
) -> tuple[str, Direction | None]:
    """The market that a position is a bet on, and which way. A long inverse fund is short stocks.

    Whatever is neither stocks nor crypto, such as gold, is a market of its own.
    """
    if asset == "future":
        root = root_of(ticker)
        return "stocks" if root in EQUITY_INDEX_ROOTS else root, direction
    if asset == "crypto" or ticker in CRYPTO_FUNDS:
        return "crypto", direction
    if ticker in INVERSE_TICKERS:
        return "stocks", direction and ("BEARISH" if direction == "BULLISH" else "BULLISH")
    return ticker if asset == "forex" or ticker in NON_EQUITY_TICKERS else "stocks", direction
