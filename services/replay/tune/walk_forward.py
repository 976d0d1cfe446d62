"""Fits on the past and decides the alerts that came next, again and again, then gives a verdict.

`better` needs two things. A pattern in the whole record must be beyond luck, allowing for all that
were tried. And the earlier fits must have picked better trades among alerts that they had not seen:
all of them together, and also just those that made one of the proposed changes.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from math import fsum
from typing import Literal, NamedTuple

import numpy as np

from services.replay.record import Record
from services.replay.tune.candidates import MIN_TRADES
from services.replay.tune.comparison import Comparison, first_of_each_block
from services.replay.tune.costly_gates import CostlyGate, costly_gates
from services.replay.tune.proposal import current_values, place_of, proposed_rules
from services.replay.tune.replay import (
    first_evidence,
    in_days,
    read_trades,
    rejudge,
    taken_ids,
)
from services.replay.tune.search import fit
from services.replay.tune.trades import DESK, Flags, Trades, Values
from shared.config.rules import Rules
from shared.events import base
from shared.events.verdicts import SignalVerdict
from shared.trading.confidence_intervals import round_statistic

ALPHA = 0.1  # The walk forward must agree too, which brings false claims under one in twenty.
FOLD_ALPHA = 2.5  # An earlier fit has less to go on, so it acts on its best guess much sooner.
MIN_UNSEEN_BLOCKS = 6
_FIRST_FOLD, _GROWTH = 150, 1.2  # A fit at 150 alerts, and whenever the record has grown a fifth.


class Change(base.Record, frozen=True, kw_only=True):
    table: str
    strategy: str | None
    key: str
    current: float
    proposed: float

    @property
    def direction(self) -> tuple[str, str, bool]:
        """The setting, and whether it rises."""
        return self.table, self.key, self.proposed > self.current


class Fold(base.Record, frozen=True, kw_only=True):
    """One fit, from the grades known at `at`. It decides the alerts until the next one."""

    at: datetime
    trades: int
    tried: int
    changes: list[Change]


class Takes(base.Record, frozen=True, kw_only=True):
    count: int
    total_r: float
    mean_r: float | None


class Unseen(base.Record, frozen=True, kw_only=True):
    """The graded cards that came after the first fit."""

    trades: int
    blocks: int
    current: Takes
    tuned: Takes
    added: Takes
    dropped: Takes
    uncalled: int  # Alerts that the tuned gates admit, but that never had a card to decide again.
    z: float  # Against changing as many calls at random. Zero if too few changed.

    @property
    def made_more(self) -> bool:
        """The tuned TAKEs did, in all or each."""
        was, now = self.current, self.tuned
        return now.total_r > was.total_r or (now.mean_r or 0) > (was.mean_r or 0)


class Tuning(base.Record, frozen=True, kw_only=True):
    verdict: Literal["better", "no better", "too few"]
    trades: int  # Filled and graded, whether admitted or rejected.
    cards: int  # Of those.
    without_evidence: int  # Cards from before the evidence was recorded.
    tried: int = 0  # Patterns, in the fit on the whole record.
    p_value: float | None = None  # Of the best, adjusted for those. None if it is over ALPHA.
    changes: list[Change] = []  # Empty unless it is better.
    unseen: Unseen | None = None
    folds: list[Fold] = []
    costly_gates: list[CostlyGate] = []  # In hindsight. They are reported, and not changed.

    @property
    def values(self) -> Values:
        return {(each.strategy or DESK, each.key): each.proposed for each in self.changes}


class _Calls(NamedTuple):
    """What the fits made of the alerts that followed them."""

    taken: set[str]
    changed: set[str]  # Every alert that was decided under other rules than the current ones.
    uncalled: set[str]


def tune(record: Record, rules: Rules) -> Tuning:
    evidence, (admitted, gates) = first_evidence(record), rejudge(record.verdicts, rules)
    older = sum(card.evidence is None for card in record.cards.values())
    if (trades := read_trades(record, evidence, admitted, rules)) is None:
        return Tuning(verdict="too few", trades=0, cards=0, without_evidence=older)
    trades = trades.known_by(max(in_days(each.known_at) for each in record.grades.values()))
    current = current_values(rules, set(trades.strategy.tolist()))
    taken = taken_ids((v for v in record.verdicts if v.subject in admitted), evidence, rules)

    folds, calls = [], _Calls(set(), set(), set())
    for verdicts in _periods(record.verdicts, rules):
        known = trades.known_by(in_days(at := verdicts[0].at))
        if known.has_card.sum() < MIN_TRADES:
            continue
        values, tried, _ = fit(known, current, FOLD_ALPHA)
        changes = _changes(values, current)
        folds.append(Fold(at=at, trades=len(known.r), tried=tried, changes=changes))
        if values:
            tuned = proposed_rules(rules, values)
            ids, _ = rejudge(verdicts, tuned)
            calls.taken.update(
                taken_ids((v for v in verdicts if v.subject in ids), evidence, tuned)
            )
            calls.changed.update(each.subject for each in verdicts)
            calls.uncalled.update(ids - admitted - evidence.keys())

    later = trades.where(
        trades.has_card & (trades.at >= (in_days(folds[0].at) if folds else np.inf))
    )
    unseen = _unseen(later, taken, calls) if len(later.r) else None
    is_enough = unseen and unseen.trades >= MIN_TRADES and unseen.blocks >= MIN_UNSEEN_BLOCKS
    values, tried, p_value = fit(trades, current, ALPHA)
    changes = _changes(values, current)
    is_ahead = is_enough and unseen and unseen.z > 0 and unseen.made_more
    tested = _tested_on(later, folds, changes)
    is_better = is_ahead and len(tested.r) and _unseen(tested, taken, calls).made_more
    return Tuning(
        verdict="better" if is_better else "no better" if is_enough else "too few",
        trades=len(trades.r),
        cards=int(trades.has_card.sum()),
        without_evidence=older,
        tried=tried,
        p_value=p_value and float(f"{p_value:.3g}"),
        changes=changes if is_better else [],
        unseen=unseen,
        folds=folds,
        costly_gates=costly_gates(trades, gates),
    )


def _periods(verdicts: Sequence[SignalVerdict], rules: Rules) -> Iterator[Sequence[SignalVerdict]]:
    """Each starts with a day, as the gates count days, and no later alert moves that date."""
    days = [rules.gates.day_of(each.at) for each in verdicts]
    starts: list[int] = []
    for n in range(_FIRST_FOLD, len(days)):
        if days[n] != days[n - 1] and (not starts or n >= starts[-1] * _GROWTH):
            starts.append(n)
    return (verdicts[start:end] for start, end in pairwise([*starts, len(days)]))


def _changes(values: Values, current: Values) -> list[Change]:
    return [
        Change(
            table=".".join(place_of((strategy, key))),
            strategy=strategy or None,
            key=key,
            current=current.get((strategy, key), current[DESK, key]),
            proposed=value,
        )
        for (strategy, key), value in values.items()
    ]


def _tested_on(later: Trades, folds: list[Fold], changes: list[Change]) -> Trades:
    """The trades decided by a fit that made one of these changes."""
    wanted = {each.direction for each in changes}
    alike = [n for n, fold in enumerate(folds) if wanted & {c.direction for c in fold.changes}]
    decided_by = np.searchsorted([in_days(fold.at) for fold in folds], later.at, "right") - 1
    return later.where(np.isin(decided_by, alike))


def _unseen(trades: Trades, taken: set[str], calls: _Calls) -> Unseen:
    before, changed, tuned = (
        np.array([each in ids for each in trades.id.tolist()])
        for ids in (taken, calls.changed, calls.taken)
    )
    after, z = np.where(changed, tuned, before), 0.0
    if changed.any():
        comparison = Comparison(trades.where(changed))
        z = float(comparison.improves(before[changed], after[None, changed])[0])
    was, now = _takes(trades, before), _takes(trades, after)
    return Unseen(
        trades=len(trades.r),
        blocks=len(first_of_each_block(trades)),
        current=was,
        tuned=now,
        added=_takes(trades, after & ~before),
        dropped=_takes(trades, before & ~after),
        uncalled=len(calls.uncalled),
        z=round_statistic(z),
    )


def _takes(trades: Trades, rows: Flags) -> Takes:
    count, total = int(rows.sum()), fsum(trades.r[rows])
    mean = round_statistic(total / count) if count else None
    return Takes(count=count, total_r=round_statistic(total), mean_r=mean)
