"""Parse untrusted YAML or JSON into plain values, in bounded time and memory.

`yaml.safe_load` has no limits, allows aliases and repeated keys, and guesses types: to it the
ticker ON is true, and the id 0123 is 83.
"""

import io
import json
import math
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import yaml

from shared.api.approval_tokens import without_tokens
from shared.core.errors import UserError
from shared.core.files import read_stream

MAX_DEPTH = 20
MAX_VALUES = 20_000

_BOOLEANS = {"true": True, "True": True, "false": False, "False": False}
_NULLS = ("", "~", "null")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,17})|([0-9]*\.[0-9]+|[0-9]+(?=e))(e[-+]?[0-9]+)?)")
_TEXT_KEYS = ("_id", "_hash", "_token", "timestamp", "ticker", "reason", "hypothesis")
_FENCES = ("```", "~~~")


class InvalidDocument(UserError):
    """An error that a partly written file cannot cause, so there is no need to wait and retry."""


class _Unquoted(str):
    """A scalar that was written without quotes."""


class _Loader(yaml.CBaseLoader):
    """Reads every scalar as text. Unlike PyYAML's own parser, libyaml quotes none in an error."""

    def construct_scalar(self, node: Any) -> Any:
        return node.value if node.style else _Unquoted(node.value)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return _mapping(self.construct_pairs(node))


def load(data: bytes) -> Any:
    """Raises UserError, whose message quotes no value."""
    text = _unfenced(read_stream(io.BytesIO(data), "the file", len(data)))
    try:
        # JSON goes first, since YAML refuses some of it, such as an escaped emoji.
        written = json.loads(
            text,
            object_pairs_hook=_mapping,
            parse_int=_Unquoted,
            parse_float=_Unquoted,
            parse_constant=_Unquoted,
        )
    except (ValueError, RecursionError):
        written = _load_yaml(text)
    return _typed(written, "", 0, count(1))


def scrubbed(text: str) -> str:
    """Text that can be stored: whole characters, and no approval token."""
    return without_tokens(text.encode(errors="replace").decode())


def show_key(key: str) -> str:
    """A key is named only if it looks like one: a stray line of prose may hold a colon too."""
    return scrubbed(key) if re.fullmatch(r"[\w-]{1,40}", key, re.ASCII) else "(not shown)"


def _unfenced(text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    inside, _, last = rest.rpartition("\n")
    if first.startswith(_FENCES) and last.strip().startswith(_FENCES):
        return f"\n{inside}\n"  # Lines keep their numbers.
    return text


def _load_yaml(text: str) -> Any:
    try:
        _check_yaml(text)
        documents = [each for each in yaml.load_all(text, _Loader) if each != ""]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise UserError(f"the YAML is broken{where}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise UserError("the file holds characters that YAML does not allow") from None
    if len(documents) > 1:
        raise InvalidDocument("the file holds several documents: give each intent its own file")
    return documents[0] if documents else None


def _check_yaml(text: str) -> None:
    """Refuse what would stall or crash the loader."""
    if re.search("(^|[\n\x85\u2028\u2029])%TAG", text):
        raise InvalidDocument("YAML tags are not allowed")
    depth, values = 0, count(1)
    events: Iterator[Any] = yaml.parse(text, _Loader)
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            _check_limits(depth, next(values))
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            what = "anchors and aliases" if event.anchor else "tags"
            raise InvalidDocument(f"YAML {what} are not allowed (line {event.start_mark.line + 1})")
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)


def _typed(value: Any, key: str, depth: int, values: Iterator[int]) -> Any:
    _check_limits(depth, next(values))
    if isinstance(value, dict):
        return {name: _typed(each, name, depth + 1, values) for name, each in value.items()}
    if isinstance(value, list):
        return [_typed(each, key, depth + 1, values) for each in value]
    return _scalar_value(str(value), key) if isinstance(value, _Unquoted) else value


def _check_limits(depth: int, values: int) -> None:
    if depth > MAX_DEPTH:
        raise InvalidDocument(f"the file is nested more than {MAX_DEPTH} deep")
    if values > MAX_VALUES:
        raise InvalidDocument(f"the file holds more than {MAX_VALUES:,} values")


def _mapping(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise InvalidDocument("a key is not text")
        if key in found:
            raise InvalidDocument(f"the key {show_key(key)} is given twice")
        found[str(key)] = value
    return found


def _scalar_value(text: str, key: str) -> str | float | bool | None:
    if text in _NULLS:
        return None
    if key.endswith(_TEXT_KEYS):
        return text
    if len(text) <= 40 and (number := _NUMBER.fullmatch(text)) and math.isfinite(float(text)):
        return float(text) if number[1] else int(text)
    return _BOOLEANS.get(text, text)
