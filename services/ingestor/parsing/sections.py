"""Flattens an alert's top-level fields, nested sections and fields embedded in text."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from services.ingestor.parsing.body import MAX_DEPTH, read_body
from services.ingestor.parsing.bridges import read_command
from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.plain_text import STRATEGY_SENTENCE
from services.ingestor.parsing.refusal import Refusal
from services.ingestor.parsing.side_words import MIXED_KEYS, NOTE_KEYS, SIDE_KEYS, plain_side

_ENVELOPES = {"metadata", "meta", "data", "payload", "body", "alert", "message", "text"}
_SECTIONS = _ENVELOPES | {"signal", "strategy", "order", "trade", "bar", "levels"}
# These are kept whole, and may also hold fields, as lines of text or as a section.
_ATTACHMENTS = {
    *_ENVELOPES,
    *NOTE_KEYS,
    *("msg", "content", "comment", "ordercomment", "alertmessage", "orderalertmessage", "code"),
    *("tradingview", "tv"),
    *(
        subject + ending
        for subject in ("strategy", "order", "signal", "trade", "alert")
        for ending in ("info", "data", "details")
    ),
}
_ID_KEYS = {"id", "signalid"}
# These decide how the gates treat an alert, so a remark must not set them.
_GATED_KEYS = {"timenow", "timestamp", "createdat", "firedat", "score", "confidence", "alerttype"}
_GATED_KEYS |= {"type", "signal", "signaltype", "strategy", "strategyname", "idempotencykey"}
# In these spellings only: NA and NAN are listed symbols.
_BLANKS = {"", "-", "?", "na", "nan", "NaN", "n/a", "N/A", "null", "NULL", "None", "undefined"}
_FIELD_SEPARATOR = re.compile("[:=@]")


class Field(msgspec.Struct, frozen=True):
    key: str  # Normalized.
    name: str  # As the sender wrote it.
    value: Any
    depth: int
    section: str = ""  # The keys that it is under, joined by dots.
    is_remark: bool = False  # From an attachment to an alert that has a side without it.


@lru_cache(maxsize=1024)
def normalize_key(name: str) -> str:
    """Give `Stop Loss`, `stop_loss` and `stopLoss` one spelling."""
    plain = re.sub(r"[\W_]+", "", name.lower())
    return re.sub(r"^strategy(?=order|market|prev|position)", "", plain)


class Flattened:
    """`by_key` has the fields that are read. `leaves` also has those of unknown sections.

    An unknown section may describe anything, such as another timeframe, so it never gives a side,
    a ticker or a price. It can still show that the alert is an exit.
    """

    def __init__(self, pairs: Pairs) -> None:
        self.by_key: dict[str, list[Field]] = {}  # A key with only blanks has an empty list.
        self.leaves: list[Field] = []
        self._has_side = False
        self._attachments: list[tuple[Field, Pairs]] = []
        self._gather(pairs, 0, "")
        # How many under each key are not from an attachment. Those come first.
        self.own_counts = {key: len(fields) for key, fields in self.by_key.items()}
        self._gather_attachments()

    def _gather(
        self, pairs: Pairs, depth: int, section: str, excluded: Collection[str] = ()
    ) -> None:
        """Collect plain fields first, then those of nested sections."""
        sections = []
        for name, written in pairs:
            name = name[:80]
            key, value = normalize_key(name), _nonblank(written)
            if isinstance(value, str) and key in _ENVELOPES and depth < MAX_DEPTH:
                value = _unwrap(value)
            if key in _SECTIONS and isinstance(value, Pairs):
                sections.append((value, _join_path(section, name)))
            elif value is None:
                self.by_key.setdefault(key, [])
            else:
                field = Field(key, name, value, depth, section, self._has_side)
                if key not in excluded:
                    self.by_key.setdefault(key, []).append(field)
                # A line of a text is not parsed again.
                may_parse = key in _ATTACHMENTS and not excluded
                if may_parse and (attached := _embedded_fields(value)):
                    self._attachments.append((field, attached))
                    if attached is value:
                        continue
                self.leaves += _leaves(field) if isinstance(value, list) else (field,)
        for inner, path in sections:
            self._gather(inner, depth + 1, path, excluded)

    def _gather_attachments(self) -> None:
        """Attachments are the alert if it has no side of its own. Otherwise they are remarks."""
        if not self._attachments:
            return
        sides = (field for key in SIDE_KEYS + MIXED_KEYS for field in self.by_key.get(key, ()))
        self._has_side = any(plain_side(field.value) for field in sides)
        excluded = _ID_KEYS | _GATED_KEYS if self._has_side else _ID_KEYS
        for field, pairs in self._attachments:
            self._gather(pairs, field.depth + 1, _join_path(field.section, field.name), excluded)


def _join_path(section: str, name: str) -> str:
    return f"{section}.{name}"[-160:] if section else name


def _nonblank(value: Any) -> Any:
    if isinstance(value, str):
        return None if (text := value.strip()) in _BLANKS else text
    return value


def _leaves(field: Field) -> Iterator[Field]:
    if isinstance(field.value, Pairs):
        section = _join_path(field.section, field.name)
        for name, value in field.value:
            name = name[:80]
            inner = Field(normalize_key(name), name, _nonblank(value), field.depth + 1, section)
            yield from _leaves(inner)
    elif isinstance(field.value, list):
        for each in field.value:
            yield from _leaves(msgspec.structs.replace(field, value=_nonblank(each)))
    elif field.value is not None:
        yield field


def _unwrap(text: str) -> str | Pairs:
    """Parse an envelope's text if it is a whole alert, or else return it unchanged."""
    is_alert = text.startswith("{") or STRATEGY_SENTENCE.search(text)
    return (is_alert and _embedded_fields(text)) or text


def _embedded_fields(value: Any) -> Pairs | None:
    if isinstance(value, Pairs):
        return value
    if isinstance(value, str) and (_FIELD_SEPARATOR.search(value) or read_command(value)):
        with suppress(Refusal):
            return read_body(value)
    return None
