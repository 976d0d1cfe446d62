"""A point of evidence, and what each kind weighs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from services.committee.evaluation import stale_label
from shared.events.base import Direction

# These are judgement. They were not fitted to outcomes.
WEIGHTS = {
    "strong_alert": 3,
    "good_alert": 2,
    "fair_alert": 1,
    "prequalified_alert": 2,
    "major_bias": 2,
    "minor_bias": 1,
    "moving_average": 1,
    "long_trend": 3,  # As much as all three averages, which it replaces.
    "stretched": 2,
    "very_stretched": 4,
    "rsi": 1,
    "breakout": 1,
    "volume": 1,
    "relative_strength": 1,
    "calm_vix": 1,
    "high_vix": 1,
    "defcon_yellow": 1,
    "defcon_orange": 2,
    "defcon_red": 3,
    "stress_breaker": 2,
    "easing_breaker": 1,
}

SIDES: dict[int, Direction] = {1: "BULLISH", -1: "BEARISH"}


class Point(NamedTuple):
    side: Direction
    weight: float
    text: str  # A clause that states the fact, with its numbers.
    summary: str  # A short name for it, which PIVOT uses.
    stale: bool

    def times(self, factor: float) -> "Point":
        return self._replace(weight=self.weight * factor)


def point(name: str, side: Direction, text: str, summary: str, stale: bool = False) -> Point:
    label = stale_label(stale)
    return Point(side, WEIGHTS[name], text + label, summary + label, stale)


def weight_of(points: Iterable[Point]) -> float:
    return sum(each.weight for each in points)


def grade_of(value: float, grades: Mapping[str, float]) -> str | None:
    """The first grade whose minimum the value reaches."""
    return next((name for name, least in grades.items() if value >= least), None)
