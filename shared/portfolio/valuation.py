"""What holdings are worth at their marks: profit, Greeks, and the cost of a fall."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.book import Holding
from shared.events.options import Contract, Dividend
from shared.options import pricing
from shared.options.contracts import is_on_future, read_occ_symbol, settles_at
from shared.options.underlying import Underlying
from shared.portfolio.direction import market_side
from shared.portfolio.holdings import by_ticker, shares_of

BENCHMARK = "SPY"
FALL = 0.05  # Of the benchmark. Each underlying moves by its beta.
VOLATILITY_JUMP = 0.10

Figure = Literal["value_usd", "profit_usd", "spy_delta", "theta", "vega", "stress_usd"]


class Mark(NamedTuple):
    price: float  # For one share. An option's is the middle of its quote.
    at: datetime | None
    # Only a valuation gives the last two: from the pricing model, or from the positions file.
    status: Literal["live", "stale", "modelled", "file"]
    bid: float | None = None
    ask: float | None = None
    underlying_price: float | None = None  # At the time of an option's quote, if it is known.


class Marks(NamedTuple):
    prices: Mapping[str, Mark]  # By OCC symbol or ticker. One that has no price is left out.
    source: str
    problem: str | None = None  # Why a request failed, if one did.
    other_coins: Mapping[str, str] = {}  # Why each of these tickers' prices was left out.


class History(NamedTuple):
    """What an underlying's daily bars and past dividends say."""

    beta: float | None = None
    volatility: float | None = None  # Realised, as a yearly fraction.
    dividends: tuple[Dividend, ...] | None = None  # Those to come. None if they are unknown.


class ValuedLeg(NamedTuple):
    """Figures for the whole holding. None is unknown, which is not zero."""

    holding: Holding
    mark: Mark | None = None
    value_usd: float | None = None  # Negative for a short.
    profit_usd: float | None = None  # Unrealised, before fees.
    iv: float | None = None
    delta: float | None = None  # In shares of the underlying.
    beta: float | None = None
    spy_delta: float | None = None  # In shares of SPY.
    theta: float | None = None  # Dollars a day.
    vega: float | None = None  # Dollars for a point of volatility.
    stress_usd: float | None = None  # The change in its value in the fall.


class Total(NamedTuple):
    value: float | None  # None if no leg has the figure.
    missing: int  # The legs that it leaves out.


class Valuation(NamedTuple):
    legs: tuple[ValuedLeg, ...]
    at: datetime
    source: str
    problem: str | None = None
    without_dividends: tuple[str, ...] = ()  # Stocks whose options were priced without knowing any.

    def total(self, figure: Figure) -> Total:
        """One leg of a spread alone would mislead, so a ticker counts whole or not at all.

        An unfilled Take has risk, but no value or profit.
        """
        legs = self.legs
        if figure in ("value_usd", "profit_usd"):
            legs = tuple(leg for leg in legs if leg.holding.source != "take")
        unknown = {leg.holding.ticker for leg in legs if getattr(leg, figure) is None}
        known = [getattr(leg, figure) for leg in legs if leg.holding.ticker not in unknown]
        return Total(sum(known) if known or not legs else None, len(legs) - len(known))


def value_holdings(
    holdings: Sequence[Holding],
    marks: Marks,
    histories: Mapping[str, History],
    rate: float,
    now: datetime,
) -> Valuation:
    spy, legs = marks.prices.get(BENCHMARK), []
    for ticker, held in by_ticker(holdings).items():
        history = histories.get(ticker, History())
        weight = None  # The shares of SPY that one share is like.
        if spy and history.beta is not None:
            weight = history.beta * _spot(held, marks.prices) / spy.price
        for leg in _value_underlying(held, marks.prices, history, rate, now):
            spy_delta = None if weight is None or leg.delta is None else weight * leg.delta
            legs.append(leg._replace(beta=history.beta, spy_delta=spy_delta))
    modelled = (leg.holding for leg in legs if leg.iv and leg.holding.asset == "stock")
    tickers = dict.fromkeys(each.ticker for each in modelled)
    unknown = tuple(each for each in tickers if histories.get(each, History()).dividends is None)
    problem = "; ".join(filter(None, (*marks.other_coins.values(), marks.problem))) or None
    return Valuation(tuple(legs), now, marks.source, problem, unknown)


