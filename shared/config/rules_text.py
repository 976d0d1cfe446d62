"""Edits the text of a rules file, keeping its other settings and its comments."""

import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from typing import Any

from shared.config.rules import fold_name

_REMOVED = "\ufffe removed"  # Marks the header of a table that has been emptied.


def edit_rules_text(text: str, tables: Mapping[str, Any]) -> str:
    """Set the keys of these nested tables in valid TOML. None removes a key or a table."""
    import tomlkit

    document, plain = tomlkit.parse(text), tomllib.loads(text)
    for each in (document, plain):
        _update(each, tables)
    lines = tomlkit.dumps(document).splitlines(keepends=True)
    edited = "".join(line for line in lines if _REMOVED not in line)
    with suppress(tomllib.TOMLDecodeError):
        if _without_empty(tomllib.loads(edited)) == _without_empty(plain):
            return edited
    return tomlkit.dumps(plain)  # tomlkit misplaces a table that is added under a dotted key.


def _update(document: MutableMapping[str, Any], tables: Mapping[str, Any]) -> None:
    """A built-in strategy may be spelled another way in the file."""
    spelled = {fold_name(key): key for key in document}
    for name, value in tables.items():
        key = spelled.get(fold_name(name), name)
        if value is None:
            _remove(document, key)
        elif not isinstance(value, dict):
            document[key] = value
        elif key in document:
            _update(document[key], value)
        else:
            _update(table := dict[str, Any](), value)
            document[key] = table


def _remove(document: MutableMapping[str, Any], key: str) -> None:
    """tomlkit would drop a table's comments too, and the last are about the table after it."""
    from tomlkit.items import Table

    if isinstance(table := document.get(key), Table) and not table.is_super_table():
        for each in list(table):
            _remove(table, each)
        table.comment(_REMOVED)
    else:
        document.pop(key, None)


def _without_empty(tables: Mapping[str, Any]) -> dict[str, Any]:
    """`[strategies]` is not written once its last entry is removed."""
    return {name: table for name, table in tables.items() if table != {}}
