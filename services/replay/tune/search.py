"""Fits the settings by forward selection: find what best predicts R, then move its setting.

A setting keeps its value unless the evidence for moving it is more than so many tries would give
by luck. Of two moves that do about as well, the smaller wins.
"""

from collections import Counter
from math import erfc
from typing import NamedTuple

import numpy as np

from services.replay.tune.candidates import MIN_TRADES, Candidate, State, candidates
from services.replay.tune.comparison import Comparison
from services.replay.tune.trades import Floats, Setting, Trades, Values

MAX_STEPS = 4
_BATCH = 32  # Patterns that are tested at once, to bound memory.
_SHRINKAGE = 0.02  # Taken off a move's z score for each point of weight.
_LATER_ALPHA = 0.02  # So that a lucky change does not ride on the first one's merit.


class Fit(NamedTuple):
    values: dict[Setting, float]  # Only those that changed.
    tried: int
    p_value: float | None  # Of the strongest pattern that it used, adjusted for all that it tried.


def fit(trades: Trades, current: Values, alpha: float) -> Fit:
    """`alpha` is how many patterns may be expected to pass by luck, of all that are tried."""
    cards = trades.where(trades.has_card)
    if len(cards.r) < MIN_TRADES:
        return Fit({}, 0, None)
    left = list(candidates(trades, current))
    tried, in_family = len(left), Counter(each.family for each in left)
    total = sum(family.share for family in in_family)
    tries = np.array([in_family[each.family] * total / each.family.share for each in left])
    state, comparison, first_p = State.of(cards, current), Comparison(cards), None
    for _ in range(min(MAX_STEPS, tried)):
        z, comparisons = _scores(trades, left)
        adjusted = tries * [_p_value(*each) for each in zip(left, z, strict=True)]  # Bonferroni.
        best = int(adjusted.argmin())
        if adjusted[best] > (alpha if first_p is None else min(alpha, _LATER_ALPHA)):
            break
        found, tries = left.pop(best), np.delete(tries, best)
        if moved := _best_move(comparison, state, found, 1 if z[best] > 0 else -1):
            state, first_p = moved, first_p or max(float(adjusted[best]), 1e-9)
        rows = slice(None) if found.family.needs_no_card else trades.has_card
        r = trades.r.copy()  # What is left to explain.
        r[rows] -= comparisons[found.family.needs_no_card].slope(found.feature) * found.feature
        trades = trades._replace(r=r)
    values = {each: value for each, value in state.values.items() if value != current.get(each)}
    return Fit(values, tried, first_p)


def _p_value(candidate: Candidate, z: float) -> float:
    share = candidate.family.for_gains if z > 0 else 1 - candidate.family.for_gains
    return erfc(abs(z) / 2**0.5) / 2 / share


def _scores(trades: Trades, left: list[Candidate]) -> tuple[Floats, dict[bool, Comparison]]:
    """The z score of each, and the comparisons on every alert and on the cards alone."""
    z = np.zeros(len(left))
    comparisons = {True: Comparison(trades), False: Comparison(trades.where(trades.has_card))}
    for kind, comparison in comparisons.items():
        rows = [n for n, each in enumerate(left) if each.family.needs_no_card == kind]
        for batch in (rows[n : n + _BATCH] for n in range(0, len(rows), _BATCH)):
            z[batch] = comparison.predicts(np.array([left[n].feature for n in batch]))
    return z, comparisons


def _best_move(comparison: Comparison, state: State, found: Candidate, sign: int) -> State | None:
    if not (moves := list(found.moves(state, sign))):
        return None
    states = [state.after(each) for each in moves]
    after = np.array([each.takes for each in states])
    z = comparison.improves(state.takes, after) * comparison.pays(state.takes, after)
    sizes = np.array([state.distance(each) for each in moves])
    best = int(np.where(z > 0, z - _SHRINKAGE * sizes, -np.inf).argmax())
    return states[best] if z[best] > 0 else None
