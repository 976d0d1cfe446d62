"""Running totals of R and their drawdowns, by the day on which each trade ended."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shared.views.scorecard import Curves
from shared.views.scorecard_groups import Group, running_totals

_Array = NDArray[Any]


def curves_of(ways: Mapping[str, Group]) -> Curves:
    trades = {name: way.trades() for name, way in ways.items()}
    ended = {name: each.columns.ended_day[each.rows] for name, each in trades.items()}
    # Without counts, it imports numpy.ma.
    days, _ = np.unique(np.concatenate([*ended.values()]), return_counts=True)
    totals, drawdowns = {}, {}
    for name, (columns, rows) in trades.items():
        last, total, drawdown = running_totals(columns.r[rows], columns.ended_minute[rows])
        on = ended[name][last]
        deepest = _at_end_of(days, on, drawdown)
        np.maximum.at(deepest, days.searchsorted(on), drawdown)
        totals[name], drawdowns[name] = _rounded(_at_end_of(days, on, total)), _rounded(deepest)
    return Curves(_dates(days), totals, drawdowns)


def curves_against_random(strategy: Group) -> Curves:
    """A pair counts on the day on which the strategy's own trade ended."""
    columns, rows = strategy.trades()
    rows = rows[~np.isnan(columns.random_r[rows])]
    days, index = np.unique(columns.ended_day[rows], return_inverse=True)
    rs = {"strategy": columns.r[rows], "random": columns.random_r[rows]}
    return Curves(
        _dates(days), {name: _rounded(np.bincount(index, r).cumsum()) for name, r in rs.items()}
    )


def _at_end_of(days: _Array, on: _Array, values: _Array) -> _Array:
    """Each day's latest value, or zero before the first."""
    return np.append(0.0, values)[on.searchsorted(days, "right")]


def _rounded(values: _Array) -> list[float]:
    rounded: list[float] = (values.round(4) + 0.0).tolist()
    return rounded


def _dates(days: _Array) -> list[date]:
    return list(map(date.fromordinal, days.tolist()))
