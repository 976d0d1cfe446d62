"""A point of evidence. Which points are found never depends on the trader's weights."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from shared.config.weights import POINT_WEIGHTS
from shared.events.base import Direction

SIDES: dict[int, Direction] = {1: "BULLISH", -1: "BEARISH"}

# A clause that states the fact with its numbers, and a short name for it, which PIVOT uses.
Words = tuple[str, str]


class Point(Struct, frozen=True):
    name: str  # Its key in `[weights]`.
    side: Direction
    words: Callable[[], Words]  # Called only for a point that a card cites.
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
