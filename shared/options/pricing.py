"""An option's value, implied volatility and Greeks, for one share.

Time is calendar time up to the settlement, over 365 days. Volatility is yearly: 0.25 is 25%.
QuantLib is loaded by the first call that needs it. Any thread may call.
"""

import math
from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

from shared.events.options import Contract
from shared.options.contracts import is_on_future
from shared.options.quotes import is_quoted, middle
from shared.options.terms import NODE_SPACING, Terms, terms_of
from shared.options.underlying import Underlying
from shared.trading.hours import new_york_date

MIN_VOLATILITY, MAX_VOLATILITY = 0.01, 10.0

_PRECISION = 1e-4  # Of an implied volatility: a hundredth of a point.
_POINT = _CENT = 0.01


class Greeks(NamedTuple):
    delta: float
    gamma: float
    theta: float  # The change over the next calendar day, or to the settlement if sooner.
    vega: float  # For a point of volatility.


def value(contract: Contract, underlying: Underlying, volatility: float) -> float:
    """The model's price. From the settlement on, it is the intrinsic value."""
    return terms_value(terms_of(contract, underlying), volatility)


def implied_volatility(
    contract: Contract, underlying: Underlying, price: float | None = None
) -> float | None:
    """The volatility that gives `price`, by default the quote's middle. None if none does."""
    if is_on_future(underlying.ticker) and contract.expiry not in dict(underlying.yields):
        return None  # Without a call and a put at one strike, the future's price is unknown.
    terms = terms_of(contract, underlying)
    if price is None:
        price = middle(contract)
        if not is_quoted(contract) or price - _least_value(terms) < _CENT:
            return None  # What is left is the rounding of the quote, and fits any volatility.
    return solve_volatility(terms, price)


def _least_value(terms: Terms) -> float:
    """With no volatility at all."""
    held = terms.discount * max(terms.sign * (terms.forward - terms.strike), 0.0)
    return max(held, terms.intrinsic) if terms.american else held


@lru_cache(maxsize=64)  # Parity, the term structure and the search each solve the nearest strikes.
def solve_volatility(terms: Terms, price: float) -> float | None:
    from shared.options.models import european_volatility

    if terms.years <= 0 or not price > (terms.intrinsic if terms.american else 0) + 1e-6:
        return None
    european = european_volatility(terms, price)
    if european is None or not MIN_VOLATILITY < european < MAX_VOLATILITY:
        return None
    if not terms.american:
        return european

    # Early exercise adds value, so the answer is at most the European one, and usually close to it.
    # Secant steps from there take two or three values, where a bracketing solver takes ten.
    low, high, guess = MIN_VOLATILITY, european, european
    if (excess := terms_value(terms, guess) - price) < 1e-7:
        return guess
    following = european_volatility(terms, price - excess) or 0.0
    while high - low > _PRECISION:
        if not low < following < high:
            following = (low + high) / 2
        elif abs(following - guess) < _PRECISION:
            return following
        last, last_excess = guess, excess
        guess, excess = following, terms_value(terms, following) - price
        low, high = (low, guess) if excess > 0 else (guess, high)
        slope = (excess - last_excess) / (guess - last)
        following = guess - excess / slope if slope > 0 else 0.0
    return high if low > MIN_VOLATILITY else None


def greeks(contract: Contract, underlying: Underlying, volatility: float) -> Greeks:
    """A VIX option's are against its future, and not the index."""
    terms = terms_of(contract, underlying)
    if terms.years <= 0:
        return Greeks(terms.sign if terms.intrinsic else 0.0, 0.0, 0.0, 0.0)
    now = terms_value(terms, volatility)
    node = max(NODE_SPACING * volatility * math.sqrt(terms.years), 1e-6)
    up, down = (terms.price_less_dividends * math.expm1(move) for move in (node, -node))
    above, below = (
        (terms_value(terms._replace(price=terms.price + move), volatility) - now) / move
        for move in (up, down)
    )
    shift = min(_POINT, volatility / 20)
    return Greeks(
        delta=(below * up - above * down) / (up - down),
        gamma=max(2 * (above - below) / (up - down), 0.0),
        theta=terms_value(terms.after(1 / 365), volatility) - now,
        vega=max((terms_value(terms, volatility + shift) - now) * _POINT / shift, 0.0),
    )


def chance_above(level: float, underlying: Underlying, volatility: float, at: datetime) -> float:
    """The chance, as prices imply it, that the underlying is above `level` at that time."""
    call = Contract(right="call", expiry=new_york_date(at), strike=level)
    terms = terms_of(call, underlying, ends=at)
    deviation = volatility * math.sqrt(terms.years)
    if deviation <= 0 or level <= 0:
        return float(terms.forward > level)
    return NormalDist().cdf(math.log(terms.forward / level) / deviation - deviation / 2)


def terms_value(terms: Terms, volatility: float) -> float:
    return _model()(terms, volatility) if terms.price > 0 else terms._replace(price=0).intrinsic


@cache  # An import statement at each call would take as long as Black's formula.
def _model() -> Callable[[Terms, float], float]:
    from shared.options.models import model_value

    return model_value
