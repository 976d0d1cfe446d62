"""A made-up option chain, priced with Black-Scholes so that its quotes are consistent."""

import math
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from statistics import NormalDist

from shared.events.options import Contract, Right
from shared.market.chains import contract_from_quote
from shared.options.contracts import is_monthly
from shared.trading.hours import new_york_date, session, trading_hours

_RATE = 0.04
_SKEW = 0.4  # Lower strikes have higher IV.
_DEVIATIONS = 3  # How far from the price strikes are quoted.
_YEAR = timedelta(days=365)


def listed_expiries(now: datetime, *, daily: bool) -> Iterator[date]:
    """Monthlies for a year, Fridays for eight weeks, and perhaps every day for a week."""
    for days in range(365):
        day = new_york_date(now) + timedelta(days)
        is_listed = (daily and days < 8) or (day.weekday() == 4 and days < 56) or is_monthly(day)
        if is_listed and (hours := session(day)) and hours.closes > now:
            yield day


def made_up_series(
    expiry: date, price: float, step: float, iv: float, report_move: float, now: datetime
) -> Iterator[Contract]:
    """`report_move` is the standard deviation of a report that comes before the expiry, or 0."""
    years = (trading_hours("stock", expiry).closes - now) / _YEAR
    deviation = math.sqrt(iv * iv * years + report_move**2)
    reach = math.exp(max(_DEVIATIONS * deviation, 0.1))
    for n in range(round(price / reach / step), round(price * reach / step) + 1):
        skewed = deviation * (price / (n * step)) ** _SKEW
        for right in ("call", "put"):
            yield _contract(right, expiry, n * step, price, skewed, years)


def _contract(
    right: Right, expiry: date, strike: float, price: float, deviation: float, years: float
) -> Contract:
    discounted, cdf = strike * math.exp(-_RATE * years), NormalDist().cdf
    d1 = math.log(price / discounted) / deviation + deviation / 2
    call = price * cdf(d1) - discounted * cdf(d1 - deviation)
    value = call if right == "call" else max(call + discounted - price, strike - price)
    half_spread = 0.01 + value * 0.008
    return contract_from_quote(
        right,
        expiry,
        strike,
        bid=value - half_spread,
        ask=value + half_spread,
        open_interest=(4200 if strike % 5 == 0 else 1500) * math.exp(-d1 * d1 / 4),
    )
