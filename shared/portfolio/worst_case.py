"""The most that holdings can lose from their cost, with each underlying's legs taken together."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from shared.events.book import Holding
from shared.formats.numbers import exact
from shared.portfolio.holdings import by_ticker, shares_of, value_at_expiry

_ZERO, _CENT = Decimal(0), Decimal("0.01")

Points = list[tuple[Decimal, Decimal]]  # The underlying's price, rising, and the legs' value there.


class WorstCase(NamedTuple):
    """The dollars leave out the tickers that are unlimited, and the holdings that are unknown."""

    loss_usd: Decimal = _ZERO  # After any premium received.
    at_stake_usd: Decimal = _ZERO  # Before it: a credit spread's width, or a short put's strike.
    unlimited: tuple[str, ...] = ()  # Tickers with a naked call or short shares.
    unknown: tuple[str, ...] = ()  # Tickers with a holding whose terms or cost are not known.


def worst_case(holdings: Iterable[Holding]) -> WorstCase:
    cases = [_of_underlying(ticker, legs) for ticker, legs in by_ticker(holdings).items()]
    return WorstCase(
        sum((each.loss_usd for each in cases), _ZERO),
        sum((each.at_stake_usd for each in cases), _ZERO),
        tuple(ticker for each in cases for ticker in each.unlimited),
        tuple(ticker for each in cases for ticker in each.unknown),
    )


def _of_underlying(ticker: str, holdings: Sequence[Holding]) -> WorstCase:
    legs = [each for each in holdings if each.multiplier]
    costs = [_cost_usd(each) for each in legs]
    unknown = (ticker,) if len(legs) < len(holdings) or None in costs else ()
    if (least := _least_value(legs)) is None:
        return WorstCase(unlimited=(ticker,), unknown=unknown)
    loss = max(sum(filter(None, costs), _ZERO) - least, _ZERO)
    at_stake = max(loss, -least) if all(each.right for each in legs) else loss
    return WorstCase(_in_cents(loss), _in_cents(at_stake), unknown=unknown)


def _in_cents(usd: Decimal) -> Decimal:
    return (usd / _CENT).to_integral_value() * _CENT


def _cost_usd(leg: Holding) -> Decimal | None:
    """With no cost, the file's price is used. A short option's loss is bounded without either."""
    if leg.cost is not None:
        return leg.cost * shares_of(leg)
    if leg.file_price is not None:
        return exact(leg.file_price) * shares_of(leg)
    return _ZERO if leg.right and leg.quantity < 0 else None


def _least_value(legs: Sequence[Holding]) -> Decimal | None:
    """The least that the legs can come to be worth. None if there is no floor.

    It works back from the last expiry. Before an expiry, the legs that are left are worth at least
    the convex hull of their payoff. So a later long covers an earlier short but not the reverse,
    and two spreads of different expiries can both lose.
    """
    prices = sorted({_ZERO, *(leg.strike for leg in legs if leg.strike)})
    stages: dict[date, list[Holding]] = {}
    last = max((leg.expiry or date.max for leg in legs if leg.right), default=date.max)
    for leg in legs:  # Shares are held as long as the options that hedge them.
        stages.setdefault(leg.expiry or last, []).append(leg)
    values, slope = [_ZERO] * len(prices), _ZERO  # The slope is that above the highest strike.
    for expiry in sorted(stages, reverse=True):
        if expiry != last:
            values = _convex_floor(list(zip(prices, values, strict=True)), slope)
        slope += sum(shares_of(leg) for leg in stages[expiry] if leg.right != "put")
        if slope < 0:
            return None
        values = [
            value + value_at_expiry(stages[expiry], price)
            for price, value in zip(prices, values, strict=True)
        ]
    return min(values)


def _convex_floor(points: Points, last_slope: Decimal) -> list[Decimal]:
    """At each price, the highest convex function below the points and their two ends, extended."""
    hull: Points = []
    for point in points:
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    first_slope = _slope(points[0], points[1])
    slopes = {first_slope, last_slope, *(_slope(start, end) for start, end in pairwise(hull))}
    slopes = {_ZERO, *(each for each in slopes if first_slope <= each <= last_slope)}
    lines = [(min(y - slope * x for x, y in hull), slope) for slope in slopes]
    return [max(start + slope * price for start, slope in lines) for price, _ in points]


def _slope(start: tuple[Decimal, Decimal], end: tuple[Decimal, Decimal]) -> Decimal:
    return (end[1] - start[1]) / (end[0] - start[0])
