"""The graded alerts as arrays, which is all that the search and the statistics see."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shared.config.weights import DEFAULT_WEIGHTS

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Setting = tuple[str, str]  # A strategy's name or DESK, and a key.
Values = Mapping[Setting, float]

DESK = ""
WEIGHTS = tuple(DEFAULT_WEIGHTS)
THRESHOLDS = ("min_score", "counter_bias_score", "min_confidence")


class Trades(NamedTuple):
    """Each array has one row an alert, oldest first. Times are in days."""

    id: NDArray[np.str_]
    at: Floats
    hold: Floats
    known: Floats  # When its grade was known and its whole hold had passed.
    is_long: Flags
    strategy: NDArray[np.str_]
    r: Floats
    has_card: Flags  # If not, its only amounts are the regime's.
    margin: Floats  # Under the current rules: its edge, less the edge that a TAKE needs.
    may_take: Flags  # The current gates admit it, and no concern rules out a TAKE.
    amounts: Floats  # How much of each of WEIGHTS is in the margin.
    scores: Floats  # What each of THRESHOLDS is compared with. Infinite if it does not apply.

    def column(self, key: str) -> Floats:
        if key in THRESHOLDS:
            return self.scores[:, THRESHOLDS.index(key)]
        return self.amounts[:, WEIGHTS.index(key)]

    def where(self, rows: Flags) -> "Trades":
        return Trades._make(column[rows] for column in self)

    def known_by(self, time: float) -> "Trades":
        """Waiting out the whole hold matters: the first grades to arrive are mostly stops."""
        return self.where(self.known <= time)
