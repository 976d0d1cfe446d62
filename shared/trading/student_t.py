"""Student's t distribution, which the standard library lacks and scipy is too heavy for."""

import math
from collections.abc import Callable
from functools import cache


def p_value(t: float, df: int) -> float:
    """Return the two-sided p-value, from the exact finite series."""
    angle = math.atan(abs(t) / math.sqrt(df))
    is_odd, cosine = df % 2, math.cos(angle)
    term, series = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, df - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * series
    return max(1 - ((angle + inside) * 2 / math.pi if is_odd else inside), 0.0)


@cache
def critical_t(alpha: float, df: int) -> float:
    return inverse(lambda t: 1 - p_value(t, df), 1 - alpha)


def inverse(rising: Callable[[float], float], target: float) -> float:
    """The number above zero at which a rising function reaches the target, by bisection."""
    low, high = 0.0, 1.0
    while rising(high) < target:
        low, high = high, 2 * high
    while high - low > 1e-7 * max(high, 1):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return high
