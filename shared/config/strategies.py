"""The built-in entries of `[strategies]`, and how entries merge, and their validation."""

from collections.abc import Mapping
from itertools import combinations
from typing import TypeVar

import msgspec
from msgspec.structs import asdict, replace

from shared.config.message_pattern import MAX_PATTERNS, compile_pattern
from shared.config.rules import Rules, StrategyRules, fold_name
from shared.formats.text import one_line
from shared.formats.times import in_largest_unit

Table = TypeVar("Table", bound=msgspec.Struct)

MAX_STRATEGIES = 100
MAX_NAME_LENGTH = 60
# A year in each unit of a hold, on the NYSE's hours.
_LONGEST_HOLD = {"m": 252 * 390, "h": 1638, "d": 252, "w": 52}
# Logs and pages use these names for what is not a strategy.
_RESERVED = ("review", "circuit_breaker")
FALLBACK = "custom"  # The entry for every alert that no other entry claims.


def _pre_qualified(label: str) -> StrategyRules:
    return StrategyRules(label=label, pre_qualified=True, against_bias=True)


BUILT_IN = {
    "cta_scanner": StrategyRules(needs_score=True),
    "sniper": _pre_qualified("Sniper"),
    "scout_early_warning": _pre_qualified("Scout"),
    "exhaustion": _pre_qualified("Exhaustion"),
    "whale_hunter": StrategyRules(needs_screenshot=True),
    "whale_flow_confirmed": _pre_qualified("confirmed whale flow"),
    "ict": StrategyRules(
        scored_by="confidence", needs_score=True, duplicates_by_timeframe=True, expire_candles=0.5
    ),
    FALLBACK: StrategyRules(needs_score=False),
}
# What an alert may call its type instead, without separators.
TYPE_ALIASES = {
    "cta": "cta_scanner",
    "scout": "scout_early_warning",
    "scoutsniper": "scout_early_warning",
    "whale": "whale_hunter",
}
_FULL_NAMES = {name.replace("_", ""): name for name in BUILT_IN} | TYPE_ALIASES


def names_of(name: str, entry: StrategyRules) -> set[str]:
    """The folded names that an entry claims. A built-in's own name is an alert type instead."""
    own = () if fold_name(name) in BUILT_IN else (name,)
    return {fold_name(each) for each in (*own, *entry.names)}


def entry_of(name: str, rules: Rules) -> StrategyRules:
    """The trader's entry of this name, over the built-in one if there is one."""
    return merge_entries(BUILT_IN.get(name), rules.strategies.get(name))


def merge_entries(*layers: StrategyRules | None) -> StrategyRules:
    """Each layer's keys replace those of the layers before it."""
    merged = StrategyRules()
    for layer in filter(None, layers):
        if layer.expire_candles:  # Otherwise an earlier `expire_minutes` would win.
            merged = replace(merged, expire_minutes=None)
        merged = override(merged, layer)
    return merged


def override(table: Table, entry: StrategyRules) -> Table:
    """Replace the table's keys with those of the same name that the entry sets."""
    given = {key: value for key, value in asdict(entry).items() if value not in (None, ())}
    return replace(table, **{key: given[key] for key in table.__struct_fields__ if key in given})


def checked_strategies(entries: Mapping[str, StrategyRules]) -> dict[str, StrategyRules]:
    """The entries, with names and timeframes as alerts spell them. A ValueError names the place."""
    if len(entries) > MAX_STRATEGIES:
        raise ValueError(
            f"[strategies] has {len(entries)} entries, and the limit is {MAX_STRATEGIES}"
        )
    if (count := sum(len(each.messages) for each in entries.values())) > MAX_PATTERNS:
        raise ValueError(f"[strategies] has {count} messages, and the limit is {MAX_PATTERNS}")
    entries = {
        name: replace(entry, timeframes=tuple(map(in_largest_unit, entry.timeframes)))
        for name, entry in entries.items()
    }
    for name, entry in entries.items():
        if fault := _name_fault(name) or _entry_fault(entry):
            raise ValueError(f"{_place(name)} {fault}")
    for first, second in combinations(entries.items(), 2):
        if fault := _clash(*first, *second):
            raise ValueError(f"{_place(first[0])} and {_place(second[0])} {fault}")
    return {
        fold_name(name) if fold_name(name) in BUILT_IN else name: entry
        for name, entry in entries.items()
    }


def _place(name: str) -> str:
    return f"[strategies.{one_line(name, MAX_NAME_LENGTH)}]"


def _name_fault(name: str) -> str | None:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        return f"needs a name of 1 to {MAX_NAME_LENGTH} printable characters"
    if fold_name(name) in _RESERVED:
        return "has a name that the desk uses for something else: choose another"
    full = _FULL_NAMES.get(fold_name(name).replace("_", ""))
    if full and full != fold_name(name):
        return f"is another name for a built-in type: write [strategies.{full}], or choose another"
    return None


def _entry_fault(entry: StrategyRules) -> str | None:
    if entry.hold and int(entry.hold[:-1]) > _LONGEST_HOLD[entry.hold[-1]]:
        return f'hold must be at most a year ("252d" or "52w"), not "{entry.hold}"'
    if entry.expire_minutes and entry.expire_candles:
        return "sets both expire_minutes and expire_candles: keep one"
    for number, message in enumerate(entry.messages, 1):
        try:
            compile_pattern(message, entry.sides)
        except ValueError as error:
            return f"message{f' {number}' if len(entry.messages) > 1 else ''}: {error}"
    return None


def _clash(name: str, entry: StrategyRules, other_name: str, other: StrategyRules) -> str | None:
    """Why one alert could belong to both entries, if it could."""
    if fold_name(name) == fold_name(other_name):
        return "have the same name, since case and separators are ignored"
    shared = names_of(name, entry) & names_of(other_name, other)
    messages = set(entry.messages) & set(other.messages)
    timeframes = set(entry.timeframes or other.timeframes) & set(
        other.timeframes or entry.timeframes
    )
    if not (shared or messages) or (entry.timeframes and other.timeframes and not timeframes):
        return None
    alert = f'named "{min(shared)}"' if shared else f'that reads "{one_line(min(messages))}"'
    chart = f" on the {min(timeframes)} chart" if timeframes else ""
    return f"both claim an alert {alert}{chart}: give them different names or timeframes"
