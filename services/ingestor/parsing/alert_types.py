"""Detects an alert's type. Some types skip gates, so a name must match exactly."""

import re
from functools import lru_cache
from typing import Any, Literal, cast, get_args

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import refuse_placeholder
from services.ingestor.parsing.sections import normalize_key
from services.ingestor.parsing.side_words import (
    FILLER,
    MIXED_KEYS,
    SIDE_KEYS,
    STRATEGY_KEYS,
    plain_side,
    words,
)
from shared.config.strategies import TYPE_ALIASES
from shared.events.alerts import AlertType
from shared.formats.text import one_line

Kind = AlertType | Literal["circuit_breaker"]

# Each type by its normalized name, plus some aliases.
_KINDS: dict[str, Kind] = {
    **{normalize_key(kind): kind for kind in get_args(AlertType) if kind != "custom"},
    "circuitbreaker": "circuit_breaker",
    **{alias: cast(AlertType, kind) for alias, kind in TYPE_ALIASES.items()},
}
_NAMING_KEYS = ("type", "signal", "strategy", "strategyname", "signaltype")
_MARKET_TRIGGER = re.compile(r"spy_((up|down)_[0-9]+pct|recovery)|vix_(spike|extreme)")


def read_kind(fields: Fields, from_query: str | None) -> Kind:
    if kind := fields.agreed("alert type", ("alerttype",), _declared_type):
        return kind
    for field in fields.stated(_NAMING_KEYS):
        if kind := _lookup(field.value):
            return kind
    triggered = any(_market_trigger(field.value) for field in fields.stated(("trigger",)))
    if triggered and not any(plain_side(f.value) for f in fields.stated(SIDE_KEYS + MIXED_KEYS)):
        return "circuit_breaker"
    typed_by_side = any(plain_side(field.value) for field in fields.stated(("type",)))
    if fields.has("ictmodel") or (typed_by_side and fields.has("confidence")):
        return "ict"
    refuse_placeholder("?alert_type=", from_query)
    return _lookup(from_query) or "custom"


def read_strategy(fields: Fields, from_query: str | None) -> str | None:
    """The sender's name for its strategy, which may be an `alert_type` that is not built in."""
    return (
        fields.text(STRATEGY_KEYS)
        or fields.if_readable(("alerttype",), _own_type)
        or _own_type(from_query)
    )


def _own_type(value: Any) -> str | None:
    """Words such as `entry` and `buy` name no strategy."""
    is_a_name = not FILLER.issuperset(words(value)) and not plain_side(value)
    return one_line(value) if is_a_name and not _declared_type(value) else None


def read_trigger(fields: Fields) -> str:
    """Return a breaker's trigger, normalized if it is a known one."""
    known = fields.first("trigger", ("trigger",), _market_trigger)
    return known or fields.text(("trigger", "reason", "strategy"), 200) or "unspecified"


def _market_trigger(value: Any) -> str | None:
    usual = re.sub(r"[ -]", "_", str(value).lower())
    return usual if _MARKET_TRIGGER.fullmatch(usual) else None


def _declared_type(value: Any) -> Kind | None:
    """Senders also put `entry` or `buy` here, which leaves the kind to the other keys."""
    return "custom" if str(value).lower() == "custom" else _lookup(value)


def _lookup(name: Any) -> Kind | None:
    return _lookup_name(name[:80]) if isinstance(name, str) else None


@lru_cache(maxsize=256)
def _lookup_name(name: str) -> Kind | None:
    return _KINDS.get(re.sub(r"v?[0-9]+$", "", normalize_key(name)))  # `Sniper v2.1` is a sniper.
