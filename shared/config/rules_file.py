"""Load and validate `rules.toml`, and apply overrides to it."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin
from zoneinfo import ZoneInfo

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from shared.config.rules import OptionRules, Rules, fold_name
from shared.config.strategies import checked_strategies, override
from shared.config.weights import DEFAULT_WEIGHTS, WeightRules
from shared.core.errors import UserError
from shared.core.files import read_text
from shared.formats.text import one_line

MAX_RULES_BYTES = 64 * 1024


def load_rules(path: Path) -> Rules:
    """Read a rules file. An invalid key raises an error that names it, and gets no default."""
    return parse_rules(read_text(path, MAX_RULES_BYTES), str(path))


def parse_rules(text: str, name: str) -> Rules:
    """Validate the text of a rules file. Errors call it `name`."""
    try:
        return _rules_from(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{name} is not valid TOML: {error}{_quote_line(text, error)}") from None
    except RecursionError:
        raise UserError(f"{name} is nested too deeply") from None
    except ValueError as error:
        raise UserError(f"{name}: {error}") from None


def overlay(rules: Rules, tables: object) -> Rules:
    """Override some keys of the rules, validating them as in a file."""
    if not isinstance(tables, dict):
        raise UserError("they must be tables, such as {gates: {min_score: 70}}")
    if isinstance(entries := tables.get("strategies"), dict):
        spelled = {fold_name(name): name for name in rules.strategies}
        entries = {spelled.get(fold_name(str(name)), name): keys for name, keys in entries.items()}
        tables = tables | {"strategies": entries}
    try:
        return _rules_from(_merge(msgspec.to_builtins(rules), tables))
    except ValueError as error:
        raise UserError(str(error)) from None


def _merge(old: object, new: object) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merge(old.get(key), value) for key, value in new.items()}
    return new


def _rules_from(tables: dict[str, Any]) -> Rules:
    rules: Rules = _convert(tables, Rules)
    _check_zone("[gates] day_timezone", rules.gates.day_timezone)
    _check_zone("[briefing] timezone", rules.briefing.timezone)
    rules = replace(rules, strategies=checked_strategies(rules.strategies))
    _check_options("[options]", rules.options)
    for name, entry in rules.strategies.items():
        _check_options(f"[strategies.{name}]", override(rules.options, entry))
    return rules


def _check_options(table: str, options: OptionRules) -> None:
    if not options.kinds:
        raise ValueError(f'{table} kinds must have at least one kind, such as ["long"]')
    for key in ("days", "delta"):
        least, most = getattr(options, f"min_{key}"), getattr(options, f"max_{key}")
        if most is not None and least > most:
            raise ValueError(f"{table} has min_{key} = {least}, which is over max_{key} = {most}")


def _convert(value: object, kind: Any, *place: str) -> Any:
    """Validate with msgspec key by key, as its own errors leave out the keys of a dict."""
    fields = _fields(kind)
    if isinstance(value, dict) and (fields or get_origin(kind) is dict):
        for key, each in value.items():
            if fields and key not in fields:
                raise _unknown(str(key), place, fields, is_table=isinstance(each, dict))
        value = {
            key: _convert(each, fields[key] if fields else get_args(kind)[1], *place, key)
            for key, each in value.items()
        }
    elif place[:1] in (("strategies",), ("options",)) and (item := _item_type(kind)):
        items = value if isinstance(value, list | tuple) else [value]  # One needs no brackets.
        value = [_convert(each, item, *place) for each in items]
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        if isinstance(value, dict) and fields:  # A missing key, or keys that conflict.
            raise ValueError(f"[{one_line('.'.join(place))}]: {error}") from None
        given = one_line(f'"{value}"' if isinstance(value, str) else str(value))
        expected = _expected(inspect.type_info(kind))
        raise ValueError(f"{_name(*place)} must be {expected}, not {given}") from None


def _fields(kind: Any) -> dict[str, Any]:
    if kind == WeightRules | None:
        kind = WeightRules
    is_table = isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    return {each.name: each.type for each in msgspec.structs.fields(kind)} if is_table else {}


def _item_type(kind: Any) -> Any:
    """The type of a list's items, or None if `kind` is not a list."""
    bare = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    return get_args(bare)[0] if get_origin(bare) is tuple else None


def _name(*place: str, is_table: bool = False) -> str:
    """A table or a key as the file has it, such as `[llm.prices] small`."""
    *tables, key = (one_line(str(each)) for each in place)
    if is_table or (not tables and key in _fields(Rules)):
        return f"[{'.'.join([*tables, key])}]"
    return f"[{'.'.join(tables)}] {key}" if tables else key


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
        case inspect.LiteralType(values=choices):
            return " or ".join(f'"{each}"' for each in choices)
        case inspect.BoolType():
            return "true or false"
        case inspect.VarTupleType(max_length=most):
            return f'a list of {f"up to {most} " if most else ""}names, such as ["A", "B"]'
        case inspect.DictType() | inspect.StructType():
            return "a table of keys"
    return "text in quotes"


def _unknown(
    key: str, place: tuple[str, ...], keys: Iterable[str], *, is_table: bool
) -> ValueError:
    """Suggests a key of the same table, or one that belongs in another."""
    name = _name(*place, key, is_table=is_table)
    if place[:1] not in (("strategies",), ("weights",)):
        choices = [_name(*place, each) for each in keys]
        choices += [_name(table, k) for table, of in _fields(Rules).items() for k in _fields(of)]
        closest = difflib.get_close_matches(name.lower(), choices, n=1)
    elif key in DEFAULT_WEIGHTS:
        closest = [_name(*place, "weights", key)]
    elif is_table and place[0] == "strategies":
        table = _name(*place, is_table=True)
        return ValueError(
            f"unknown table {name} (a strategy's keys, but for its weights, go directly under "
            f"{table}, and a name with a dot needs quotes)"
        )
    else:  # By the key alone: with its long place, every key would look close.
        closest = difflib.get_close_matches(key.lower(), list(keys), n=1)
    hint = f" (did you mean {closest[0]}?)" if closest else ""
    return ValueError(f"unknown key {name}{hint}")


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
