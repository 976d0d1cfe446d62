"""A made-up option chain, priced with Black-Scholes so that its quotes are consistent."""

import math
from collections.abc import Iterator
from datetime import date
from statistics import NormalDist

from shared.events.options import Contract, Right
from shared.market.chains import contract_from_quote

EXPIRIES = (date(2026, 2, 20), date(2026, 3, 20), date(2026, 4, 17), date(2026, 5, 15))
_SKEW = 0.4  # Lower strikes have higher IV.


def made_up_chain(price: float, iv: float, today: date) -> Iterator[Contract]:
    step = 1 if price < 50 else 2.5 if price < 200 else 5
    strikes = [step * n for n in range(round(price * 0.8 / step), round(price * 1.2 / step) + 1)]
    for expiry in (each for each in EXPIRIES if each > today):
        for strike in strikes:
            skewed = iv * (1 + _SKEW * (1 - strike / price))
            yield _contract("call", expiry, strike, price, skewed, today)
            yield _contract("put", expiry, strike, price, skewed, today)


def _contract(
    right: Right, expiry: date, strike: float, price: float, iv: float, today: date
) -> Contract:
    deviation = iv * math.sqrt((expiry - today).days / 365)
    d1, cdf = math.log(price / strike) / deviation + deviation / 2, NormalDist().cdf
    call = price * cdf(d1) - strike * cdf(d1 - deviation)
    value = call if right == "call" else call + strike - price
    half_spread = 0.01 + value * 0.012
    return contract_from_quote(
        right,
        expiry,
        strike,
        bid=value - half_spread,
        ask=value + half_spread,
        open_interest=(4200 if strike % 5 == 0 else 1500) * math.exp(-d1 * d1 / 2),
        iv=iv,
    )
