"""Reads the ticker, side and strategy of an alert that is known to be an exit."""

import re
from contextlib import suppress
from datetime import datetime

from services.ingestor.parsing.alert_types import read_strategy
from services.ingestor.parsing.body import read_body
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.loose_json import Pairs
from services.ingestor.parsing.position import read_positions
from services.ingestor.parsing.price_and_score import read_price
from services.ingestor.parsing.refusal import IsExit, Refusal
from services.ingestor.parsing.side_words import (
    LABEL_KEYS,
    MIXED_KEYS,
    ORDER_KEYS,
    SIDES,
    spaced,
    words,
)
from services.ingestor.parsing.symbols import read_symbol
from services.ingestor.secret import REDACTED
from shared.events.alerts import Exit
from shared.events.base import Direction

_HELD = re.compile(r"\b(?:close|exit)?(long|short)s?\b(?! term)")
_SELLS = re.compile(r"sell( to close)?|stc")
_BUYS = re.compile(r"buy( to (close|cover))?|cover")


def read_exit(
    text: str, found: IsExit, fired_at: datetime, ticker: str, alert_type: str
) -> Exit | None:
    """None if it has no ticker that can be read. `ticker` and `alert_type` are from the URL."""
    try:
        pairs = found.pairs or read_body(text)
        fields = Fields(Pairs(pair for pair in pairs if pair[1] != REDACTED))
        symbol = read_symbol(fields, ticker)
    except Refusal:
        return None
    closes, strategy, price = None, found.strategy, None
    with suppress(Refusal):
        closes = _side_closed(fields, found)
    with suppress(Refusal):
        strategy = strategy or read_strategy(fields, alert_type)
    with suppress(Refusal):
        price = read_price(fields)
    return Exit(
        ticker=symbol.ticker,
        closes=closes,
        strategy=strategy,
        price=price,
        fired_at=fired_at,
        evidence=found.evidence,
    )


def _side_closed(fields: Fields, found: IsExit) -> Direction | None:
    """None unless all the signs agree: with no side, an exit is about a trade on either."""
    if any({"put", "puts"} & set(words(field.value)) for field in fields.leaves):
        return None  # A long put is a bearish trade.
    before, after = read_positions(fields, True)
    sides = {before.side or after.side}
    labels = [field.value for field in fields.stated(ORDER_KEYS + MIXED_KEYS + LABEL_KEYS)]
    for label in (found.evidence,) if found.pairs else labels:
        sides |= {SIDES[held] for held in _HELD.findall(spaced(label))}
    for order in () if found.pairs else fields.stated(ORDER_KEYS):
        if _SELLS.fullmatch(spaced(order.value)):
            sides.add("BULLISH")
        elif _BUYS.fullmatch(spaced(order.value)):
            sides.add("BEARISH")
    sides.discard(None)
    return sides.pop() if len(sides) == 1 else None
