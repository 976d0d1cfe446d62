"""Turns fitted values into rules, and into the text of a rules file."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from services.replay.tune.trades import DESK, THRESHOLDS, Setting, Values
from shared.config.rules import Rules, StrategyRules, fold_name
from shared.config.rules_file import overlay
from shared.config.rules_text import edit_rules_text
from shared.config.strategies import BUILT_IN, FALLBACK, checked_strategies, entry_of
from shared.config.weights import merge_weights
from shared.events.alerts import Signal
from shared.trading.strategies import Strategy


def table_name(signal: Signal, strategy: Strategy) -> str:
    """The `[strategies]` entry for a signal's own settings, which may not be declared yet."""
    if strategy.name == FALLBACK and signal.strategy and _can_declare(signal.strategy):
        return fold_name(signal.strategy)
    return strategy.name


@lru_cache(maxsize=1024)
def _can_declare(name: str) -> bool:
    try:
        checked_strategies({fold_name(name): StrategyRules()})
    except ValueError:
        return False
    return fold_name(name) not in BUILT_IN


def current_values(rules: Rules, strategies: Iterable[str]) -> dict[Setting, float]:
    """All of the desk's settings that can be fitted, and those that each strategy sets itself."""
    desk = merge_weights(rules.weights) | {key: getattr(rules.gates, key) for key in THRESHOLDS}
    values = {(DESK, key): value for key, value in desk.items()}
    for name in strategies:
        own = _inherited(name, rules) or msgspec.to_builtins(entry_of(name, rules))
        keys = own.get("weights", {}) | {key: own[key] for key in THRESHOLDS if key in own}
        values |= {(name, key): value for key, value in keys.items()}
    return values


def place_of(setting: Setting) -> list[str]:
    """The names of the tables that hold it, the outermost first."""
    strategy, key = setting
    if key in THRESHOLDS:
        return ["strategies", strategy] if strategy else ["gates"]
    return ["strategies", strategy, "weights"] if strategy else ["weights"]


def proposed_rules(rules: Rules, values: Values) -> Rules:
    return overlay(rules, _tables(rules, values))


def proposed_text(text: str, rules: Rules, values: Values) -> str:
    """`text` is the file that gave `rules`. Its other settings are kept, and so are comments."""
    return edit_rules_text(text, _tables(rules, values))


def differing_tables(one: Rules, other: Rules) -> list[str]:
    """The names of the top-level tables in which two sets of rules differ."""
    return [name for name in one.__struct_fields__ if getattr(one, name) != getattr(other, name)]


def _tables(rules: Rules, values: Values) -> dict[str, Any]:
    """A threshold declares its strategy, and a weight does not."""
    declared = [name for name, key in values if name and key in THRESHOLDS]
    new = {name: kept for name in declared if (kept := _inherited(name, rules))}
    tables: dict[str, Any] = {"strategies": new} if new else {}
    for setting, value in values.items():
        table = tables
        for name in place_of(setting):
            table = table.setdefault(name, {})
        table[setting[1]] = int(value) if value == int(value) else value
    return tables


def _inherited(name: str, rules: Rules) -> dict[str, Any]:
    """What an undeclared strategy has from `custom`, and would lose once it is declared."""
    entry = {fold_name(key): each for key, each in rules.strategies.items()}.get(fold_name(name))
    if name in BUILT_IN or (entry and not entry.has_only_weights):
        return {}
    keys: dict[str, Any] = msgspec.to_builtins(entry_of(FALLBACK, rules))
    if entry:
        keys["weights"] = keys.get("weights", {}) | msgspec.to_builtins(entry.weights)
    return {key: value for key, value in keys.items() if key not in ("names", "message")}
