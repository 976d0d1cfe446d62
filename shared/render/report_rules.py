"""The settings that a report lists: the gates, and any other that is not at its default."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from shared.config.rules import Rules
from shared.formats.text import clip

_TABLES = ("gates", "whale", "cards", "risk", "options", "weights", "strategies")
_MAX_VALUE_CHARS = 120


class RuleRow(NamedTuple):
    key: str
    values: list[str]  # One for each run.

    @property
    def differs(self) -> bool:
        return len(set(self.values)) > 1


def rule_rows(runs: Sequence[Rules]) -> list[RuleRow]:
    defaults, *settings = (dict(_settings(rules)) for rules in (Rules(), *runs))
    rows = (
        RuleRow(key, [each.get(key, "default") for each in settings])
        for key in dict.fromkeys(key for each in settings for key in each)
    )
    return [
        row
        for row in rows
        if row.key.startswith("gates.") or set(row.values) != {defaults.get(row.key)}
    ]


def _settings(rules: Rules) -> Iterator[tuple[str, str]]:
    tables = msgspec.to_builtins(rules)
    for table in filter(tables.__contains__, _TABLES):
        yield from _flattened(table, tables[table])


def _flattened(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _flattened(f"{key}.{name}", each)
    elif value not in (None, (), []):
        # A report is for showing to others, and R does not depend on the account's size.
        text = "set" if key.endswith(".account_size") else msgspec.json.encode(value).decode()
        yield key, clip(text.removesuffix(".0"), _MAX_VALUE_CHARS)
