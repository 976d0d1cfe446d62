"""An alert's fields, found by name however the sender spelled or nested them."""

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
    """A reader takes one value, and returns None to pass it over or raises ValueError to refuse."""

    def __init__(self, pairs: Pairs) -> None:
        found = Flattened(pairs)
        self._by_key, self._own_counts, self._all = found.by_key, found.own_counts, found.everywhere
        self._understood: set[str] = set()
        self._keys = frozenset(self._by_key)

    def has(self, key: str) -> bool:
        """Whether the key is there at all, even with a blank value."""
        return key in self._by_key

    def stated(self, keys: Collection[str]) -> list[Field]:
        """Every value under these keys that is not blank."""
        found: list[Field] = []
        if not self._keys.isdisjoint(keys):  # An alert uses few of the names that it might.
            for key in keys:
                if key in self._keys:
                    found += self._by_key[key]
        return found

    def leading(self, keys: Collection[str]) -> list[Field]:
        """As `stated`, but with remarks only if the alert itself has none of these keys."""
        stated = self.stated(keys)
        return [field for field in stated if not field.is_remark] or stated

    def everywhere(self) -> list[Field]:
        """Every single value, even in a list or in a section whose other fields are not read."""
        return self._all

    def mark_understood(self, fields: Iterable[Field]) -> None:
        self._understood.update(field.key for field in fields)

    def agreed(
        self,
        what: str,
        keys: Collection[str],
        read: Callable[[Any], T | None],
        *,
        vital: bool = True,
        at_any_depth: bool = False,
    ) -> T | None:
        """The one value that these keys give. Only a vital field refuses a placeholder.

        A section may have a score or a time of its own, so an outer value stands over an inner
        one, unless they must agree `at_any_depth`. A remark that is unclear is passed over.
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
            if vital and not field.is_remark:
                refuse_placeholder(what, field.value)
            try:
                value = read(field.value)
            except ValueError as error:
                if field.is_remark:
                    continue
                raise Refusal(f"{what} {quoted(field.value)} cannot be read: {error}") from None
            if value is not None:
                found.setdefault(value, field)
                found_rank = _rank(field)
                self._understood.add(field.key)
        if len(found) > 1:
            if not at_any_depth and all(field.is_remark for field in found.values()):
                return None
            one, other, *_ = (f"{one_line(f.name)} is {quoted(f.value)}" for f in found.values())
            raise Refusal(f"the alert contradicts itself on the {what}: {one}, but {other}")
        return next(iter(found), None)

    def first(self, what: str, keys: Collection[str], read: Callable[[Any], T | None]) -> T | None:
        """The value of the first key that gives one, for keys that may rightly differ."""
        for key in dict.fromkeys(field.key for field in self.leading(keys)):
            if (value := self.agreed(what, (key,), read)) is not None:
                return value
        return None

    def if_readable(self, keys: Collection[str], read: Callable[[Any], T | None]) -> T | None:
        """For what an alert can do without: the first value that reads, and never a refusal."""
        for field in self.stated(keys):
            try:
                value = read(field.value)
            except ValueError:
                continue
            if value is not None:
                self._understood.add(field.key)
                return value
        return None

    def text(self, keys: Collection[str], limit: int = 80) -> str | None:
        return self.if_readable(
            keys, lambda value: one_line(str(value), limit) if type(value) in (str, int) else None
        )

    def extras(self) -> dict[str, Any]:
        """Whatever no reader has understood, as far as an event has room for it."""
        left = [
            field
            for key, count in self._own_counts.items()
            if key not in self._understood
            for field in self._by_key[key][:count]
        ]
        return {one_line(field.name): _bounded(field.value) for field in left[:MAX_EXTRAS]}


def _bounded(value: Any) -> Any:
    if not isinstance(value, list):
        return clip(value, MAX_EXTRA_CHARS) if isinstance(value, str) else value
    plain = _with_dicts(value)
    text = msgspec.json.encode(plain).decode()
    return plain if len(text) <= MAX_EXTRA_CHARS else clip(text, MAX_EXTRA_CHARS)


def _with_dicts(value: Any) -> Any:
    if isinstance(value, Pairs):
        return {key: _with_dicts(each) for key, each in value}
    return [_with_dicts(each) for each in value] if isinstance(value, list) else value
