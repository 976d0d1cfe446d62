"""An option's value, implied volatility and Greeks, for one share.

Time is calendar time up to the settlement, over 365 days. Volatility is yearly: 0.25 is 25%.
"""

import math
from datetime import datetime, timedelta
from statistics import NormalDist
from typing import NamedTuple

from shared.events.options import Contract
from shared.options.contracts import settles_at
from shared.options.underlying import Underlying
from shared.trading.hours import trading_hours

YEAR = timedelta(days=365)
MIN_VOLATILITY, MAX_VOLATILITY = 0.01, 10.0


class Greeks(NamedTuple):
    delta: float
    gamma: float
    theta: float  # For a calendar day.
    vega: float  # For a point of volatility.


def value(contract: Contract, underlying: Underlying, volatility: float) -> float:
    """The model's price. From the settlement on, it is the intrinsic value."""
    import QuantLib as ql  # noqa: N813

    sign = 1 if contract.right == "call" else -1
    ends = settles_at(contract, underlying.ticker)
    if (years := (ends - underlying.at) / YEAR) <= 0:
        return max(sign * (underlying.price - contract.strike), 0.0)
    forward, discount = _forward(underlying, ends), math.exp(-underlying.rate * years)
    return float(ql.blackFormula(sign, contract.strike, forward, volatility * years**0.5, discount))


def implied_volatility(
    contract: Contract, underlying: Underlying, price: float | None = None
) -> float | None:
    """The volatility that gives `price`, by default the quote's middle. None if none does."""
    if price is None:
        if not (contract.bid and contract.ask and contract.bid <= contract.ask):
            return None
        price = (contract.bid + contract.ask) / 2
    low, high = MIN_VOLATILITY, MAX_VOLATILITY
    if not value(contract, underlying, low) < price < value(contract, underlying, high):
        return None
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if value(contract, underlying, middle) < price else (low, middle)
    return low


def greeks(contract: Contract, underlying: Underlying, volatility: float) -> Greeks:
    step = underlying.price * 1e-4
    down, now, up = (
        value(contract, underlying._replace(price=underlying.price + move), volatility)
        for move in (-step, 0, step)
    )
    tomorrow = value(contract, underlying._replace(at=underlying.at + timedelta(1)), volatility)
    vega = value(contract, underlying, volatility + 0.01) - now
    return Greeks((up - down) / (2 * step), (up - 2 * now + down) / step**2, tomorrow - now, vega)


def chance_above(level: float, underlying: Underlying, volatility: float, at: datetime) -> float:
    """The chance, as prices imply it, that the underlying is above `level` at that time."""
    years = (at - underlying.at) / YEAR
    if years <= 0 or level <= 0:
        return float(underlying.price > level)
    spread = volatility * years**0.5
    return NormalDist().cdf(math.log(_forward(underlying, at) / level) / spread - spread / 2)


def _forward(underlying: Underlying, ends: datetime) -> float:
    paid = sum(
        amount
        for ex_date, amount in underlying.dividends
        if underlying.at < trading_hours("stock", ex_date).opens <= ends
    )
    return (underlying.price - paid) * math.exp(underlying.rate * ((ends - underlying.at) / YEAR))
