"""Build a holding from a symbol, and group holdings by their underlying."""

from collections.abc import Iterable
from decimal import Decimal

from shared.events.alerts import Asset
from shared.events.book import Holding
from shared.events.options import SHARES
from shared.options.contracts import is_cash_settled, read_occ_symbol, ticker_of


def holding_of(
    symbol: str, quantity: Decimal, cost: Decimal | None = None, multiplier: Decimal | None = None
) -> Holding:
    """`symbol` is an OCC symbol or a ticker. The multiplier defaults to 100 or to 1."""
    contract = read_occ_symbol(symbol)
    ticker = ticker_of(contract.root or "") if contract else symbol
    return Holding(
        symbol=symbol,
        ticker=ticker,
        asset=asset_of(ticker),
        quantity=quantity,
        multiplier=multiplier or Decimal(SHARES if contract else 1),
        cost=cost,
        right=contract.right if contract else None,
        strike=exact(contract.strike) if contract else None,
        expiry=contract.expiry if contract else None,
    )


def asset_of(ticker: str) -> Asset:
    return "index" if is_cash_settled(ticker) else "future" if ticker.endswith("!") else "stock"


def exact(number: float) -> Decimal:
    """The decimal that a float was written as."""
    return Decimal(int(number)) if number == int(number) else Decimal(repr(number))


def by_ticker(holdings: Iterable[Holding]) -> dict[str, list[Holding]]:
    groups: dict[str, list[Holding]] = {}
    for each in holdings:
        groups.setdefault(each.ticker, []).append(each)
    return groups
