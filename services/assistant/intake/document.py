"""YAML or JSON from outside, as plain values, in bounded time and memory.

YAML's own guesses are not used: to it the ticker ON is true, and the id 0123 is 83.
"""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from shared.api.approval_tokens import without_tokens
from shared.core.errors import UserError
from shared.core.files import read_stream

MAX_DEPTH = 20
MAX_VALUES = 20_000

_WORDS = {"true": True, "True": True, "false": False, "False": False}
_NOTHING = ("", "~", "null")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,17})|([0-9]*\.[0-9]+|[0-9]+(?=e))(e[-+]?[0-9]+)?)")
_TEXT_KEYS = ("_id", "_hash", "_token", "timestamp", "ticker", "reason", "hypothesis")
_FENCES = ("```", "~~~")


class Unfit(UserError):
    """A fault that no more writing could mend, so there is no reason to wait for any."""


class _Bare(str):
    """A scalar that was written without quotes."""


class _Pairs(list[tuple[Any, Any]]):
    """A mapping as it was written, with any key that it repeats."""


def load(data: bytes) -> Any:
    """Raises UserError, whose message quotes no value."""
    text = _unfenced(read_stream(io.BytesIO(data), "the file", len(data)))
    try:
        # JSON goes first, since YAML refuses some of it, such as an escaped emoji.
        written = json.loads(
            text, object_pairs_hook=_Pairs, parse_int=_Bare, parse_float=_Bare, parse_constant=_Bare
        )
    except (ValueError, RecursionError):
        written = _Walk().yaml(text)
    return _Walk().plain(written)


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


class _Walk:
    """One pass over a document, which ends at the first value past a limit."""

    def __init__(self) -> None:
        self._values = 0

    def yaml(self, text: str) -> Any:
        if re.search("(^|[\n\x85\u2028\u2029])%TAG", text):  # Many would stall the parser.
            raise Unfit("YAML tags are not allowed")
        # Unlike PyYAML's own parser, libyaml never quotes the text in an error.
        events = yaml.parse(text, yaml.CSafeLoader)
        try:
            documents = [
                self._node(next(events), events, 0)
                for event in events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            raise UserError(f"the YAML is broken{where}: {error.problem}") from None
        except (yaml.YAMLError, UnicodeError):
            raise UserError("the file holds characters that YAML does not allow") from None
        documents = [each for each in documents if each != ""]
        if len(documents) > 1:
            raise Unfit("the file holds several documents: give each intent a file of its own")
        return documents[0] if documents else None

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> Any:
        self._count(depth)
        if event.anchor or event.tag:
            what = "anchors and aliases" if event.anchor else "tags"
            raise Unfit(f"YAML {what} are not allowed (line {event.start_mark.line + 1})")
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else _Bare(event.value)
        items = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            items.append(self._node(inner, events, depth + 1))
        if isinstance(event, yaml.MappingStartEvent):
            return _Pairs(zip(items[::2], items[1::2], strict=True))
        return items

    def plain(self, value: Any, key: str = "", depth: int = 0) -> Any:
        self._count(depth)
        if isinstance(value, _Pairs):
            return {name: self.plain(each, name, depth + 1) for name, each in _distinct(value)}
        if isinstance(value, list):
            return [self.plain(each, key, depth + 1) for each in value]
        return _meaning(str(value), key) if isinstance(value, _Bare) else value

    def _count(self, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise Unfit(f"the file is nested more than {MAX_DEPTH} deep")
        if self._values > MAX_VALUES:
            raise Unfit(f"the file holds more than {MAX_VALUES:,} values")


def _distinct(pairs: _Pairs) -> Iterable[tuple[str, Any]]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise Unfit("a key is not text")
        if key in found:
            raise Unfit(f"the key {show_key(key)} is given twice")
        found[str(key)] = value
    return found.items()


def _meaning(text: str, key: str) -> str | float | bool | None:
    if text in _NOTHING:
        return None
    if key.endswith(_TEXT_KEYS):
        return text
    if len(text) <= 40 and (number := _NUMBER.fullmatch(text)) and math.isfinite(float(text)):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text, text)
