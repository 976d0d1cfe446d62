"""Build, group and describe holdings."""

from collections.abc import Iterable
from decimal import Decimal

from shared.events.alerts import Asset
from shared.events.book import Holding
from shared.formats.numbers import exact, show_number
from shared.options.contracts import is_cash_settled
from shared.portfolio.symbols import instrument_of, multiplier_of
from shared.trading.tickers import asset_by_shape


def holding_of(
    symbol: str, quantity: Decimal, cost: Decimal | None = None, multiplier: Decimal | None = None
) -> Holding:
    """`symbol` is as the journal spells it, and gives the multiplier if there is no other."""
    ticker, contract, _, is_future = instrument_of(symbol)
    if is_future:  # As market sources spell it.
        ticker = f"{ticker}1!" if symbol == f"/{ticker}" else symbol[1:]
    return Holding(
        symbol=symbol,
        ticker=ticker,
        asset="future" if is_future else asset_of(ticker),
        quantity=quantity,
        multiplier=multiplier or multiplier_of(symbol),
        cost=cost,
        right=contract.right if contract else None,
        strike=exact(contract.strike) if contract else None,
        expiry=contract.expiry if contract else None,
    )


def asset_of(ticker: str) -> Asset:
    return "index" if is_cash_settled(ticker) else asset_by_shape(ticker) or "stock"


def by_ticker(holdings: Iterable[Holding]) -> dict[str, list[Holding]]:
    groups: dict[str, list[Holding]] = {}
    for each in holdings:
        groups.setdefault(each.ticker, []).append(each)
    return groups


def shares_of(holding: Holding) -> Decimal:
    """The signed number of shares that it is for. Zero if that is unknown."""
    return holding.quantity * (holding.multiplier or 0)


def value_at_expiry(legs: Iterable[Holding], price: Decimal) -> Decimal:
    """What the legs are worth, with no time left, if their underlying is at that price."""
    total = Decimal(0)
    for leg in legs:
        if leg.strike is None:
            total += shares_of(leg) * price
        elif (gain := price - leg.strike if leg.right == "call" else leg.strike - price) > 0:
            total += shares_of(leg) * gain
    return total


def show_terms(holding: Holding) -> str:
    """What it is, without its ticker: `shares` or `Mar 20 '26 600 put`."""
    if holding.strike is None:
        if holding.multiplier:
            return "futures" if holding.asset == "future" else "shares"
        return holding.symbol.removeprefix(holding.ticker).strip()
    expiry = (
        f"{holding.expiry:%b} {holding.expiry.day} '{holding.expiry:%y} " if holding.expiry else ""
    )
    return f"{expiry}{show_number(float(holding.strike))} {holding.right}"


def show_holding(holding: Holding) -> str:
    """Without its ticker: `short 5 × Mar 20 '26 600 put`."""
    side = "short" if holding.quantity < 0 else "long"
    times = " ×" if holding.strike else ""
    return f"{side} {show_number(float(abs(holding.quantity)))}{times} {show_terms(holding)}"
