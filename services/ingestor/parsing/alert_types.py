"""Which kind of alert it is. Some kinds skip gates, so a name must match whole."""

import re
from functools import lru_cache
from typing import Any, Literal, get_args

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import refuse_placeholder
from services.ingestor.parsing.sections import squashed
from services.ingestor.parsing.side_words import MIXED_KEYS, SIDE_KEYS, plain_side
from shared.events.alerts import AlertType

Kind = AlertType | Literal["circuit_breaker"]

# Each kind is known by its own name, squashed, and some by another as well.
_KINDS: dict[str, Kind] = {
    **{squashed(kind): kind for kind in get_args(AlertType) if kind != "custom"},
    "circuitbreaker": "circuit_breaker",
    "cta": "cta_scanner",
    "scout": "scout_early_warning",
    "scoutsniper": "scout_early_warning",
    "whale": "whale_hunter",
}
_NAMING_KEYS = ("type", "signal", "strategy", "strategyname", "signaltype")
_MARKET_TRIGGER = re.compile(r"spy_((up|down)_[0-9]+pct|recovery)|vix_(spike|extreme)")


def read_kind(fields: Fields, from_query: str | None) -> Kind:
    if kind := fields.agreed("alert type", ("alerttype",), _declared):
        return kind
    for field in fields.stated(_NAMING_KEYS):
        if kind := _known(field.value):
            return kind
    triggered = any(_market_trigger(field.value) for field in fields.stated(("trigger",)))
    if triggered and not any(plain_side(f.value) for f in fields.stated(SIDE_KEYS + MIXED_KEYS)):
        return "circuit_breaker"
    typed_by_side = any(plain_side(field.value) for field in fields.stated(("type",)))
    if fields.has("ictmodel") or (typed_by_side and fields.has("confidence")):
        return "ict"
    refuse_placeholder("?alert_type=", from_query)
    return _known(from_query) or "custom"


def read_trigger(fields: Fields) -> str:
    """A breaker's trigger: a known one in its usual spelling, any other as it came."""
    known = fields.first("trigger", ("trigger",), _market_trigger)
    return known or fields.text(("trigger", "reason", "strategy"), 200) or "unspecified"


def _market_trigger(value: Any) -> str | None:
    usual = re.sub(r"[ -]", "_", str(value).lower())
    return usual if _MARKET_TRIGGER.fullmatch(usual) else None


def _declared(value: Any) -> Kind | None:
    """Senders also put `entry` or `buy` here, which leaves the kind to the other keys."""
    return "custom" if str(value).lower() == "custom" else _known(value)


def _known(name: Any) -> Kind | None:
    return _kind_named(name[:80]) if isinstance(name, str) else None


@lru_cache(maxsize=256)
def _kind_named(name: str) -> Kind | None:
    return _KINDS.get(re.sub(r"v?[0-9]+$", "", squashed(name)))  # `Sniper v2.1` is a sniper.