def _spot(held: Sequence[Holding], prices: Mapping[str, Mark]) -> float:
    """The underlying's price, from its own quote or an option's. Zero if it is unknown."""
    if mark := prices.get(held[0].ticker):
        return mark.price
    quoted = (prices[each.symbol].underlying_price for each in held if each.symbol in prices)
    written = (each.file_price for each in held if each.symbol == each.ticker)
    return next(filter(None, (*quoted, *written)), 0.0)


def _value_underlying(
    held: Sequence[Holding],
    prices: Mapping[str, Mark],
    history: History,
    rate: float,
    now: datetime,
) -> list[ValuedLeg]:
    ticker = held[0].ticker
    underlying = Underlying(ticker, _spot(held, prices), now, rate, history.dividends or ())
    beta = history.beta
    if beta is None:
        beta = -1 if market_side(ticker, held[0].asset, "BULLISH")[1] == "BEARISH" else 1
    move = max(-FALL * beta, -1)
    contracts = {
        each.symbol: contract
        for each in held
        if underlying.price and not is_on_future(ticker) and each.right
        if (contract := read_occ_symbol(each.symbol)) and settles_at(contract, ticker) > now
    }
    implied = {
        contract: iv
        for symbol, contract in contracts.items()
        if (mark := prices.get(symbol)) and (iv := _implied(contract, underlying, mark))
    }
    # A spread's price in the file is for all of its legs or for none.
    is_quoted = any(each.right and each.symbol in prices for each in held)
    legs = []
    for each in held:
        mark = prices.get(each.symbol)
        written = None
        if each.file_price is not None and not (each.cost_is_shared and is_quoted):
            written = Mark(each.file_price, None, "file")
        if not each.multiplier:
            leg = ValuedLeg(each)
        elif not each.right:
            leg = _priced(each, mark or written)
            if leg.value_usd is not None:
                shares, loss = float(shares_of(each)), leg.value_usd * move
                leg = leg._replace(delta=shares, theta=0.0, vega=0.0, stress_usd=loss)
        elif (contract := contracts.get(each.symbol)) and (
            iv := _nearest(implied, contract) or history.volatility
        ):
            # Realised volatility is a poorer guide than the trader's own figure.
            mark = mark or (None if implied else written)
            leg = _option(each, contract, mark, underlying, iv, move)
        else:
            leg = _priced(each, mark or written)
        legs.append(leg)
    return legs


def _implied(contract: Contract, underlying: Underlying, mark: Mark) -> float | None:
    quoted = underlying._replace(price=mark.underlying_price or underlying.price)
    return pricing.implied_volatility(contract, quoted, mark.price)


def _nearest(implied: Mapping[Contract, float], contract: Contract) -> float | None:
    """The contract's own volatility, or else that of the held one which is most like it."""

    def distance(other: Contract) -> tuple[int, float]:
        return abs((other.expiry - contract.expiry).days), abs(other.strike - contract.strike)

    return implied.get(contract) or (implied[min(implied, key=distance)] if implied else None)


def _option(
    holding: Holding,
    contract: Contract,
    mark: Mark | None,
    underlying: Underlying,
    iv: float,
    move: float,
) -> ValuedLeg:
    shares, value = float(shares_of(holding)), pricing.value(contract, underlying, iv)
    greeks = pricing.greeks(contract, underlying, iv)
    fallen = underlying._replace(price=underlying.price * (1 + move))
    return _priced(holding, mark or Mark(value, underlying.at, "modelled"))._replace(
        iv=iv,
        delta=shares * greeks.delta,
        theta=shares * greeks.theta,
        vega=shares * greeks.vega,
        stress_usd=shares * (pricing.value(contract, fallen, iv + VOLATILITY_JUMP) - value),
    )


def _priced(holding: Holding, mark: Mark | None) -> ValuedLeg:
    if mark is None:
        return ValuedLeg(holding)
    shares = float(shares_of(holding))
    has_cost = holding.cost is not None and holding.source != "take"
    profit = shares * (mark.price - float(holding.cost or 0)) if has_cost else None
    return ValuedLeg(holding, mark, shares * mark.price, profit)
