"""The value of an American option on shares that pay cash dividends before it expires.

QuantLib prices these only by finite differences, which at this accuracy are too slow to search a
chain with. This is a lattice whose every step spreads over many nodes, by the normal distribution,
so that a step can end exactly on an ex-dividend date and a call needs just one step between two.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.options.terms import NODE_SPACING, Terms

_Array = NDArray[np.float64]

_NODES = np.arange(-88, 89) * NODE_SPACING  # In standard deviations at the expiry.
_STEPS_IN_A_YEAR = 64  # Other options get steps by the square root of their time.


class _Schedule(NamedTuple):
    """The times at which the holder may exercise, with the expiry last."""

    years: _Array  # A column, as is the next.
    unpaid: _Array  # The present value of the dividends that a share bought then still gets.
    weights: list[_Array | None]  # Of the step that leads to each. None if it takes no time.


def lattice_value(terms: Terms, deviation: float, any_time: bool) -> float:
    """Unless `any_time`, exercise is considered only just before each dividend."""
    years, unpaid, weights = _schedule(terms.years, terms.rate, terms.dividends, any_time)
    # Every amount is a present value, so that stepping back needs no discounting.
    drift = -terms.dividend_yield - deviation**2 / 2 / terms.years
    shares = terms.price_less_dividends * np.exp(drift * years) * np.exp(deviation * _NODES)
    strike = terms.strike * np.exp(-terms.rate * years)
    if terms.sign < 0:
        forward_value, exercise = 0.0, (strike - unpaid) - shares
    else:
        # A call is a forward plus the rest. The rest is bounded, so the edges do no harm.
        forward_value = (terms.forward - terms.strike) * terms.discount
        yield_kept = -np.expm1(-terms.dividend_yield * (terms.years - years))
        exercise = shares * yield_kept + (unpaid - strike + strike[-1])
    values = np.maximum(strike[-1] - shares[-1], 0)
    for exercised, step in zip(exercise[::-1], reversed(weights), strict=True):
        values = np.maximum(values, exercised)
        if step is not None:
            values = np.correlate(values, step, "same")
    return forward_value + float(values[len(_NODES) // 2])


@lru_cache(maxsize=256)  # Every strike of an expiry shares one.
def _schedule(
    years: float, rate: float, dividends: tuple[tuple[float, float], ...], any_time: bool
) -> _Schedule:
    rows: list[tuple[float, float, _Array | None]] = []
    start, unpaid = 0.0, sum(amount * math.exp(-rate * due) for due, amount in dividends)
    for due, amount in (*dividends, (years, 0.0)):
        if share := (due - start) / years:
            steps = math.ceil(share * _STEPS_IN_A_YEAR * years**0.5) if any_time else 1
            weights = _normal_weights(share / steps)
            rows += [
                (start + (due - start) * (n + 1) / steps, unpaid, weights) for n in range(steps)
            ]
        start, unpaid = due, unpaid - amount * math.exp(-rate * due)
        if any_time and amount:  # A put is often exercised as soon as the price has dropped.
            rows.append((due, unpaid, None))
    times, unpaid_then, steps_to = zip(*rows, strict=True)
    return _Schedule(np.array(times)[:, None], np.array(unpaid_then)[:, None], list(steps_to))


def _normal_weights(variance: float) -> _Array:
    """The chances of moving each number of nodes, in a step with this share of the variance."""
    in_nodes = variance / NODE_SPACING**2
    if in_nodes < 0.6:  # Too short a step to sample the density.
        return np.array([in_nodes / 2, 1 - in_nodes, in_nodes / 2])
    reach = min(math.ceil(5.5 * math.sqrt(in_nodes)), len(_NODES) // 2)
    weights = np.exp(-(np.arange(-reach, reach + 1) ** 2) / (2 * in_nodes))
    return np.asarray(weights / weights.sum())
