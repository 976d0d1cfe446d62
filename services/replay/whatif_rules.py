"""Lists the keys on which two sets of rules differ."""

from collections.abc import Iterator, Mapping

from msgspec.structs import asdict

from shared.config.rules import RiskRules, Rules
from shared.config.strategies import BUILT_IN, entry_of
from shared.config.weights import DEFAULT_WEIGHTS, WeightRules, merge_weights
from shared.events.base import Record

# A strategy's keys that no gate reads. A message is read on arrival, and a grade is never redone.
_NOT_GATES = {"message", "hold", "style", "label", "expire_minutes", "expire_candles"} | set(
    RiskRules.__struct_fields__
)


class Change(Record, frozen=True, kw_only=True):
    """A key on which the rules that are tried differ from those in force."""

    key: str
    current: object
    tried: object
    can_flip: bool  # A verdict.
    is_weight: bool = False


def rule_changes(current: Rules, tried: Rules) -> Iterator[Change]:
    for table, keys in asdict(tried).items():
        if table not in ("strategies", "weights"):
            was = asdict(getattr(current, table))
            yield from _differences(table, was, asdict(keys), can_flip=table == "gates")
    desk_weights = (merge_weights(each.weights) for each in (current, tried))
    yield from _differences("weights", *desk_weights, can_flip=False)
    for name in current.strategies | tried.strategies:
        yield from _strategy_changes(name, current, tried)


def _strategy_changes(name: str, current: Rules, tried: Rules) -> Iterator[Change]:
    table = f"strategies.{name}"
    was, now = ("declared" if _declares(name, each) else None for each in (current, tried))
    if was != now:
        yield Change(key=f"[{table}]", current=was, tried=now, can_flip=True)
    entries = [entry_of(name, each) for each in (current, tried)]
    before, after = map(asdict, entries)
    for key in after:
        if key != "weights":
            yield from _differences(
                table, before, {key: after[key]}, can_flip=key not in _NOT_GATES
            )
    own_weights = (asdict(each.weights or WeightRules()) for each in entries)
    yield from _differences(f"{table}.weights", *own_weights, can_flip=False)


def _declares(name: str, rules: Rules) -> bool:
    entry = rules.strategies.get(name)
    return name not in BUILT_IN and entry is not None and not entry.has_only_weights


def _differences(
    table: str, current: Mapping[str, object], tried: Mapping[str, object], *, can_flip: bool
) -> Iterator[Change]:
    for key, value in tried.items():
        if value != (was := current[key]):
            yield Change(
                key=f"[{table}] {key}",
                current=was,
                tried=value,
                can_flip=can_flip,
                is_weight=key in DEFAULT_WEIGHTS and table.endswith("weights"),
            )
