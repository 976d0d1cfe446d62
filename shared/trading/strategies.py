"""Finds a signal's strategy in the rules, and the settings that follow from it."""

from functools import lru_cache
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from shared.config.rules import GateRules, RiskRules, Rules, StrategyRules
from shared.config.strategies import BUILT_IN, FALLBACK, fold_name, names_of
from shared.events.alerts import Signal
from shared.trading.holding import default_hold

Table = TypeVar("Table", bound=msgspec.Struct)


class Strategy(NamedTuple):
    """The settings in force for one signal."""

    name: str  # Of its entry in `[strategies]`.
    is_declared: bool  # The entry claimed the signal by its name, and not by its alert type.
    own: StrategyRules  # A key that is None is left to the desk's rules.
    gates: GateRules  # The desk's, with the strategy's own keys instead where it has them.
    risk: RiskRules  # Likewise.


def strategy_for(signal: Signal, rules: Rules) -> Strategy:
    """The entry that claims the signal's name, over the entry of its alert type.

    A declared strategy takes nothing from `custom`, which is only for undeclared ones.
    """
    declared = _declared_name(signal, rules)
    kinds = [] if declared and signal.alert_type == FALLBACK else [signal.alert_type]
    layers = [layer for name in (*kinds, declared) if name for layer in _layers(name, rules)]
    name = declared or signal.alert_type
    return Strategy(name, declared is not None, *_merge(rules.gates, rules.risk, *layers))


def stamp(signal: Signal, strategy: Strategy) -> Signal:
    """Record on the signal what its grade depends on, so that later rules cannot change it."""
    return replace(
        signal,
        declared=strategy.name if strategy.is_declared else None,
        hold=strategy.own.hold or default_hold(signal.timeframe),
        style=strategy.own.style or "trend",
    )


def runs_on(entry: StrategyRules, timeframe: str | None) -> bool:
    """Whether an entry claims alerts of this timeframe."""
    return not entry.timeframes or timeframe in entry.timeframes


def _declared_name(signal: Signal, rules: Rules) -> str | None:
    """At most one entry fits, because rules in which two could are refused when they load."""
    if signal.strategy:
        sent = fold_name(signal.strategy)
        for name, entry in rules.strategies.items():
            if sent in names_of(name, entry) and runs_on(entry, signal.timeframe):
                return name
    return None


def _layers(name: str, rules: Rules) -> list[StrategyRules]:
    return [table[name] for table in (BUILT_IN, rules.strategies) if name in table]


@lru_cache(maxsize=1024)
def _merge(
    gates: GateRules, risk: RiskRules, *layers: StrategyRules
) -> tuple[StrategyRules, GateRules, RiskRules]:
    own = StrategyRules()
    for layer in layers:
        own = _override(own, layer)
    return own, _override(gates, replace(own, daily_cap=None)), _override(risk, own)


def _override(table: Table, entry: StrategyRules) -> Table:
    given = {key: value for key, value in asdict(entry).items() if value not in (None, ())}
    return replace(table, **{key: given[key] for key in table.__struct_fields__ if key in given})
