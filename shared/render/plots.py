"""Coordinates for curves and earnings charts, in percent so that they fit any screen."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate, chain
from typing import NamedTuple

from shared.trading.confidence_intervals import Mean
from shared.views.earnings_study import Quarter
from shared.views.scorecard import Scorecard
from shared.views.scorecard_sections import WAYS

_MAX_SPANS = 200  # A long curve keeps the highest and lowest point of each.
_MAX_TICKS = 5
_MAX_STEPS = 5  # Between grid lines.


class Plot(NamedTuple):
    lines: list[tuple[str, str]]  # Each curve's CSS class and SVG points.
    levels: list[tuple[float, float]]  # Grid lines, as (value, y).
    ticks: list[tuple[str, float]]  # Months or years, as (label, x).
    first: date
    last: date


class Series(NamedTuple):
    style: str  # A CSS class.
    name: str
    days: Sequence[date]
    totals: Sequence[float]
    drawdowns: Sequence[float] = ()

    @property
    def total_r(self) -> float:
        return self.totals[-1] if self.totals else 0

    @property
    def worst_r(self) -> float:
        return max(self.drawdowns, default=0)


class Chart(NamedTuple):
    """The scale of an earnings chart, with zero in the middle."""

    limit_pct: float
    slot: float  # The width of one quarter.

    def y(self, pct: float) -> float:
        return round(50 - 50 * max(-1, min(1, pct / self.limit_pct)), 2)

    def x(self, index: float) -> float:
        return round((index + 0.5) * self.slot, 2)


def series_of(card: Scorecard, way: str) -> Series:
    curves = card.curves
    return Series(way, WAYS[way], curves.days, curves.total_r[way], curves.drawdown_r[way])


def ways(card: Scorecard) -> list[Series]:
    """Beside a trader's few Takes, every signal would flatten the other curves."""
    unused = "every_signal" if card.has_answers else "trader"
    return [series_of(card, way) for way in WAYS if way != unused]


def against_random(card: Scorecard) -> dict[str, list[Series]]:
    return {
        strategy: [
            Series("random", "Random entries", each.days, each.total_r["random"]),
            Series("own", "The strategy", each.days, each.total_r["strategy"]),
        ]
        for strategy, each in card.strategy_curves.items()
        if each.days
    }


def totals(series: Sequence[Series]) -> Plot | None:
    return _plot([(each.style, each.days, each.totals) for each in series])


def drawdowns(series: Sequence[Series]) -> Plot | None:
    curves = [(each.style, each.days, [-r for r in each.drawdowns]) for each in series]
    return _plot(curves, steps=4, is_below_zero=True)


def equity_curve(profits: Mapping[date, Decimal]) -> Plot | None:
    days = sorted(profits)
    return _plot([("equity", days, list(map(float, accumulate(profits[day] for day in days))))])


def _plot(
    curves: Sequence[tuple[str, Sequence[date], Sequence[float]]],
    steps: int = _MAX_STEPS,
    is_below_zero: bool = False,
) -> Plot | None:
    """Every curve starts from zero, on the day before the first result."""
    if not (curves := [(style, days, values) for style, days, values in curves if days]):
        return None
    first = min(days[0] for _, days, _ in curves) - timedelta(days=1)
    last = max(days[-1] for _, days, _ in curves)
    every = [0.0, *chain.from_iterable(values for _, _, values in curves)]
    levels = _round_levels(min(-1 if is_below_zero else 0, *every), max(every), steps)
    days_wide, top, height = (last - first).days, levels[-1], levels[-1] - levels[0]

    def x(day: date) -> float:
        return 100 * (day - first).days / days_wide

    def y(r: float) -> float:
        return 100 * (top - r) / height

    def points(days: Sequence[date], values: Sequence[float]) -> str:
        kept = [(first, 0.0), *((days[n], values[n]) for n in _extremes(values))]
        return " ".join([f"{x(day):.2f},{y(value):.2f}" for day, value in kept])

    lines = [(style, points(days, values)) for style, days, values in curves]
    ticks = [(label, round(x(day), 2)) for label, day in _ticks(first, last)]
    return Plot(lines, [(level, round(y(level), 2)) for level in levels], ticks, first, last)


def _extremes(values: Sequence[float]) -> list[int]:
    """The indexes to draw. No peak or trough is lost, however long the curve is."""
    kept, size = {len(values) - 1}, math.ceil(len(values) / _MAX_SPANS)
    for start in range(0, len(values), size):
        span = values[start : start + size]
        kept.update((start + span.index(min(span)), start + span.index(max(span))))
    return sorted(kept)


def _ticks(first: date, last: date) -> list[tuple[str, date]]:
    """Evenly spaced months or years. A period with under two is labelled by its ends instead."""
    months = range(first.year * 12 + first.month, last.year * 12 + last.month)
    step = next(n for n in (1, 2, 3, 6, *range(12, 24_000, 12)) if len(months) <= n * _MAX_TICKS)
    days = [date(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
    label = "%Y" if step >= 12 else "%b '%y"
    return [(f"{day:{label}}", day) for day in days] if len(days) > 1 else []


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


def _round_levels(lowest: float, highest: float, steps: int) -> list[float]:
    least = max(highest - lowest, steps) / steps
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)
    bottom = math.floor(lowest / step)
    return [n * step for n in range(bottom, max(math.ceil(highest / step), bottom + 1) + 1)]
