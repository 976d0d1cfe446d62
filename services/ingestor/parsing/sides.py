"""Determines an alert's direction, and refuses exits.

A sell may only close a long. Read as a short, it would be a card for the opposite of what
its sender meant, so every sign of an exit is looked for before any side is.
"""

from typing import Any

from services.ingestor.parsing.exits import Order, exit_evidence
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.options import refuse_put_order
from services.ingestor.parsing.position import Position, read_positions
from services.ingestor.parsing.refusal import (
    Incomplete,
    IsExit,
    Refusal,
    quoted,
    refuse_placeholder,
)
from services.ingestor.parsing.sections import Field
from services.ingestor.parsing.side_words import (
    MIXED_KEYS,
    NO_SIGNAL,
    ORDER_KEYS,
    SIDE_KEYS,
    SIDES,
    buys_or_sells,
    plain_side,
    words,
)
from shared.events.base import Direction
from shared.formats.text import one_line

_NO_SIDE = {"contested", "neutral", "none", "hold", "wait", "both", "no", "not", "cancel", "ignore"}


def read_direction(fields: Fields, ticker: str) -> Direction:
    sides = [field for field in fields.stated(SIDE_KEYS + MIXED_KEYS) if plain_side(field.value)]
    has_order = any(map(_is_order, sides))
    before, after = read_positions(fields, has_order)
    first_side = plain_side(sides[0].value) if sides else None
    same_side = first_side is not None and first_side == after.side
    opens = same_side and after.is_stated_as_result and has_order
    order = Order(ticker, first_side, has_order, same_side, opens)
    if evidence := after.is_flat or next(exit_evidence(fields, order, after.stated), None):
        raise IsExit(f"{one_line(evidence.name)} is {quoted(evidence.value)}")
    for field in fields.stated(("status",)):
        if " ".join(words(field.value)) in NO_SIGNAL:
            raise Refusal(f"its sender says to ignore it: {field.name} is {quoted(field.value)}")
    refuse_put_order(fields, sides)
    fields.agreed("direction", SIDE_KEYS, _stated_side, at_any_depth=True)
    side = fields.agreed(
        "direction", SIDE_KEYS + MIXED_KEYS, plain_side, strict=False, at_any_depth=True
    )
    if side := _check_position(side, before, after):
        return side
    for field in fields.stated(SIDE_KEYS + MIXED_KEYS):
        refuse_placeholder(field.name, field.value)
    given = "".join(f", not {quoted(field.value)}" for field in fields.stated(SIDE_KEYS)[:1])
    raise Incomplete(f"the alert has no direction: it needs long, short, buy or sell{given}")


def _stated_side(value: Any) -> Direction | None:
    side = plain_side(value)
    if side is None and any(word in SIDES or word in _NO_SIDE for word in words(value)):
        raise ValueError("it names no single side")
    return side


def _is_order(field: Field) -> bool:
    """Whether it is a buy or sell, which may close a trade. `direction: LONG` cannot."""
    return field.key in ORDER_KEYS or buys_or_sells(field.value)


def _check_position(side: Direction | None, before: Position, after: Position) -> Direction | None:
    """An order opens a trade only if the strategy's position is then on the order's side."""
    held = after.side
    shrank = bool(before.size and after.size and after.size < before.size)
    if side and held and side != held:
        raise IsExit(f"the direction is {side} but the position is still {held}")
    if side and held is None and (shrank or before.side not in (None, side)):
        raise Refusal("this may be an exit or a reversal: add market_position to tell them apart")
    grew = (after.size or 0) > (before.size or 0)
    if held and held == before.side and (shrank or (side is None and not grew)):
        raise IsExit(f"the position was already {held} and is not known to have grown")
    return side or (held if after.may_give_direction else None)
