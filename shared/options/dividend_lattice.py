"""The value of an American option on shares that pay cash dividends before it expires.

QuantLib prices these only by finite differences, which at this accuracy are too slow to search a
chain with. This is a lattice whose every step spreads over many nodes, by the normal distribution,
so that a step can end exactly on an ex-dividend date and a call needs just one step between two.
"""

import math
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.options.terms import NODE_SPACING, Terms

_Array = NDArray[np.float64]
_Step = tuple[int, _Array]  # The time's row, and the weights of the step that leads to it.

_NODES = np.arange(-80, 81) * NODE_SPACING  # In standard deviations at the expiry.
_STEPS_IN_A_YEAR = 48  # Other options get steps by the square root of their time.


class _Schedule(NamedTuple):
    """The times at which the holder may exercise, and the steps back through them."""

    years: _Array  # A column, as is the next. The expiry is last.
    unpaid: _Array  # The present value of the dividends that a share bought then still gets.
    fine: list[_Step]  # Through every time.
    coarse: list[_Step]  # Through every other one.


def lattice_value(terms: Terms, deviation: float, any_time: bool) -> float:
    """Unless `any_time`, exercise is considered only just before each dividend."""
    interest = _yearly_interest(terms) if any_time else 0.0
    years, unpaid, fine, coarse = _schedule(terms.years, terms.rate, terms.dividends, interest)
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
    at_expiry = np.maximum(strike[-1] - shares[-1], 0)
    value = _roll_back(at_expiry, exercise, fine)
    if any_time:  # Halving the steps halves what is lost by exercising only on them.
        value += value - _roll_back(at_expiry, exercise, coarse)
    return forward_value + value


def _roll_back(values: _Array, exercise: _Array, steps: list[_Step]) -> float:
    for row, weights in reversed(steps):
        values = np.correlate(np.maximum(values, exercise[row]), weights, "same")
    return float(values[len(_NODES) // 2])


def _yearly_interest(terms: Terms) -> float:
    """At least what exercising a put earns in a year, in steps, so that strikes share a schedule.

    A put is not exercised while the interest up to the next dividend is less than that dividend.
    No such rule holds for a call.
    """
    if terms.sign > 0:
        return math.inf
    interest = terms.strike * (terms.rate + max(-terms.dividend_yield, 0))
    return math.exp(math.ceil(math.log(interest) * 4) / 4)


@lru_cache(maxsize=256)
def _schedule(
    years: float, rate: float, dividends: tuple[tuple[float, float], ...], interest: float
) -> _Schedule:
    """With no `interest`, the only times are just before each dividend, and the expiry."""
    times: list[tuple[float, float]] = []
    fine: list[_Step] = []
    coarse: list[_Step] = []
    start, unpaid = 0.0, sum(amount * math.exp(-rate * due) for due, amount in dividends)
    for due, amount in (*dividends, (years, 0.0)):
        span = max(due - start - amount / interest, 0) if interest else 0  # Open to exercise.
        if count := 2 * math.ceil(span * _STEPS_IN_A_YEAR / math.sqrt(years) / 2):
            rows = range(len(times), len(times) + count)
            times += [(start + span * (n + 1) / count, unpaid) for n in range(count)]
            fine += zip(rows, repeat(_normal_weights(span / count / years)))
            coarse += zip(rows[1::2], repeat(_normal_weights(2 * span / count / years)))
        paid = amount * math.exp(-rate * due)
        if amount or not count:
            # One step covers the rest. A put is exercised after the drop, and a call before it.
            fine.append((len(times), _normal_weights((due - start - span) / years)))
            coarse.append(fine[-1])
            times.append((due, unpaid - paid if interest else unpaid))
        start, unpaid = due, unpaid - paid
    columns = np.array(times)
    return _Schedule(columns[:, :1], columns[:, 1:], fine, coarse)


def _normal_weights(variance: float) -> _Array:
    """The chances of moving each number of nodes, in a step with this share of the variance."""
    in_nodes = variance / NODE_SPACING**2
    if in_nodes < 0.6:  # Too short a step to sample the density.
        return np.array([in_nodes / 2, 1 - in_nodes, in_nodes / 2])
    reach = min(math.ceil(5.5 * math.sqrt(in_nodes)), len(_NODES) // 2)
    weights = np.exp(-(np.arange(-reach, reach + 1) ** 2) / (2 * in_nodes))
    return np.asarray(weights / weights.sum())
