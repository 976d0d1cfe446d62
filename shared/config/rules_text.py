"""Edits the text of a rules file, keeping its other settings and its comments."""

import re
import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from typing import Any

from shared.config.rules import fold_name

_COMMENTED_HEADER = re.compile(r"^((?:[ \t]*#.*\n)+)([ \t]*\[.*)", re.MULTILINE)
_MARKED_HEADER = re.compile(r"^(.*)#\ufffe([0-9]+)$", re.MULTILINE)


def edit_rules_text(text: str, tables: Mapping[str, Any]) -> str:
    """Set the keys of these nested tables in valid TOML. None removes a key or a table."""
    import tomlkit

    # tomlkit counts the comments above a header with the table before it, and would put new keys
    # after them. So they are taken out, and the header is marked, until the edit is done.
    comments: list[str] = []

    def take_out(found: re.Match[str]) -> str:
        comments.append(found[1])
        return f"{found[2]}#\ufffe{len(comments) - 1}" if found.start() else found[0]

    document, plain = tomlkit.parse(_COMMENTED_HEADER.sub(take_out, text)), tomllib.loads(text)
    for each in (document, plain):
        _update(each, tables)
    edited = _MARKED_HEADER.sub(lambda m: comments[int(m[2])] + m[1], tomlkit.dumps(document))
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
            document.pop(key, None)
        elif not isinstance(value, dict):
            document[key] = value
        elif key in document:
            _update(document[key], value)
        else:
            _update(table := dict[str, Any](), value)
            document[key] = table


def _without_empty(tables: Mapping[str, Any]) -> dict[str, Any]:
    """`[strategies]` is not written once its last entry is removed."""
    return {name: table for name, table in tables.items() if table != {}}
