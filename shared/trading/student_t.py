"""Student's t distribution, which the standard library lacks and scipy is too heavy for."""

import math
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
    """The t whose p-value is `alpha`, by bisection."""
    low, high = 0.0, 1.0
    while p_value(high, df) > alpha:
        low, high = high, 2 * high
    while high - low > 1e-7 * max(high, 1):
        middle = (low + high) / 2
        low, high = (middle, high) if p_value(middle, df) > alpha else (low, middle)
    return high
