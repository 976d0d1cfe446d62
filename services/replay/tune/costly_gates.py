"""Finds gates that reject good trades. A rejected alert has a grade, but no call to redo."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from services.replay.tune.comparison import MIN_CHANGED, Comparison
from services.replay.tune.trades import Trades
from shared.events import base
from shared.trading.confidence_intervals import round_statistic

ALPHA = 0.02  # For all the gates together.


class CostlyGate(base.Record, frozen=True, kw_only=True):
    gate: str
    rejected: int
    mean_r: float
    admitted_mean_r: float


def costly_gates(trades: Trades, gates: Mapping[str, str]) -> list[CostlyGate]:
    """Those whose rejects made money, and beat the admitted alerts by more than luck would give.

    `gates` has the gate that rejects each signal id.
    """
    stopped_by = np.array([gates.get(each, "") for each in trades.id.tolist()])
    admitted = stopped_by == ""
    names, counts = np.unique(stopped_by[~admitted], return_counts=True)
    tested = names[counts >= MIN_CHANGED].tolist() if admitted.sum() >= MIN_CHANGED else []
    found = []
    for gate in tested:
        rejected = stopped_by == gate
        both = rejected | admitted
        z = Comparison(trades.where(both)).predicts(1.0 * rejected[None, both])[0]
        mean, usual = (round_statistic(float(trades.r[x].mean())) for x in (rejected, admitted))
        if z > NormalDist().inv_cdf(1 - ALPHA / len(tested)) and mean > max(usual, 0):
            count = int(rejected.sum())
            found.append(CostlyGate(gate=gate, rejected=count, mean_r=mean, admitted_mean_r=usual))
    return found
