"""The fields of the fill forms: what they start with, and how they are read."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal

from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.journal import Fill
from shared.formats.numbers import show_price
from shared.portfolio.cards import suggested_legs
from shared.portfolio.entries import MAX_LEGS, LegEntry
from shared.portfolio.symbols import show_symbol
from shared.portfolio.trades import Trade
from shared.portfolio.typed_orders import with_price
from shared.portfolio.typed_values import read_quantity
from shared.trading.hours import NEW_YORK
from shared.views.card import card_view, suggested_price
from shared.views.journal_text import show_quantity

Fields = Mapping[str, str]


def fields_for_card(trail: Sequence[Event]) -> Fields:
    """The order that was taken, at its limit price."""
    fields, legs = {"signal_id": trail[0].subject}, suggested_legs(trail)
    if not legs:
        return fields
    fields |= _leg_fields((leg.symbol, leg.quantity) for leg in legs)
    price, net = suggested_price(card_view(trail), legs[0].price)
    return fields | ({"net_price": price, "net": net} if net else {"price1": price})


def fields_to_close(trade: Trade) -> Fields:
    fields = _leg_fields((leg.symbol, -leg.quantity) for leg in trade.legs[:MAX_LEGS])
    return fields | {"signal_id": trade.signal_id or ""}


def fields_to_end(trade: Trade) -> Fields | None:
    """For an option that is past its expiry, or else the one most likely to be assigned."""
    held = sorted(trade.legs, key=lambda leg: leg.quantity)
    for leg in (*trade.lapsed, *held):
        if leg.contract:
            at = leg.contract.expiry.isoformat() if leg in trade.lapsed else ""
            kind = "expiry" if at else "assignment" if leg.quantity < 0 else "exercise"
            return {"symbol": show_symbol(leg.symbol), "kind": kind, "at": at}
    return None


def fields_to_correct(fill: Fill) -> Fields:
    at = fill.at.astimezone(NEW_YORK)
    return _leg_fields([(fill.symbol, fill.quantity)]) | {
        "price1": show_price(float(fill.price)),
        "fees": show_price(float(fill.fees)),
        "at": f"{at:%Y-%m-%d %H:%M:%S}" if fill.has_time else f"{at:%Y-%m-%d}",
        "signal_id": fill.signal_id or "",
    }


def _leg_fields(legs: Iterable[tuple[str, Decimal]]) -> dict[str, str]:
    fields = {}
    for n, (symbol, quantity) in enumerate(legs, 1):
        fields[f"side{n}"] = "buy" if quantity > 0 else "sell"
        fields[f"quantity{n}"] = show_quantity(abs(quantity)).replace(",", "")
        fields[f"symbol{n}"] = show_symbol(symbol)
    return fields


def read_order(fields: Fields, today: date) -> tuple[list[LegEntry], Decimal | None]:
    """The legs, and any net price. A leg with no quantity or price is left out."""
    legs = [
        read_leg(fields, n)
        for n in range(1, MAX_LEGS + 1)
        if fields.get(f"quantity{n}") or fields.get(f"price{n}")
    ]
    if not legs:
        raise UserError("a fill needs a symbol, a quantity and a price")
    net_price = fields.get("net_price")
    return with_price(legs, net_price and f"{net_price} {fields.get('net', '')}", today)


def read_leg(fields: Fields, n: int) -> LegEntry:
    side, quantity = fields.get(f"side{n}"), read_quantity(fields.get(f"quantity{n}", ""))
    if side not in ("buy", "sell"):
        raise UserError("the side must be buy or sell")
    if side == "buy" and quantity < 0:
        raise UserError("the quantity that you bought cannot be negative: choose Sold")
    signed = quantity if side == "buy" else -abs(quantity)
    return LegEntry(fields.get(f"symbol{n}", ""), signed, fields.get(f"price{n}") or None)
