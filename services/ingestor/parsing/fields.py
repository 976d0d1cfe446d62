"""Looks up an alert's fields by name, however the sender spelled or nested them."""

from collections.abc import Callable, Collection, Iterable
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.refusal import Refusal, quoted, refuse_placeholder
from services.ingestor.parsing.sections import Field, Flattened
from shared.formats.text import clip, one_line

MAX_EXTRAS = 50
MAX_EXTRA_CHARS = 1000

T = TypeVar("T")

_rank = attrgetter("is_remark", "depth")


class Fields:
    """Each `read` callback parses a value: it returns None to skip it, or raises ValueError."""

    def __init__(self, pairs: Pairs) -> None:
        found = Flattened(pairs)
        self._by_key, self._own_counts, self.leaves = found.by_key, found.own_counts, found.leaves
        self._used: set[str] = set()
        self._keys = frozenset(self._by_key)

    def has(self, key: str) -> bool:
        """Whether the key is there at all, even with a blank value."""
        return key in self._by_key

    def has_any(self, keys: Collection[str]) -> bool:
        """A quick way to skip a search. Give it a set, if there are many keys."""
        return not self._keys.isdisjoint(keys)

    def stated(self, keys: Collection[str]) -> list[Field]:
        """Return the non-blank fields with these keys."""
        found: list[Field] = []
        if not self._keys.isdisjoint(keys):  # Fast path: most lookups match nothing.
            for key in keys:
                if key in self._keys:
                    found += self._by_key[key]
        return found

    def leading(self, keys: Collection[str]) -> list[Field]:
        """Like `stated`, but fall back to remarks only if the alert has none of these keys."""
        if len(stated := self.stated(keys)) < 2:
            return stated
        return [field for field in stated if not field.is_remark] or stated

    def mark_used(self, fields: Iterable[Field]) -> None:
        self._used.update(field.key for field in fields)

    def agreed(
        self,
        what: str,
        keys: Collection[str],
        read: Callable[[Any], T | None],
        *,
        strict: bool = True,
        at_any_depth: bool = False,
    ) -> T | None:
        """Return the value that these keys agree on. A `strict` field refuses a placeholder.

        A section may have its own score or time, so an outer value overrides an inner one,
        unless they must agree `at_any_depth`. An unreadable remark is skipped.
        """
        if self._keys.isdisjoint(keys):
            return None
        found: dict[T, Field] = {}
        found_rank = (False, 0)
        if len(stated := self.stated(keys)) > 1:
            stated.sort(key=_rank)
        for field in stated:
            if found and _rank(field) > found_rank and not at_any_depth:
                break
            if strict and not field.is_remark and type(field.value) is str:
                refuse_placeholder(what, field.value)
            try:
                value = read(field.value)
            except ValueError as error:
                if field.is_remark:
                    continue
                raise Refusal(f"{what} {quoted(field.value)} cannot be read: {error}") from None
            if value is not None:
                self._used.add(field.key)
                if len(stated) == 1:
                    return value
                found.setdefault(value, field)
                found_rank = _rank(field)
        if len(found) > 1:
            if not at_any_depth and all(field.is_remark for field in found.values()):
                return None
            one, other, *_ = (f"{one_line(f.name)} is {quoted(f.value)}" for f in found.values())
            raise Refusal(f"the alert contradicts itself on the {what}: {one}, but {other}")
        return next(iter(found), None)

    def first(self, what: str, keys: Collection[str], read: Callable[[Any], T | None]) -> T | None:
        """Return the value of the first key that has one, for keys that may differ."""
        if self._keys.isdisjoint(keys):
            return None
        for key in {field.key: None for field in self.leading(keys)}:
            if (value := self.agreed(what, (key,), read)) is not None:
                return value
        return None

    def if_readable(self, keys: Collection[str], read: Callable[[Any], T | None]) -> T | None:
        """Return the first value that parses, for optional fields. Never refuses."""
        for field in self.stated(keys):
            try:
                value = read(field.value)
            except ValueError:
                continue
            if value is not None:
                self._used.add(field.key)
                return value
        return None

    def text(self, keys: Collection[str], limit: int = 80) -> str | None:
        if self._keys.isdisjoint(keys):
            return None
        return self.if_readable(
            keys, lambda value: one_line(str(value), limit) if type(value) in (str, int) else None
        )

    def extras(self) -> dict[str, Any]:
        """Return the fields that no parser used, clipped to fit in an event."""
        if self._used.issuperset(self._own_counts):
            return {}
        left = [
            field
            for key, count in self._own_counts.items()
            if key not in self._used
            for field in self._by_key[key][:count]
        ]
        return {one_line(field.name): _clip_value(field.value) for field in left[:MAX_EXTRAS]}


def _clip_value(value: Any) -> Any:
    if not isinstance(value, list):
        return clip(value, MAX_EXTRA_CHARS) if isinstance(value, str) else value
    plain = _with_dicts(value)
    text = msgspec.json.encode(plain).decode()
    return plain if len(text) <= MAX_EXTRA_CHARS else clip(text, MAX_EXTRA_CHARS)


def _with_dicts(value: Any) -> Any:
    if isinstance(value, Pairs):
        return {key: _with_dicts(each) for key, each in value}
    return [_with_dicts(each) for each in value] if isinstance(value, list) else value
