"""Parses the sender's position before and after its order, from any key or section.

Senders name these keys freely (`market_position`, `pos`, `prevPosSize`, `position.side`), so a key
is recognised by its words and not from a list.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.price_and_score import read_figure
from services.ingestor.parsing.refusal import Refusal, refuse_placeholder
from services.ingestor.parsing.sections import Field
from services.ingestor.parsing.side_words import (
    ORDER_KEYS,
    PAST_WORDS,
    SIDE_KEYS,
    buys_or_sells,
    is_market_key,
    is_rule_key,
    plain_side,
    says_it_opens,
    words,
)
from shared.events.base import Direction

_POSITION = {"position", "pos", "mp", "mps", "pmp", "pmps", "holding", "holdings"}
_BEFORE = {*PAST_WORDS, "old", "last", "from", "was", "pmp", "pmps"}
_AFTER = {"market", "mkt", "mp", "new", "after", "next", "final", "resulting", "remaining"}
_SIZE = {"size", "qty", "quantity", "contracts", "shares", "amount", "amt", "mps", "pmps"}
_OTHER = {"strategy", "tv", "current", "curr", "cur", "now", "net", "target", "info", "my", "is"}
_OTHER |= {"side", "direction", "state", "status", "type"}
_PLAIN_KEYS = ("position", "positionside", "positionsize", "prevposition")
_STATE_KEYS = {"sentiment", "state", "strategystate", "flat", "isflat"}
_ALREADY_HELD = {"current", "account", "portfolio"}  # Beside a view, not the result of an order.
_KNOWN = _POSITION | _BEFORE | _AFTER | _SIZE | _OTHER
_KNOWN_WORD = re.compile("|".join(sorted(_KNOWN, key=len, reverse=True)))
_NOT_THE_NUMBER = re.compile(r",| ?(shares?|contracts?|lots?|units?)$", re.IGNORECASE)
_ABOUT_SIZING = re.compile("risk|sizing")


class Position(NamedTuple):
    side: Direction | None = None
    size: float | None = None  # Absolute.
    is_flat: Field | None = None  # The field that says so.
    stated: tuple[Field, ...] = ()
    is_stated_as_result: bool = False  # Its key marks it as the position after the order.
    may_give_direction: bool = False  # Without an order, it gives the alert's direction.


_NO_POSITION = Position()


class _Key(NamedTuple):
    words: frozenset[str]  # Empty if the key has a word that is not about positions.
    is_before: bool


def read_positions(fields: Fields, has_order: bool) -> tuple[Position, Position]:
    """Return the position before the order and after it."""
    before: list[tuple[Field, frozenset[str]]] = []
    after: list[tuple[Field, frozenset[str]]] = []
    flat, sentiments = None, fields.stated(("sentiment",)) if fields.stated(ORDER_KEYS) else []
    for field in fields.leaves:
        key = _key(field.section, field.name)
        if not (key.words or field.key in _STATE_KEYS or _mentions_flat(field.value)):
            continue
        # Beside an order, `sentiment` is some relays' name for the position. Alone, it is a mood.
        if field in sentiments or _is_own_position(field, key, fields, has_order):
            refuse_placeholder("position", field.value)
            (before if key.is_before else after).append((field, key.words))
        elif has_order and field.key in ("state", "strategystate") and _is_long_or_short(field):
            (before if key.is_before else after).append((field, key.words))
        elif not key.is_before and _says_flat(field, key, has_order):
            flat = flat or field
    now = _position(after, fields)
    if flat and not (now.side and now.is_stated_as_result):  # Else it describes something else.
        now = now._replace(is_flat=flat)
    return _position(before, fields), now


def _is_own_position(field: Field, key: _Key, fields: Fields, has_order: bool) -> bool:
    """Exclude an indicator's position, as in `{"vwap": {"position": 0}}`, and the account's.

    A view such as `direction: LONG` closes nothing, so with one only the plain keys count.
    """
    if key.words.isdisjoint(_POSITION):
        return False
    if key.words & _AFTER - {"mp"}:
        return True
    if has_order:
        return not is_market_key(field.section, field.name)
    return field in fields.stated(_PLAIN_KEYS)


def _position(stated: list[tuple[Field, frozenset[str]]], fields: Fields) -> Position:
    if not stated:
        return _NO_POSITION
    flat = next((field for field, key in stated if _is_flat(field, key)), None)
    named = [(field, key) for field, key in stated if plain_side(field.value)]
    sizes = [(size, field, key) for field, key in stated if (size := _size(field.value))]
    sides = {plain_side(field.value) for field, _ in named}
    if len(sides) > 1 and not flat:
        raise Refusal("the alert contradicts itself on the position: it is both long and short")
    signed = (size for size, field, key in sizes if size < 0 or _is_signed(field, key, fields))
    if not sides and (size := next(signed, None)):
        sides = {"BULLISH" if size > 0 else "BEARISH"}
    parsed = (f for f, _ in stated if plain_side(f.value) or _size(f.value) is not None)
    fields.mark_used(field for field in parsed if "pos" in field.key)
    return Position(
        side=next(iter(sides), None),
        size=abs(sizes[0][0]) if sizes else None,
        is_flat=flat,
        stated=tuple(field for field, _ in stated),
        is_stated_as_result=any(key & _AFTER for _, key in stated),
        may_give_direction=any(
            field.key == "marketposition" or field in fields.stated(("position",))
            for field, _ in named
        ),
    )


def _is_signed(field: Field, key: frozenset[str], fields: Fields) -> bool:
    """TradingView's `position_size` has a sign, and its `market_position_size` has none.

    Under `risk`, or with no bare buy or sell beside it, a size is as likely that of the idea.
    """
    if key.isdisjoint(("position", "pos")) or {"market", "size"} <= key:
        return False
    if any(says_it_opens(side.value) for side in fields.stated(SIDE_KEYS)):
        return False
    orders = fields.stated((*ORDER_KEYS, "order", "data"))
    is_fill = any(buys_or_sells(order.value) for order in orders)
    return is_fill and not _ABOUT_SIZING.search(field.section.lower())


def _is_flat(field: Field, key: frozenset[str]) -> bool:
    said = words(field.value)
    if said[:1] == ("flat",) or said in (("closed",), ("out",), ("no", "position")):
        return True
    return _size(field.value) == 0 and "type" not in key


def _mentions_flat(value: Any) -> bool:
    return isinstance(value, str) and "flat" in value[:200].lower()


def _says_flat(field: Field, key: _Key, has_order: bool) -> bool:
    """Whether a non-position key says flat. `"trend": "flat"` describes the market instead."""
    if field.key in ("flat", "isflat"):
        is_flat = str(field.value).lower() in ("true", "yes", "1")
    else:
        is_flat = words(field.value) == ("flat",)
    if not is_flat or is_market_key(field.section, field.name):
        return False
    if has_order:
        return not is_rule_key(field.name)
    return bool(key.words) and _ALREADY_HELD.isdisjoint(words(field.section) + words(field.name))


def _is_long_or_short(field: Field) -> bool:
    is_side = words(field.value) in (("long",), ("short",))
    return is_side and not is_market_key(field.section, field.name)


@lru_cache(maxsize=1024)
def _key(section: str, name: str) -> _Key:
    """`{"position": {"prev_size": 1}}` reads as `position_prev_size` does."""
    own, outer = _known_words(name), _known_words(section.rpartition(".")[2])
    is_before = bool(_BEFORE & (own | outer) or PAST_WORDS & {*words(name), *words(section)})
    return _Key(own | outer if own and not own & _POSITION else own, is_before)


def _known_words(name: str) -> frozenset[str]:
    letters = re.sub(r"[\W_]+", "", name.lower())
    for found in (words(name), _KNOWN_WORD.findall(letters)):
        if _KNOWN.issuperset(found) and "".join(found) == letters:
            return frozenset(found)
    return frozenset()


def _size(value: Any) -> float | None:
    """Only its sign and order of size matter, so a comma may be read either way."""
    if isinstance(value, str) and value.isalpha():  # Most positions are words.
        return None
    try:
        return read_figure(_NOT_THE_NUMBER.sub("", value) if isinstance(value, str) else value)
    except ValueError:
        return None
