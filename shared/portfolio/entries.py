"""Turns an order that the trader typed into fills."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from math import gcd
from typing import NamedTuple

from msgspec.structs import replace

from shared.core.errors import UserError
from shared.events.journal import Fill
from shared.formats.times import show_date
from shared.portfolio.symbols import instrument_of, multiplier_of, read_symbol, show_symbol
from shared.portfolio.trades import ZERO
from shared.portfolio.typed_values import MAX_PRICE, Typed, read_amount, read_quantity
from shared.trading.hours import new_york_date

MAX_LEGS = 8


class LegEntry(NamedTuple):
    """One leg, as typed."""

    symbol: str
    quantity: Typed  # Negative for a sale.
    price: Typed | None = None  # For one share. None only with a net price for the order.
    fees: Typed | None = None
    multiplier: Typed | None = None  # Only if it is not the usual one.


def order_fills(
    legs: Sequence[LegEntry],
    order_id: str,
    at: datetime,
    has_time: bool,
    net_price: Typed | None = None,
    fees: Typed | None = None,
) -> list[Fill]:
    """`fees` is for the whole order, and goes on its first leg."""
    if not 0 < len(legs) <= MAX_LEGS:
        raise UserError(f"an order has from 1 to {MAX_LEGS} legs")
    if any((leg.price in (None, "")) == (net_price is None) for leg in legs):
        raise UserError("give a price for each leg, or else one net price for the order")
    fills = []
    for number, leg in enumerate(legs, 1):
        symbol = read_symbol(leg.symbol, new_york_date(at))
        typed = leg.multiplier and read_amount(leg.multiplier, "the multiplier", 10 * MAX_PRICE)
        charged = (leg.fees, fees if number == 1 else None)
        fill = Fill(
            id=order_id if len(legs) == 1 else f"{order_id}-{number}",
            symbol=symbol,
            quantity=read_quantity(leg.quantity),
            price=read_amount(leg.price or 0, "the price", MAX_PRICE),
            fees=sum((read_fees(each) for each in charged), ZERO),
            multiplier=Decimal(typed or multiplier_of(symbol) or 0),
            at=at,
            has_time=has_time,
            order=order_id if len(legs) > 1 else None,
        )
        fills.append(check_fill(fill))
    if len({instrument_of(fill.symbol).ticker for fill in fills}) > 1:
        raise UserError("the legs of one order must have the same underlying")
    if len({fill.symbol for fill in fills}) < len(fills):
        raise UserError("two legs have the same symbol")
    return fills if net_price is None else _with_net_price(fills, net_price)


def read_fees(typed: Typed | None) -> Decimal:
    return read_amount(typed or 0, "the fees", MAX_PRICE)


def check_fill(fill: Fill) -> Fill:
    instrument = instrument_of(fill.symbol)
    if not fill.multiplier:
        raise UserError(f"the point value of {fill.symbol} is not known: give it as the multiplier")
    if fill.quantity % 1 and (fill.multiplier != 1 or instrument.is_future):
        raise UserError("contracts come in whole numbers: only shares can be fractional")
    contract = instrument.contract
    if contract and fill.kind == "trade" and new_york_date(fill.at) > contract.expiry:
        raise UserError(
            f"{show_symbol(fill.symbol)} had expired by {show_date(new_york_date(fill.at))}: "
            "give the time of the fill, or check the year"
        )
    if contract and contract.right == "put" and fill.price > contract.strike:
        raise UserError("a put cannot cost more than its strike: give the price for one share")
    return fill


def _with_net_price(fills: list[Fill], typed: Typed) -> list[Fill]:
    """Put a debit on the first long leg, or a credit on the first short one. The rest cost 0."""
    net = read_amount(typed, "the net price", MAX_PRICE, signed=True)
    if any(not instrument_of(fill.symbol).contract for fill in fills):
        raise UserError("a net price is only for options: give a price for each leg")
    paying = next((fill for fill in fills if (fill.quantity > 0) == (net > 0)), None)
    if net and not paying:
        side = "debit needs a bought" if net > 0 else "credit needs a sold"
        raise UserError(f"a {side} leg: a credit is a negative net price")
    spreads = gcd(*(int(fill.quantity) for fill in fills))
    price = round(net * spreads / paying.quantity, 10).normalize() + 0 if paying else ZERO
    return [
        replace(fill, price=price if fill is paying else ZERO, is_net_priced=len(fills) > 1)
        for fill in fills
    ]
