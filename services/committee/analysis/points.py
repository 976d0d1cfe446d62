"""A point of evidence. Which points are found never depends on the trader's weights."""

from collections.abc import Mapping

from msgspec import Struct

from shared.config.weights import POINT_WEIGHTS
from shared.events.base import Direction

SIDES: dict[int, Direction] = {1: "BULLISH", -1: "BEARISH"}


class Point(Struct, frozen=True):
    name: str  # Its key in `[weights]`.
    side: Direction
    text: str  # A clause that states the fact, with its numbers.
    summary: str  # A short name for it, which PIVOT uses.
    stale: bool = False
    factor: float = 1.0  # How many times its weight it counts.

    @property
    def default_weight(self) -> float:
        """Chooses among points that describe the same thing."""
        return POINT_WEIGHTS[self.name] * self.factor


def grade_of(value: float, grades: Mapping[str, float]) -> str | None:
    """The first grade whose minimum the value reaches."""
    for name, least in grades.items():
        if value >= least:
            return name
    return None
