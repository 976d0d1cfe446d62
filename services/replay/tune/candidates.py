"""The patterns that a fit looks for, and the changes of settings that would act on each."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from services.replay.tune.comparison import MIN_CHANGED
from services.replay.tune.trades import DESK, THRESHOLDS, WEIGHTS, Flags, Floats, Trades, Values
from shared.config.weights import CONCERN_COSTS, MAX_WEIGHT

MIN_TRADES = 100  # Cards to fit anything, and for a strategy to get settings of its own.
MAX_STRATEGIES = 10  # The busiest. The others share the desk's settings.

_WEIGHT_STEPS = (1, 2, 4)
_REGIME_STEPS = (5, 10)  # The largest outweighs nearly any evidence.
_MOSTLY = 0.7
_ANY = ("any_alert",)
_MARKETS = [("in_toro_major", "in_toro_minor"), ("in_neutral",), ("in_ursa_major", "in_ursa_minor")]
_LEVELS = [(key,) for key in WEIGHTS if key.startswith("in_") and (key,) not in _MARKETS]
_EVIDENCE = [key for key in WEIGHTS if not key.startswith(("in_", "any_", "take_"))]
_MINIMUMS = dict.fromkeys(THRESHOLDS, (50, 60, 70, 80, 90)) | {"min_confidence": (0.75, 0.8, 0.9)}


class Family(NamedTuple):
    name: str
    share: float  # Of the chance of a false claim, which its candidates split evenly.
    needs_no_card: bool  # So rejected alerts, which are graded too, also count.
    for_gains: float = 0.5  # Of its share. The rest goes to finding that the pattern loses.


_MARKET = Family("a strategy in a bullish, neutral or bearish market", 0.72, True, 0.75)
_BROAD = Family("a whole strategy, or a whole market", 0.07, True)
_LEVEL = Family("one level of the bias or DEFCON", 0.08, True)
_DESK_EVIDENCE = Family("the desk's evidence and gates", 0.08, False)
_OWN_EVIDENCE = Family("a strategy's evidence and gates", 0.05, False)


class State(NamedTuple):
    """The settings, and what they make of each card."""

    cards: Trades
    values: Values  # All of the desk's, and those that a strategy sets for itself.
    margin: Floats
    may_take: Flags

    @classmethod
    def of(cls, cards: Trades, values: Values) -> "State":
        return cls(cards, values, cards.margin, cards.may_take)

    @property
    def takes(self) -> Flags:
        return self.may_take & (self.margin > -1e-9)

    def value(self, strategy: str, key: str) -> float:
        return self.values.get((strategy, key), self.values[DESK, key])

    def after(self, move: Values) -> "State":
        """An estimate that ignores the duplicate gate and the caps. The walk forward does not."""
        state = self
        for (strategy, key), value in move.items():
            rows, column = _rows(self.cards, state.values, strategy, key), self.cards.column(key)
            if key in THRESHOLDS:
                state = state._replace(may_take=state.may_take & ~(rows & (column < value)))
            else:
                step = value - state.value(strategy, key)
                state = state._replace(margin=state.margin + rows * column * step)
            state = state._replace(values={**state.values, (strategy, key): value})
        return state

    def distance(self, move: Values) -> float:
        return sum(abs(value - self.value(*setting)) for setting, value in move.items())

    def shift(self, strategy: str, keys: tuple[str, ...], step: float) -> Values:
        """A move of these weights, within their limits."""
        move = {}
        for key in keys:
            least = 0 if key in CONCERN_COSTS else -MAX_WEIGHT
            value = min(max(self.value(strategy, key) + step, least), MAX_WEIGHT)
            move[strategy, key] = round(value, 6)
        return move


class Candidate(NamedTuple):
    family: Family
    strategy: str
    keys: tuple[str, ...]
    feature: Floats  # For each alert or each card. If it predicts R, the settings should rise.
    minimum: float | None = None  # For a threshold.

    def moves(self, state: State, sign: int) -> Iterator[Values]:
        if self.minimum is not None:
            if sign > 0 and self.minimum > state.value(self.strategy, self.keys[0]):
                yield {(self.strategy, self.keys[0]): self.minimum}
            return
        for step in _REGIME_STEPS if self.family.needs_no_card else _WEIGHT_STEPS:
            yield state.shift(self.strategy, self.keys, sign * step)
        if self.family.needs_no_card and sign > 0 and self._is_mostly_taken(state):
            for step in _REGIME_STEPS:  # With little left to add, count against every other alert.
                against = state.shift(DESK, _ANY, -step)
                yield {**against, **state.after(against).shift(self.strategy, self.keys, step * 2)}

    def _is_mostly_taken(self, state: State) -> bool:
        raised = state.after(state.shift(self.strategy, self.keys, 1))
        rows = state.may_take & (raised.margin > state.margin)
        return bool(state.takes[rows].sum() > _MOSTLY * rows.sum())


def candidates(trades: Trades, values: Values) -> Iterator[Candidate]:
    """Each pattern that tells enough trades from the rest, once."""
    seen = set()
    for each in _every_candidate(trades, values):
        rarer = min(np.count_nonzero(each.feature != usual) for usual in (0, each.feature.max()))
        if rarer >= MIN_CHANGED and (key := each.feature.tobytes()) not in seen:
            seen.add(key)
            yield each


def _every_candidate(trades: Trades, values: Values) -> Iterator[Candidate]:
    cards = trades.where(trades.has_card)
    busiest = Counter(cards.strategy.tolist()).most_common(MAX_STRATEGIES)
    for name in (DESK, *(name for name, count in busiest if count >= MIN_TRADES)):
        is_one = bool(name) or len(busiest) == 1  # A lone strategy is tuned as the desk.
        for keys in (_ANY, *_MARKETS, *_LEVELS):
            parts = [_rows(trades, values, name, key) * trades.column(key) for key in keys]
            family = _LEVEL if keys in _LEVELS else _MARKET if is_one and keys != _ANY else _BROAD
            yield Candidate(family, name, keys, np.sum(parts, 0))
        family = _OWN_EVIDENCE if name else _DESK_EVIDENCE
        for key in _EVIDENCE:
            if (column := cards.column(key)).any():
                yield Candidate(family, name, (key,), _rows(cards, values, name, key) * column)
        for key, minimums in _MINIMUMS.items():  # A rejected alert has no call, so gates only rise.
            rows, column = _rows(cards, values, name, key), cards.column(key)
            for each in minimums:
                yield Candidate(family, name, (key,), -(rows & (column < each)).astype(float), each)


def _rows(trades: Trades, values: Values, strategy: str, key: str) -> Flags:
    """The trades that a setting applies to: the desk's does not where a strategy has its own."""
    if strategy:
        own: Flags = trades.strategy == strategy
        return own
    return ~np.isin(trades.strategy, [name for name, each in values if name and each == key])
