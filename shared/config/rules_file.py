"""Load and validate `rules.toml`, and apply overrides to it."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo

import msgspec
from msgspec import inspect

from shared.config.rules import Rules
from shared.core.errors import UserError
from shared.core.files import read_text
from shared.formats.text import one_line

MAX_RULES_BYTES = 64 * 1024

_TYPES = {
    table.name: {key.name: key.type for key in msgspec.structs.fields(table.type)}
    for table in msgspec.structs.fields(Rules)
}


def load_rules(path: Path) -> Rules:
    """Read a rules file. An invalid key raises an error that names it, and gets no default."""
    text = read_text(path, MAX_RULES_BYTES)
    try:
        return _rules_from(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}{_quote_line(text, error)}") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def overlay(rules: Rules, tables: object) -> Rules:
    """Override some keys of the rules, validating them as in a file."""
    if not isinstance(tables, dict):
        raise UserError("they must be tables, such as {gates: {min_score: 70}}")
    merged = msgspec.to_builtins(rules)
    for table, keys in tables.items():
        merged[table] = merged.get(table, {}) | keys if isinstance(keys, dict) else keys
    try:
        return _rules_from(merged)
    except ValueError as error:
        raise UserError(str(error)) from None


def _rules_from(tables: dict[str, Any]) -> Rules:
    _check_keys(tables)
    rules = msgspec.convert(tables, Rules)
    _check_zone("[gates] day_timezone", rules.gates.day_timezone)
    _check_zone("[briefing] timezone", rules.briefing.timezone)
    return rules


def _check_keys(tables: dict[str, Any]) -> None:
    all_keys = [f"[{table}] {key}" for table, keys in _TYPES.items() for key in keys]
    for table, values in tables.items():
        if not isinstance(values, dict):
            if table in _TYPES:
                raise ValueError(f"[{table}] must be a table of keys")
            raise _unknown(table, all_keys)
        if table not in _TYPES:
            raise _unknown(f"[{table}]", [f"[{name}]" for name in _TYPES])
        for key, value in values.items():
            if key not in _TYPES[table]:
                raise _unknown(f"[{table}] {key}", all_keys)
            _check_value(table, key, value, _TYPES[table][key])


def _check_value(table: str, key: str, value: object, kind: Any) -> None:
    """Validate with msgspec, and reword its error for someone who does not know Python."""
    shape = inspect.type_info(kind)
    if isinstance(shape, inspect.DictType) and isinstance(value, dict):
        for name, each in value.items():
            _check_value(f"{table}.{key}", one_line(str(name)), each, get_args(kind)[1])
        return
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        given = one_line(f'"{value}"' if isinstance(value, str) else str(value))
        raise ValueError(f"[{table}] {key} must be {_expected(shape)}, not {given}") from None


def _expected(shape: inspect.Type) -> str:
    match shape:
        case inspect.Metadata(extra_json_schema={"description": str(words)}):
            return words
        case inspect.UnionType(types=(given, _)):
            return _expected(given)
        case inspect.IntType(ge=least, le=most):
            return f"a whole number from {least:,} to {most:,}"
        case inspect.FloatType(gt=None, ge=least, le=most):
            return f"a number from {least:,.0f} to {most:,.0f}"
        case inspect.FloatType(gt=floor, le=most):
            return f"a number over {floor:,.0f} and up to {most:,.0f}"
        case inspect.BoolType():
            return "true or false"
        case inspect.VarTupleType(max_length=most):
            return f'a list of {f"up to {most} " if most else ""}names, such as ["A", "B"]'
        case inspect.DictType():
            return "a table of keys"
    return "text in quotes"


def _unknown(name: str, choices: list[str]) -> ValueError:
    closest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f" (did you mean {closest[0]}?)" if closest else ""
    return ValueError(f"unknown key {one_line(name)}{hint}")


def _check_zone(key: str, name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"{key} {one_line(name)!r} is not a zone such as America/New_York"
        ) from None


def _quote_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    found = re.search(r"at line (\d+)", str(error))
    return ": " + one_line(text.split("\n")[int(found[1]) - 1]) if found else ""
