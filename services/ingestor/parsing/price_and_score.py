"""Parses an alert's price, score and confidence."""

import re
from typing import Any

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import Refusal
from services.ingestor.parsing.sections import normalize_key
from shared.events.alerts import AlertType
from shared.formats.numbers import read_number

LOWEST_PRICE, HIGHEST_PRICE = 1e-12, 1e12
SCOUT_TOP_SCORE = 6

_PRICE_KEYS = ("price", "orderprice", "currentprice", "lastprice", "last", "close", "closeprice")
# The market's price when the alert fired, as bridges name it.
_SIGNAL_PRICE_KEYS = ("signalprice", "alertprice", "triggerprice", "marketprice", "fillprice")


def read_figure(value: Any) -> float | None:
    """Parse a number or numeric text; None if blank. Raises ValueError with the reason."""
    if type(value) in (int, float):
        return float(value)
    if isinstance(value, str) and len(value) <= 40:
        return read_number(value)
    raise ValueError("it is not a number")


def read_price(fields: Fields) -> float | None:
    """In a limit order `price` is the limit, so prefer the market price if it is given."""
    if order_type(fields) == "limit" and (price := signal_price(fields)):
        return price
    return fields.first("price", _PRICE_KEYS, as_price) or signal_price(fields)


def signal_price(fields: Fields) -> float | None:
    """Ignore words under these keys, as in `"trigger_price": "above the high"`."""
    return fields.if_readable(_SIGNAL_PRICE_KEYS, as_price)


def order_type(fields: Fields) -> str:
    """Such as `market`, `limit` or `stoplimit`."""
    stated = fields.stated(("ordertype",))
    return normalize_key(str(stated[0].value)[:80]) if stated else ""


def read_score(fields: Fields, alert_type: AlertType) -> float | None:
    """Refuse a bad score only if a gate uses it. Otherwise it stays in the metadata."""
    if alert_type in ("cta_scanner", "custom"):
        score = fields.agreed("score", ("score",), _score)
        if score is None and alert_type == "cta_scanner":
            raise Refusal("a cta_scanner alert needs a score from 0 to 100")
        return score

    def out_of_100(value: Any) -> float | None:
        score = _score(value)
        on_own_scale = alert_type == "scout_early_warning" and (score or 0) <= SCOUT_TOP_SCORE
        return None if on_own_scale else score

    return fields.if_readable(("score",), out_of_100)


def read_confidence(fields: Fields, alert_type: AlertType) -> float | None:
    if alert_type != "ict":
        return fields.if_readable(("confidence",), _confidence)
    confidence = fields.agreed("confidence", ("confidence",), _confidence)
    if confidence is None:
        raise Refusal("an ict alert needs a confidence from 0 to 1")
    return confidence


def as_price(value: Any) -> float | None:
    price = None if value is False else read_figure(value)
    if price and not LOWEST_PRICE <= price <= HIGHEST_PRICE:
        raise ValueError("no price is negative, or so far from 1")
    return price or None  # Senders write 0 for a price that they do not know.


def _score(value: Any) -> float | None:
    score = read_figure(re.sub(r"(%|/ ?100)$", "", value) if isinstance(value, str) else value)
    if score is not None and not 0 <= score <= 100:
        raise ValueError("it must be from 0 to 100")
    return score


def _confidence(value: Any) -> float | None:
    if isinstance(value, str) and value.endswith("%"):
        percent = _score(value)
        return None if percent is None else percent / 100
    confidence = read_figure(value)
    if confidence is not None and not 0 <= confidence <= 1:
        raise ValueError("it must be from 0 to 1, or end in %")
    return confidence
