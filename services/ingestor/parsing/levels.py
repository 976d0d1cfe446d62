"""Parses an alert's entry, stop and targets, and reports those that are not prices."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse
from typing import Any

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.price_and_score import as_price, order_type, signal_price
from services.ingestor.parsing.refusal import refuse_placeholder
from services.ingestor.parsing.sections import normalize_key
from shared.events.base import Direction
from shared.formats.text import one_line

MAX_TARGETS = 5

_ENTRY_KEYS = ("entry", "entryprice")
_STOP_KEYS = ("stop", "stoploss", "sl", "stopprice", "stoplossprice", "slprice", "stoplevel")
_TARGET_NAMES = ("target", "tp", "takeprofit", "targetprice", "takeprofitprice", "tpprice")
_TARGET_KEYS = [
    tuple(f"{name}{rank}" for name in _TARGET_NAMES) for rank in ("", *range(1, MAX_TARGETS + 1))
]
_RANKED_KEYS = [key for keys in _TARGET_KEYS[1:] for key in keys]
_LIST_KEYS = ("targets", "takeprofits", "tps", *_TARGET_NAMES)
_ANY_TARGET_KEY = (*_LIST_KEYS, *_RANKED_KEYS)
# In a bracket order. A stop-limit triggers at its stop price, so that comes first.
_INNER_KEYS = ("stopprice", "triggerprice", "price", "limitprice", "level")
_DISTANCES = ("pct", "percent", "pips", "ticks", "points", "atr")

_WITH_COMMENT = re.compile(r"([^()]{1,40}?) ?\(([^()]{1,80})\)")
_UNIT = re.compile(r"[%$×]|\b(pct|percent|pips?|ticks?|points?|pts?|atrs?|cents?|bps|r|x)\b", re.I)
_BETWEEN_PRICES = re.compile(r",\s|[;|/]|\s(?:and|then)\s")
_ONE_OR_SEVERAL = re.compile(r"[0-9]{3}(( [0-9]{3})+|(,[0-9]{3}){2,})")


def read_entry(fields: Fields) -> float | None:
    """Return the stated entry, or else the price of a limit or stop order."""
    keys: tuple[str, ...] = ()
    if _enters_on_a_stop(fields):
        keys = ("stopprice",)
    elif order_type(fields) == "limit":
        keys = ("limitprice", "price") if signal_price(fields) else ("limitprice",)
    return fields.agreed("entry price", _ENTRY_KEYS, _level) or fields.first("entry", keys, _level)


def read_stop(fields: Fields) -> float | None:
    return fields.agreed("stop", _stop_keys(fields), _level)


def read_targets(fields: Fields, direction: Direction) -> tuple[float, ...]:
    """Return the targets, nearest first."""
    used = {field.key for field in fields.leading(_ANY_TARGET_KEY)}
    ranks = filterfalse(used.isdisjoint, _TARGET_KEYS)
    targets = {fields.agreed("target", keys, _level) for keys in ranks}
    for key in filter(used.__contains__, _LIST_KEYS):
        targets.update(fields.agreed("targets", (key,), _levels) or ())
    return tuple(sorted(filter(None, targets), reverse=direction == "BEARISH")[:MAX_TARGETS])


def unread_levels(fields: Fields, entry: float | None, stop: float | None) -> dict[str, str]:
    """Return the sender's text for each level that is not a price."""
    targets = [each for field in fields.stated(_LIST_KEYS) for each in _as_list(field.value)]
    targets += [field.value for field in fields.stated(_RANKED_KEYS)]
    given = {
        "entry": [] if entry else [f.value for f in fields.stated(_ENTRY_KEYS)],
        "stop": [] if stop else _with_distances(fields, _stop_keys(fields)),
        "target": targets or _with_distances(fields, _TARGET_NAMES),
    }
    return {
        level: one_line(", ".join(unread), 60)
        for level, values in given.items()
        if values and (unread := [_format(value) for value in values if _is_unread(value)])
    }


def _enters_on_a_stop(fields: Fields) -> bool:
    return order_type(fields) in ("stop", "stoplimit", "stopmarket")


def _stop_keys(fields: Fields) -> tuple[str, ...]:
    if _enters_on_a_stop(fields):
        return tuple(key for key in _STOP_KEYS if key != "stopprice")
    return _STOP_KEYS


def _with_distances(fields: Fields, keys: tuple[str, ...]) -> list[Any]:
    """Return the values of these keys and of distance keys such as `stop_pct`."""
    distances = fields.stated(_distance_keys(keys))
    return [
        *(field.value for field in fields.stated(keys)),
        *(f"{field.name} {field.value}" for field in distances if field.value),
    ]


@cache
def _distance_keys(keys: tuple[str, ...]) -> list[str]:
    return [key + unit for key in keys for unit in _DISTANCES]


def _is_unread(value: Any) -> bool:
    try:
        _as_level(value)
    except ValueError:
        return True
    return False


def _format(value: Any) -> str:
    if isinstance(value, Pairs):
        return ", ".join(f"{key} {_format(each)}" for key, each in value)
    return ", ".join(map(_format, value)) if isinstance(value, list) else str(value)


def _level(value: Any) -> float | None:
    """Skip a non-price such as `2%` or `trailing`, but refuse an ambiguous one like `1,234`."""
    try:
        return _as_level(value)
    except ValueError:
        numeric = isinstance(value, str) and re.fullmatch(r"\$?[0-9.,]+", value)
        if numeric and not _ONE_OR_SEVERAL.fullmatch(value):
            raise
        return None


def _as_level(value: Any) -> float | None:
    """Parse a price, `{"stopPrice": 1220}` or `1220 (swing low)`, but not `20 (pips)`."""
    if type(value) is float:
        return as_price(value)
    if value is None or value == []:
        return None
    if isinstance(value, Pairs):
        inner = {normalize_key(key[:80]): each for key, each in value if each}
        units = " ".join(each for each in inner.values() if isinstance(each, str))
        key = next((key for key in _INNER_KEYS if key in inner), None)
        if key is None or _UNIT.search(units.replace("$", "")):
            raise ValueError("it holds no price")
        return _as_level(inner[key])
    if isinstance(value, str):
        if _ONE_OR_SEVERAL.fullmatch(value):
            raise ValueError("it may be one price or several")
        commented = _WITH_COMMENT.fullmatch(value)
        if commented and (re.search("[0-9]", commented[2]) or not _UNIT.search(commented[2])):
            value = commented[1]
    return as_price(value)


def _levels(value: Any) -> tuple[float | None, ...] | None:
    listed = list(_as_list(value))
    for each in listed:
        refuse_placeholder("targets", each)
    levels = tuple(map(_level, listed))
    return levels if any(levels) else None


def _as_list(value: Any) -> Iterator[Any]:
    if isinstance(value, list) and not isinstance(value, Pairs):
        yield from value
    elif isinstance(value, str) and _is_unread(value) and len(value) <= 200:
        yield from (part.strip() for part in _BETWEEN_PRICES.split(value.strip("[]")))
    else:
        yield value
