"""Finds a signal's strategy in the rules, and the settings that follow from it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from shared.config.rules import GateRules, OptionRules, RiskRules, Rules, StrategyRules, fold_name
from shared.config.strategies import (
    BUILT_IN,
    FALLBACK,
    merge_entries,
    names_of,
    override,
)
from shared.config.weights import WeightRules, merge_weights
from shared.events.alerts import Signal
from shared.trading.holding import default_hold


class Strategy(NamedTuple):
    """The settings in force for one signal."""

    name: str  # Of its entry in `[strategies]`.
    is_declared: bool  # The entry claimed the signal by its name, and not by its alert type.
    own: StrategyRules  # A key that is None is left to the desk's rules.
    gates: GateRules  # The desk's, with the strategy's own keys instead where it has them.
    risk: RiskRules  # Likewise.
    options: OptionRules
    weights: Mapping[str, float]


def strategy_for(signal: Signal, rules: Rules) -> Strategy:
    """The entry that claims the signal's name, over the entry of its alert type.

    A declared strategy takes nothing from `custom`, which is only for undeclared ones.
    """
    named = _entry_name(signal, rules)
    declared = named if named and not rules.strategies[named].has_only_weights else None
    kinds = [] if declared and signal.alert_type == FALLBACK else [signal.alert_type]
    names = filter(None, (*kinds, named))
    layers = [table.get(name) for name in names for table in (BUILT_IN, rules.strategies)]
    name = declared or signal.alert_type
    merged = _merge(rules.gates, rules.risk, rules.options, rules.weights, *layers)
    return Strategy(name, declared is not None, *merged)


def stamp(signal: Signal, strategy: Strategy) -> Signal:
    """Record on the signal what its grade depends on, so that later rules cannot change it."""
    return replace(
        signal,
        declared=strategy.name if strategy.is_declared else None,
        hold=strategy.own.hold or default_hold(signal.timeframe),
        style=strategy.own.style or "trend",
    )


def runs_on(entry: StrategyRules, timeframe: str | None) -> bool:
    """Whether an entry takes alerts of this timeframe."""
    return not entry.timeframes or timeframe in entry.timeframes


def _entry_name(signal: Signal, rules: Rules) -> str | None:
    """Of the entries with the signal's name, at most one runs on its timeframe.

    If none does, the first still claims it, so that it is rejected and not admitted as `custom`.
    """
    if not signal.strategy:
        return None
    sent, entries = fold_name(signal.strategy), rules.strategies
    candidates = rules.strategies_by_name.get(sent, ())
    named = [name for name in candidates if sent in names_of(name, entries[name])]
    return max(named, key=lambda name: runs_on(entries[name], signal.timeframe), default=None)


@lru_cache(maxsize=1024)
def _merge(
    gates: GateRules,
    risk: RiskRules,
    options: OptionRules,
    weights: WeightRules,
    *layers: StrategyRules | None,
) -> tuple[StrategyRules, GateRules, RiskRules, OptionRules, Mapping[str, float]]:
    own = merge_entries(*layers)
    own_gates = override(gates, replace(own, daily_cap=None))
    own_weights = merge_weights(weights, *(layer.weights for layer in layers if layer))
    return own, own_gates, override(risk, own), override(options, own), own_weights
