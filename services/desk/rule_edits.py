"""Turns a form of the rules editor into changes to the rules file, and says them in words."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from services.desk.rule_fields import DESK_GROUPS, STRATEGY_GROUPS, Field, Group
from shared.config.rules import Rules, StrategyRules, fold_name
from shared.config.rules_file import overlay
from shared.core.errors import UserError

NAME = "name"  # The field for a new strategy's name.


class Change(NamedTuple):
    label: str
    before: str
    after: str


class Section(NamedTuple):
    """What one form edits: the desk's own rules, or else one strategy."""

    strategy: str | None = None

    @property
    def groups(self) -> tuple[Group, ...]:
        return DESK_GROUPS if self.strategy is None else STRATEGY_GROUPS

    def values(self, rules: Rules) -> Iterator[tuple[Field, object]]:
        own = rules.strategies.get(saved_name(self.strategy or "", rules) or "", StrategyRules())
        for group in self.groups:
            table = getattr(rules, group.table) if self.strategy is None else own
            yield from ((field, getattr(table, field.key)) for field in group.fields)

    def texts(self, rules: Rules) -> dict[str, str]:
        return {field.key: field.show(value) for field, value in self.values(rules)}

    def changes(self, before: Rules, after: Rules) -> list[Change]:
        pairs = zip(self.values(before), self.values(after), strict=True)
        said = (Change(f.label, f.describe(old), f.describe(new)) for (f, old), (_, new) in pairs)
        return [each for each in said if each.before != each.after]

    def read(
        self, typed: Mapping[str, str], shown: Mapping[str, str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """The tables to change, and the errors by field.

        A field that is still as it was shown is left alone, so that an old tab undoes nothing.
        """
        tables: dict[str, Any] = {} if self.strategy is None else {"strategies": {}}
        errors = {}
        for group in self.groups:
            for field in (each for each in group.fields if typed[each.key] != shown[each.key]):
                try:
                    value = field.read(typed[field.key])
                    _check(group.table, field, value)
                except ValueError as error:
                    errors[field.key] = f"{field.label} {error}".replace(" :", ":")
                else:
                    tables.setdefault(group.table, {})[field.key] = value
        if self.strategy is not None:
            tables = {"strategies": {self.strategy: tables["strategies"]}}
        return tables, errors

    def field_of(self, fault: str) -> str | None:
        """The field to correct, for a fault that only shows in the rules as a whole."""
        words = re.sub(r'\[strategies\..*?\]|"[^"]*"', "", fault)
        keys = {field.key for group in self.groups for field in group.fields}
        return next((word for word in re.findall(r"\w+", words) if word in keys), None)


def saved_name(name: str, rules: Rules) -> str | None:
    """How the rules spell a strategy's name, if they have it."""
    return next((each for each in rules.strategies if fold_name(each) == fold_name(name)), None)


def name_error(name: str, rules: Rules) -> str | None:
    """Why a new strategy cannot have this name."""
    if saved := saved_name(name, rules):
        return f"You already have a strategy named {saved}"
    try:
        overlay(Rules(), {"strategies": {name: {}}})
    except UserError as error:
        return in_plain_words(re.sub(r"^\[strategies\..*?\]", "The strategy", str(error)))
    return None


def in_plain_words(fault: str) -> str:
    """A fault of the rules file, with labels instead of its tables and keys."""
    labels = {f.key: f.label.lower() for group in STRATEGY_GROUPS for f in group.fields}
    fault = fault.removeprefix("the text: ").replace(" in quotes", "")
    fault = re.sub(r"\[strategies\.(.*?)\](?=[ ,]|$)", r"“\1”", fault)
    return re.sub(r"\b(\w+_\w+)( =)?", lambda found: labels.get(found[1], found[0]), fault)


def _check(table: str, field: Field, value: object) -> None:
    """Check one value by itself, as the file's reader would."""
    if value is None:
        return
    keys: dict[str, object] = {field.key: value}
    if table == "strategies":  # With one side, a pattern need not name any.
        keys = {"new": {"sides": ["long"]} | keys}
    try:
        overlay(Rules(), {table: keys})
    except UserError as error:
        raise ValueError(in_plain_words(str(error).partition(field.key)[2].strip())) from None
