"""The underlying's price and yields that a chain's quotes imply, by put-call parity.

A call less a put of the same strike is a forward. If the price is newer than the quotes, or a
dividend is unknown, then calls and puts show different volatilities, and neither is right.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from statistics import fmean, median
from typing import NamedTuple

from shared.events.options import Contract
from shared.options.contracts import is_cash_settled, is_on_future, settles_at
from shared.options.pricing import MIN_VOLATILITY, solve_volatility, terms_value
from shared.options.quotes import is_quoted, middle
from shared.options.terms import YEAR, Terms, terms_of
from shared.options.underlying import Underlying
from shared.trading.hours import new_york_date

_CENT = 0.01
_PAIRS = 3  # Of each expiry. Their median outvotes one bad quote.
_SAME_TIME = timedelta(minutes=1)
_SOON = timedelta(days=7)  # Up to an expiry this near, a small gap is noise and not a yield.
_SMALLEST_DIVIDEND = 0.0015  # As a share of the price, that can be told from that noise.


class _Pair(NamedTuple):
    call: Contract
    put: Contract
    call_price: float
    put_price: float


def fit_to_quotes(
    underlying: Underlying,
    contracts: Iterable[Contract],
    priced_at: datetime | None = None,
    *,
    knows_dividends: bool = False,
) -> Underlying:
    """The underlying with the price and yields at which the quoted calls and puts agree.

    `underlying.at` is the time of the quotes, and `priced_at` that of `underlying.price`. What the
    quotes do not contradict is left as it is.
    """
    if not (expiries := _nearest_pairs(underlying, contracts)):
        return underlying
    fitted = underlying._replace(yields=())
    if not is_on_future(underlying.ticker):
        fitted = _fit_price(fitted, expiries, priced_at, knows_dividends)
    yields = {pairs[0].call.expiry: _fit_yield(fitted, pairs) for pairs in expiries.values()}
    return fitted._replace(yields=tuple(yields.items()))


def rough_price(contracts: Iterable[Contract]) -> float | None:
    """A price for `fit_to_quotes` to start from, when there is no other."""
    if not (series := _pairs_by_series(contracts)):
        return None
    call, _, call_price, put_price = min(series, key=lambda pairs: pairs[0].call.expiry)[0]
    return max(call.strike + call_price - put_price, 0.0) or None


def _nearest_pairs(
    underlying: Underlying, contracts: Iterable[Contract]
) -> dict[datetime, list[_Pair]]:
    """The pairs of each settlement time that is still to come, in order."""
    found = {
        ends: pairs
        for pairs in _pairs_by_series(contracts)
        if (ends := settles_at(pairs[0].call, underlying.ticker)) > underlying.at
    }
    return dict(sorted(found.items()))


def _pairs_by_series(contracts: Iterable[Contract]) -> list[list[_Pair]]:
    """For each root and expiry, the calls and puts that are nearest the money, nearest first."""
    quoted = {
        (each.root, each.expiry, each.strike, each.right): (each, middle(each))
        for each in filter(is_quoted, contracts)
    }
    series = defaultdict(list)
    for (root, expiry, strike, right), (call, call_price) in quoted.items():
        if right == "call" and (put := quoted.get((root, expiry, strike, "put"))):
            series[root, expiry].append(_Pair(call, put[0], call_price, put[1]))
    return [
        sorted(pairs, key=lambda pair: abs(pair.call_price - pair.put_price))[:_PAIRS]
        for pairs in series.values()
    ]


def _fit_price(
    underlying: Underlying,
    expiries: dict[datetime, list[_Pair]],
    priced_at: datetime | None,
    knows_dividends: bool,
) -> Underlying:
    """The price comes from the first expiry, which yields affect least.

    A price of the quotes' own time is kept if a yield or an unknown dividend may explain the gap.
    """
    now, (first, *_), last = underlying.at, expiries, max(expiries)
    gap, is_index = _gap(underlying, expiries[first]), is_cash_settled(underlying.ticker)
    if priced_at and abs(priced_at - now) <= _SAME_TIME:
        could_go_ex = not (knows_dividends or is_index) and new_york_date(first) > new_york_date(
            now
        )
        if first - now > _SOON or (could_go_ex and gap < -_SMALLEST_DIVIDEND):
            return underlying
    if gap and is_index and last - first > max(_SOON, (first - now) / 2):
        # An index pays steadily, so the later expiries show how much of the gap is its yield.
        gap -= (_gap(underlying, expiries[last]) - gap) * ((first - now) / (last - first))
        return _moved(underlying, expiries[first], gap)
    for _ in range(3):  # The value of early exercise depends a little on the price.
        underlying = _moved(underlying, expiries[first], gap)
        if not gap or not (gap := _gap(underlying, expiries[first])):
            break
    return underlying


def _moved(underlying: Underlying, pairs: list[_Pair], gap: float) -> Underlying:
    moving = terms_of(pairs[0].call, underlying).price_less_dividends
    return underlying._replace(price=underlying.price + moving * math.expm1(gap))


def _fit_yield(underlying: Underlying, pairs: list[_Pair]) -> float:
    call, yearly = pairs[0].call, 0.0
    years = (settles_at(call, underlying.ticker) - underlying.at) / YEAR
    for _ in range(4):
        if not (gap := _gap(underlying._replace(yields=((call.expiry, yearly),)), pairs)):
            break
        yearly -= gap / years
    return yearly


def _gap(underlying: Underlying, pairs: list[_Pair]) -> float:
    """The log of the quotes' forward over the underlying's. Zero if it is within their noise."""
    terms = terms_of(pairs[0].call, underlying)
    prices = [_implied_price(terms._replace(strike=pair.call.strike), pair) for pair in pairs]
    price = median(prices)
    # Middles are noisy within their spreads. With too few to check each other, all of it is noise.
    noise = min(_half_spread(pair.call) + _half_spread(pair.put) for pair in pairs)
    if len(pairs) == _PAIRS:
        noise = max(noise / 4, median(abs(each - price) for each in prices))
    move = (price - terms.price) / terms.price_less_dividends
    return math.log1p(move) if move > -1 and abs(price - terms.price) > max(noise, _CENT) else 0.0


def _implied_price(call: Terms, pair: _Pair) -> float:
    """One Newton step to the underlying's price at which the model gives the call less the put."""
    put = call._replace(sign=-1)
    # Only early exercise makes that depend on volatility. A wrong price moves these two apart.
    both = solve_volatility(call, pair.call_price), solve_volatility(put, pair.put_price)
    volatility = fmean([each for each in both if each] or [MIN_VOLATILITY])

    def excess(price: float) -> float:
        calls, puts = (terms_value(each._replace(price=price), volatility) for each in (call, put))
        return (calls - puts) - (pair.call_price - pair.put_price)

    if abs(first := excess(call.price)) < _CENT / 2:
        return call.price
    second = excess(call.price - first)
    return call.price - first / max((first - second) / first, 0.25)


def _half_spread(contract: Contract) -> float:
    return ((contract.ask or 0) - (contract.bid or 0)) / 2
