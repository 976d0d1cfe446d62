"""The implied volatility at the money, 30 days out. Its history gives the IV rank."""

import math
from collections.abc import Iterable
from datetime import timedelta

from shared.events.options import Contract
from shared.options.chain_slice import at_the_money, tradable_series
from shared.options.legs import term_of
from shared.options.parity import fit_to_quotes
from shared.options.straddle import straddle
from shared.options.terms import YEAR
from shared.options.underlying import Underlying

TENOR = timedelta(days=30)
_NEAR_ENOUGH = timedelta(days=15)  # For one expiry to stand in for the two around the tenor.
_WIDEST_SPREAD = 0.5  # Of the ask. The middle of a wider quote says little.


def thirty_day_iv(
    contracts: Iterable[Contract], underlying: Underlying, near_enough: timedelta = _NEAR_ENOUGH
) -> float | None:
    """Interpolated in total variance between the nearest expiry on each side, as the VIX is."""
    tight = (c for c in contracts if c.bid and c.ask and c.ask - c.bid <= c.ask * _WIDEST_SPREAD)
    usable = [
        at_the_money(series, underlying.price)
        for series in tradable_series(tight, underlying.ticker, underlying.at)
        if straddle(series, underlying.price)
    ]
    quoted = fit_to_quotes(underlying, [each for series in usable for each in series])
    terms, years = [term for series in usable if (term := term_of(series, quoted))], TENOR / YEAR
    before = [term for term in terms if term.years <= years]
    after = [term for term in terms if term.years > years]
    if before and after:
        near, far = before[-1], after[0]
        share = (years - near.years) / (far.years - near.years)
        return math.sqrt((near.variance + share * (far.variance - near.variance)) / years)
    nearest = (*before[-1:], *after[:1])
    return next((t.iv for t in nearest if abs(t.years - years) <= near_enough / YEAR), None)
