"""Sorts one underlying's fills, and groups those that were done together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from operator import itemgetter
from typing import NamedTuple

from shared.events.journal import Fill
from shared.portfolio.symbols import instrument_of
from shared.trading.hours import new_york_date, new_york_time

DELIVERIES = ("assignment", "exercise")

LEGGING_TIME = timedelta(minutes=2)  # Between the legs of a spread that has no order id.


class Order(NamedTuple):
    fills: list[Fill]
    is_inferred: bool = False  # No order id or shared time says that they belong together.


def orders_of(fills: Iterable[Fill]) -> list[Order]:
    """Oldest first. Fills of the same time keep the order in which they were recorded."""
    days: dict[date, list[Fill]] = defaultdict(list)
    for fill in fills:
        days[new_york_date(fill.at)].append(fill)
    return [order for day in sorted(days) for order in _orders_on(day, days[day])]


def _orders_on(day: date, fills: list[Fill]) -> list[Order]:
    if len(fills) == 1:
        return [Order(fills)]
    fills = _in_time_order(fills, day)
    delivered = {
        (contract.strike, abs(fill.quantity * fill.multiplier))
        for fill in fills
        if fill.kind in DELIVERIES and (contract := instrument_of(fill.symbol).contract)
    }
    orders: list[Order] = []
    by_key: dict[object, Order] = {}
    for fill in fills:
        keys = _keys(fill, delivered)
        order = next((by_key[key] for key in keys if key in by_key), None)
        if order and (fill.kind != "trade" or not _reverses(fill, order.fills)):
            order.fills.append(fill)
        else:
            orders.append(order := Order([fill]))
        for key in keys:
            by_key[key] = order
    return _join_legs(orders)


def _in_time_order(fills: list[Fill], day: date) -> list[Fill]:
    """With no time of day, a split comes before the day's trades, and an expiry after them.

    A trade with no time stays ahead of those that were later recorded from the same source.
    """
    times: list[datetime] = []
    earliest: dict[str | None, datetime] = {}
    for fill in reversed(fills):
        if fill.kind == "trade":
            earliest[fill.broker] = min(fill.at, earliest.get(fill.broker, fill.at))
            times.append(fill.at if fill.has_time else earliest[fill.broker])
        elif fill.has_time:
            times.append(fill.at)
        else:
            times.append(new_york_time(day, time.min if fill.kind == "split" else time.max))
    return [fill for _, fill in sorted(zip(reversed(times), fills, strict=True), key=itemgetter(0))]


def _keys(fill: Fill, delivered: set[tuple[float, Decimal]]) -> list[object]:
    """Fills of one day that share a key are one order."""
    if fill.kind == "split":
        return [("split", fill.broker)]
    # Some brokers list the delivered shares as a plain purchase or sale at the strike.
    if fill.kind in DELIVERIES or (
        delivered and (float(fill.price), abs(fill.quantity)) in delivered
    ):
        return [("delivery", fill.broker)]
    keys: list[object] = [(fill.broker, fill.order)] if fill.order else []
    if fill.broker and fill.has_time and fill.kind == "trade":
        keys.append((fill.broker, fill.at))
    return keys


def _reverses(fill: Fill, others: Sequence[Fill]) -> bool:
    last = next((each for each in reversed(others) if each.symbol == fill.symbol), None)
    return last is not None and (last.quantity > 0) != (fill.quantity > 0)


def _join_legs(orders: list[Order]) -> list[Order]:
    """Join neighbouring option fills that have no order id, if they form a spread or a roll."""
    joined: list[Order] = []
    for order in orders:
        fill = order.fills[0]
        if joined and len(order.fills) == 1 and _is_next_leg(fill, joined[-1].fills):
            joined[-1].fills.append(fill)
            joined[-1] = Order(joined[-1].fills, is_inferred=True)
        else:
            joined.append(order)
    return joined


def _is_next_leg(fill: Fill, legs: Sequence[Fill]) -> bool:
    first = legs[0]
    if fill.order or first.order or fill.broker != first.broker:
        return False
    if fill.kind != "trade" or first.kind != "trade" or abs(fill.at - first.at) > LEGGING_TIME:
        return False
    if fill.idea_id and first.idea_id and fill.idea_id != first.idea_id:
        return False
    return not _reverses(fill, legs) and any(_pairs_with(fill, leg) for leg in legs)


def _pairs_with(one: Fill, other: Fill) -> bool:
    """Opposite sides of one right, or equal numbers of calls and puts of one expiry."""
    first, second = instrument_of(one.symbol).contract, instrument_of(other.symbol).contract
    if not first or not second:
        return False
    if first.right == second.right:
        return (one.quantity > 0) != (other.quantity > 0)
    return first.expiry == second.expiry and abs(one.quantity) == abs(other.quantity)


def succeeds(new: Fill, old: Fill) -> bool:
    """Whether `new` opens the same side of the same right that `old` closes."""
    first, second = instrument_of(new.symbol).contract, instrument_of(old.symbol).contract
    is_alike = (first and first.right) == (second and second.right)
    return is_alike and (new.quantity > 0) != (old.quantity > 0)
