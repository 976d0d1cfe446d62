"""Refuses orders for puts: buying a put is bearish, so the order's side is not a direction."""

import re
from typing import Any

from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import Refusal, quoted
from services.ingestor.parsing.sections import Field
from services.ingestor.parsing.side_words import (
    LABEL_KEYS,
    MIXED_KEYS,
    NAME_KEYS,
    NOTE_KEYS,
    ORDER_KEYS,
    SIDE_KEYS,
    plain_side,
    spaced,
    words,
)

SEND_THE_UNDERLYING = "send the underlying with direction BULLISH or BEARISH, and no buy or sell"

# SPY260320P00570000 and its shorter forms, SPY 570P, BTC-27MAR26-60000-P.
OPTION_SYMBOL = re.compile(r"[0-9]{6}[CP][0-9]|[A-Z].*[0-9]{2}[ _-]?([CP]E?|CALL|PUT)$")

_CONTRACT_KEYS = (
    *("right", "putcall", "callput", "putorcall", "callorput", "cp", "pc", "kind", "structure"),
    *("option", "options", "optiontype", "opttype", "optionright", "optionside", "optionsymbol"),
    *("contract", "contracttype", "contractsymbol", "localsymbol", "strike", "leg", "legs"),
    *("instrument", "instrumenttype", "asset", "assettype", "securitytype", "sectype", "product"),
    *("tradetype", "positiontype"),
)
_FLAG_KEYS = ("put", "isput")
_PUT_KEYS = frozenset(_CONTRACT_KEYS + _FLAG_KEYS)
_PUT_SYMBOL = re.compile(r"[0-9]{6}P[0-9]|[0-9]{2}-?PE?\b")
_PUT_TRADED = re.compile(
    r"(^|[0-9] ?|\b(buy|buying|bought|sell|selling|sold|long|short|secured|bull|bear) (\w+ )?)"
    r"puts?\b(?!\W*(calls?|walls?|ratio|skew|volume|flow|support|oi|an?|the|your|in|stop)\b)"
)
_VIEWS = {"bull", "bullish", "bear", "bearish"}


def refuse_put_order(fields: Fields, sides: list[Field]) -> None:
    """`BEARISH` is a view of the underlying. `buy` or `short` may be said of the put itself."""
    trades = [f for f in sides if _VIEWS.isdisjoint(words(f.value))]
    if sides and not trades:
        return
    puts = []
    if fields.has_any(_PUT_KEYS):
        puts += [f for f in fields.stated(_CONTRACT_KEYS) if _mentions_put(f.value)]
        puts += [f for f in fields.stated(_FLAG_KEYS) if str(f.value).lower() == "true"]
    puts += [f for f in fields.stated(SIDE_KEYS + MIXED_KEYS) if _is_or_trades_put(f)]
    # A short idea may well suggest puts in its text.
    if fields.stated(ORDER_KEYS) or any(plain_side(f.value) == "BULLISH" for f in trades):
        texts = fields.stated(LABEL_KEYS + NOTE_KEYS + NAME_KEYS)
        puts += [f for f in texts if _trades_put(f.value)]
    if puts:
        evidence = f"{puts[0].name} is {quoted(puts[0].value)}"
        raise Refusal(f"{evidence}, and a put leaves no single side: {SEND_THE_UNDERLYING}")


def _mentions_put(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_mentions_put, value))
    return not {"p", "pe", "put", "puts"}.isdisjoint(words(value))


def _is_or_trades_put(field: Field) -> bool:
    return spaced(field.value) in ("p", "pe", "option put") or _trades_put(field.value)


def _trades_put(value: Any) -> bool:
    """True for `Buy 570 puts`, and false for `Bounce off the put wall`."""
    if not isinstance(value, str):
        return False
    text = spaced(value)
    return bool(("put" in text and _PUT_TRADED.search(text)) or _PUT_SYMBOL.search(value[:200]))
