"""Tests of what predicts a trade's result, and of whether other rules pick better trades.

A trade is compared only with others of its side and about its hold, so taking more trades, fewer,
or more of one side earns nothing in a drifting market. `docs/dev/testing.md` gives the method.
"""

from collections import Counter

import numpy as np

from services.replay.tune.trades import Flags, Floats, Trades
from shared.trading.confidence_intervals import MIN_BLOCKS, block_length, block_starts

MIN_CHANGED = 20  # Calls.
_HOLD_CLASSES = (1, 8, 30)  # In days.
_NEIGHBOURS = 8
_SPILLOVER = 1.5  # Trades run on into the next block, so blocks show only a part of the overlap.
_TINY = 1e-9


class Comparison:
    """Each method takes one row for each thing to test, with one column for each trade."""

    def __init__(self, trades: Trades) -> None:
        holds = np.digitize(trades.hold, _HOLD_CLASSES)
        classes = 2 * holds + trades.is_long
        self._groups = (classes[:, None] == np.unique(classes)).astype(float)
        self._sizes = self._groups.sum(axis=0)
        excess = self._centred(trades.r)
        self._excess = self._centred(_without_market(trades, excess, holds))
        self._r = trades.r - excess + self._excess
        self._starts = first_of_each_block(trades)

    def predicts(self, features: Floats) -> Floats:
        """The z score of the slope of R on each feature."""
        return self._z(self._centred(features))

    def slope(self, feature: Floats) -> float:
        centred = self._centred(feature)
        return float(centred @ self._excess / (centred @ centred))

    def improves(self, before: Flags, after: Flags) -> Floats:
        """The z score of new TAKEs, against changing as many calls at random.

        Added TAKEs are set against the average card, and dropped ones against the new TAKEs.
        """
        groups, either = self._groups, after | before
        kept = (after @ groups) / np.maximum(either @ groups, 1) @ groups.T
        z = self._z(self._centred((after & ~before).astype(float)) + after - either * kept)
        return np.where((after != before).sum(axis=1) >= MIN_CHANGED, z, 0)

    def pays(self, before: Flags, after: Flags) -> Flags:
        """Whether the new TAKEs make more for their risk: total R over the root of their count."""
        return after.any(axis=1) & (_per_risk(after, self._r) > _per_risk(before, self._r))

    def _centred(self, values: Floats) -> Floats:
        centred: Floats = values - (values @ self._groups / self._sizes) @ self._groups.T
        return centred

    def _z(self, contrast: Floats) -> Floats:
        """For the sum of the results, each times its contrast. Zero if it has too few blocks."""
        squares = contrast**2
        gains = np.add.reduceat(contrast * self._excess, self._starts, axis=1)
        sizes = np.add.reduceat(squares, self._starts, axis=1)
        gain, size = gains.sum(axis=1), sizes.sum(axis=1) + _TINY
        shares = sizes / size[:, None]
        blocks = 1 / ((shares**2).sum(axis=1) + _TINY)  # Uneven ones count for less.

        alone = np.maximum(squares @ self._excess**2, size * self._excess.var()) + _TINY
        by_block = ((gains - shares * gain[:, None]) ** 2 / (1 - shares + _TINY)).sum(axis=1)
        overlap = _SPILLOVER * np.maximum(by_block - alone, 0)
        # Satterthwaite's degrees of freedom: only the overlap's part rests on a few blocks. That
        # part is taken to be at least half, as so few blocks may hide it.
        df = np.maximum(blocks - 1, 1) * ((alone + overlap) / (alone / 2 + overlap)) ** 2
        t = gain / np.sqrt(alone + overlap)
        z = np.sign(t) * np.sqrt((df - 0.5) * np.log1p(t**2 / df))
        return np.where((blocks >= MIN_BLOCKS) & (size > 1), z, 0)


def first_of_each_block(trades: Trades) -> list[int]:
    """The rows that start a block of time as long as the holds, or a day for day trades."""
    days = trades.at.astype(int)
    length = 1 if trades.hold.max() < 1 else block_length(Counter(trades.hold.tolist()))
    rows: list[int] = np.searchsorted(days, block_starts(days.tolist(), length)).tolist()
    return rows


def _without_market(trades: Trades, excess: Floats, classes: np.ndarray) -> Floats:
    """Take out of each result the part that it shares with the next few trades of its hold.

    Never the earlier ones: their results are in the prices that a card's evidence came from, so
    any evidence of a trend would seem to predict a reversal.
    """
    market, sides = np.zeros(len(excess)), np.where(trades.is_long, 1, -1)
    for each in np.unique(classes):
        rows = np.flatnonzero(classes == each)
        ends = np.searchsorted(trades.at[rows], trades.at[rows] + trades.hold[rows] / 2, "right")
        nexts = np.arange(1, len(rows) + 1)
        totals = np.append(0, (sides * excess)[rows].cumsum())
        market[rows] = (totals[np.minimum(ends, nexts + _NEIGHBOURS)] - totals[nexts]) / _NEIGHBOURS
    market *= sides
    slope = float(np.clip(market @ excess / (market @ market + _TINY), 0, 1))
    return excess - slope * market


def _per_risk(takes: Flags, r: Floats) -> Floats:
    ratio: Floats = takes @ r / np.sqrt(np.maximum(takes.sum(axis=-1), 1))
    return ratio
