"""Build the JSON schema for a reply type, and parse replies leniently against it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from shared.core.log import log
from shared.formats.text import printable
from shared.llm.citations import ID_MARKER, SENTENCE_MARKER
from shared.llm.prose import shortened

T = TypeVar("T")
Schema = dict[str, Any]

MAX_DROPPED_ITEMS = 20
MAX_ENUM_IDS = 900  # In a whole schema. OpenAI allows 1,000 enum values, and other fields use some.
_MAX_IDS_PER_ENUM = 250  # Above this, OpenAI also limits their total length.

_THOUGHTS = re.compile(r"\A\s*<(think|thought)>.*?</\1>", re.DOTALL)
_PATH_STEP = re.compile(r"\.(\w+)|\[([0-9]+)\]")


class InvalidReply(Exception):
    """A reply does not match its schema. The message never quotes the reply."""


def schema_of(kind: type[Any], ids: Sequence[str] = (), *, local: bool = False) -> Schema:
    """Return a strict-mode schema: no references, every key required, no extra keys."""
    whole = msgspec.json.schema(kind)
    id_fields: list[Schema] = []

    def strict(node: Schema) -> Schema:
        if "$ref" in node:
            node = whole["$defs"][node["$ref"].rpartition("/")[2]]
        node = {key: value for key, value in node.items() if key not in ("default", "title")}
        if node.pop(ID_MARKER, False):
            id_fields.append(node)
        if node.pop(SENTENCE_MARKER, False) and local:
            node["pattern"] = _sentence_pattern(node.pop("maxLength"))
        if "properties" in node:
            fields = {name: strict(field) for name, field in node["properties"].items()}
            node |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        if node.get("items"):
            node["items"] = strict(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [strict(choice) for choice in node["anyOf"]]
        if "enum" in node and all(isinstance(choice, str) for choice in node["enum"]):
            node["type"] = "string"
        return node

    schema = strict(whole)
    # With too many for an enum, the field is text, so that every id can still be cited.
    fits = 0 < len(ids) <= _MAX_IDS_PER_ENUM and len(ids) * len(id_fields) <= MAX_ENUM_IDS
    for each in id_fields:
        each |= {"enum": list(ids)} if fits else {"maxLength": 60}
    return schema


def _sentence_pattern(limit: int) -> str:
    """Make a small model begin with a word. Left free, it writes a score such as ".25".

    llama.cpp takes a pattern in place of `maxLength`, and leaves JSON's escaping to the pattern.
    """
    return rf'^[A-Z][A-Za-z ]{{2}}[^"\\\x00-\x1f]{{17,{limit - 3}}}$'


def read_reply(text: str, kind: type[T]) -> T:
    """Parse a reply, keeping whatever is usable and inventing nothing.

    Providers enforce few of a schema's limits, so long text and lists are truncated, and invalid
    list items are dropped. Only a missing or invalid required value is an error.
    """
    text = _THOUGHTS.sub("", text)
    start, end = text.find("{"), text.rfind("}")
    try:
        value = msgspec.json.decode(text[start : end + 1] if 0 <= start < end else text)
        return _convert_dropping_bad_items(_repair(value, schema_of(kind)), kind)
    except msgspec.ValidationError as error:
        where = re.search(r"(?:required field `|at `\$\.)([\w.]{1,40})[^`]*`\Z", str(error))
        part = f"has no usable {where[1]}" if where else "is not in the form asked for"
        raise InvalidReply(f"the reply {part}") from None
    except (ValueError, RecursionError):
        raise InvalidReply("the reply is not JSON") from None


def _convert_dropping_bad_items(value: Any, kind: type[T]) -> T:
    for _ in range(MAX_DROPPED_ITEMS):
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            path = str(error).rpartition(" - at `$")[2] if " - at `$" in str(error) else ""
            if not _drop_item(value, path):
                raise
            log.warning("an unusable item was dropped from a model's reply", at=path.rstrip("`"))
    return msgspec.convert(value, kind)


def _drop_item(value: Any, path: str) -> bool:
    """Delete the innermost list item on a path such as `.findings[2].kind`, if there is one."""
    innermost = None
    for name, index in _PATH_STEP.findall(path):
        if index:
            innermost = value, int(index)
        value = value[name or int(index)]
    if innermost:
        del innermost[0][innermost[1]]
    return innermost is not None


def _repair(value: Any, schema: Schema) -> Any:
    for choice in schema.get("anyOf", ()):
        value = _repair(value, choice)
    if schema.get("type") == "array":
        items = value if isinstance(value, list) else [] if value is None else [value]
        return [_repair(each, schema.get("items", {})) for each in items[: schema.get("maxItems")]]
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        if value.keys() & fields.keys():  # Else it answers some other question.
            value = {name: [] for name in fields if fields[name].get("type") == "array"} | value
        return {name: _repair(each, fields[name]) for name, each in value.items() if name in fields}
    return _repair_text(value, schema) if isinstance(value, str) else value


def _repair_text(text: str, schema: Schema) -> Any:
    for choice in schema.get("enum", ()):
        if str(choice).lower() == re.sub(r"[ -]", "_", text.strip().lower()):
            return choice
    if schema.get("type") in ("number", "integer", "boolean"):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text, type=bool | int | float)
    # A server that enforces the limit stops at it exactly, even in the middle of a number.
    if len(text) >= (limit := schema.get("maxLength", len(text) + 1)):
        text = shortened(text, limit)
    return printable(text.replace("\r\n", "\n"))
