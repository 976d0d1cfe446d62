"""Coordinates for curves and earnings charts, in percent so that they fit any screen."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from shared.trading.confidence_intervals import Mean
from shared.views.earnings_study import Quarter
from shared.views.scorecard import Curves

_MAX_POINTS = 400
_MAX_STEPS = 5  # Between grid lines.


class Plot(NamedTuple):
    points: dict[str, str]  # SVG polyline points, by curve.
    levels: list[tuple[float, float]]  # Grid lines, as (value, y).
    first: date
    last: date


class Chart(NamedTuple):
    """The scale of an earnings chart, with zero in the middle."""

    limit_pct: float
    slot: float  # The width of one quarter.

    def y(self, pct: float) -> float:
        return round(50 - 50 * max(-1, min(1, pct / self.limit_pct)), 2)

    def x(self, index: float) -> float:
        return round((index + 0.5) * self.slot, 2)


def plot(curves: Curves) -> Plot | None:
    return _plot(curves.days, {k: v for k, v in curves.total_r.items() if k != "every_signal"})


def equity_curve(profits: Mapping[date, Decimal]) -> Plot | None:
    days = sorted(profits)
    return _plot(days, {"equity": list(map(float, accumulate(profits[day] for day in days)))})


def _plot(days: Sequence[date], curves: Mapping[str, Sequence[float]]) -> Plot | None:
    """Every curve starts from zero, on the day before the first result."""
    if not days:
        return None
    days = [days[0] - timedelta(days=1), *days]
    totals = {name: [0.0, *series] for name, series in curves.items()}
    levels = _round_levels(min(map(min, totals.values())), max(map(max, totals.values())))
    kept = [*range(0, len(days) - 1, math.ceil(len(days) / _MAX_POINTS)), len(days) - 1]

    def x(day: date) -> float:
        return round(100 * (day - days[0]) / (days[-1] - days[0]), 2)

    def y(r: float) -> float:
        return round(100 * (levels[-1] - r) / (levels[-1] - levels[0]), 2)

    points = {
        way: " ".join(f"{x(days[n])},{y(series[n])}" for n in kept)
        for way, series in totals.items()
    }
    return Plot(points, [(level, y(level)) for level in levels], days[0], days[-1])


def axis_limit(means: Iterable[Mean]) -> float:
    """The largest distance from zero among a table's whiskers, rounded up."""
    ends = [abs(end or 0) for m in means for end in (m.low, m.high)]
    return math.ceil(2 * max([1.0, *ends])) / 2


def whisker(mean: Mean, limit_r: float) -> tuple[float, ...] | None:
    """The positions of the low end, the mean and the high end."""
    if mean.low is None or mean.value is None or mean.high is None:
        return None
    places = (50 + 50 * r / limit_r for r in (mean.low, mean.value, mean.high))
    return tuple(round(min(max(place, 0), 100), 1) for place in places)


def chart(quarters: Sequence[Quarter]) -> Chart | None:
    sizes = [abs(each.move.pct) for each in quarters if each.move]
    if not sizes:
        return None
    sizes += [abs(each.prediction.move_pct) for each in quarters if each.prediction]
    return Chart(2 * max(1, math.ceil(max(sizes) / 2)), 100 / len(quarters))


def _round_levels(lowest: float, highest: float) -> list[float]:
    least = max(highest - lowest, _MAX_STEPS) / _MAX_STEPS
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)
    bottom = math.floor(lowest / step)
    return [n * step for n in range(bottom, max(math.ceil(highest / step), bottom + 1) + 1)]
