"""thinkorswim's account statement.

Cash Balance has each order's cash and fees, and the expiries and assignments. Account Trade History
has the same orders' legs, with their prices. They are joined, and either will do alone.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import product

from shared.events.journal import FillKind
from shared.portfolio.brokers.rows import (
    OTHER_ASSET,
    ZERO,
    Effect,
    Execution,
    Layout,
    NotUnderstood,
    Row,
    Skipped,
    Table,
    When,
)
from shared.portfolio.brokers.symbols import contract_of, option_symbol, read_symbol
from shared.portfolio.brokers.thinkorswim_text import (
    REMOVAL,
    TRADE,
    described_legs,
    with_weekly_root,
)
from shared.portfolio.symbols import instrument_of, multiplier_of
from shared.trading.hours import last_close, new_york_date

_KINDS: dict[str, FillKind] = {
    "EXPIRATION": "expiry",
    "ASSIGNMENT": "assignment",
    "EXERCISE": "exercise",
}
_CASH_TYPES = ("BAL", "DOI", "EFN", "JRN", "ADJ", "FND", "WIN", "WOU", "CRC", "CDB", "FSWP", "ACH")
_EFFECTS: dict[str, Effect] = {"TO OPEN": "open", "TO CLOSE": "close"}
_MINUTES_APART = (0, -1, 1, -2, 2)  # The two sections' clocks differ by seconds.
_LATER_LEG = When.on(date(1970, 1, 1))


@dataclass(slots=True, kw_only=True)
class _CashRow(Execution):
    """An order, with its legs if the description is of a known shape."""

    description: str
    gross: Decimal
    legs: list[Execution] = field(default_factory=list)


def _read_cash(row: Row) -> list[Execution]:
    kind_of_row, written = row.words("type"), row.words("action")
    if kind_of_row in _CASH_TYPES:
        return []
    text = " ".join(re.sub(r"\([A-Z ]*\)|\[[AP]M\]", "", written).split())
    fees, gross = -row.total("fees", "commission"), row.total("amount")
    base = Execution(line=row.line, symbol="", when=row.when(), quantity=ZERO, fees=fees)
    found = TRADE.search(text)
    if kind_of_row == "TRD":
        order = _CashRow(
            line=row.line, symbol="", when=base.when, quantity=ZERO, fees=fees,
            order=row.id("order"), description=written, gross=row.required("amount"),
        )  # fmt: skip
        order.legs = described_legs(row, found, base) if found and found["price"] else []
        return [order]
    # The rest is booked overnight, for the session before.
    day = new_york_date(last_close(base.when.at + timedelta(hours=4)))
    base = replace(base, when=When.on(day), net=gross - fees, effect="close")
    if kind_of_row == "EXP" and found and found["stock"]:
        (shares,) = described_legs(row, found, base)
        effect: Effect = "close" if shares.quantity < 0 else "unknown"
        return [replace(shares, kind="assignment", effect=effect)]
    kind = next((kind for word, kind in _KINDS.items() if f"DUE TO {word}" in text), None)
    if kind and (found := REMOVAL.search(text)):
        return [replace(leg, kind=kind, has_side=False) for leg in described_legs(row, found, base)]
    if kind_of_row == "RAD" and (gross or fees) and not kind and "SPLIT" not in text:
        return row.not_a_trade()
    raise NotUnderstood("the type or the description is not understood")


def _read_leg(row: Row) -> list[Execution]:
    if (right := row.words("type")) in ("CALL", "PUT") and not row["symbol"].startswith("/"):
        expiry = row.when(re.sub(r"\s*[(\[].*", "", row["expiry"])).day
        symbol = option_symbol(row.words("symbol"), expiry, row.required("strike"), right)
    elif right in ("STOCK", "ETF"):
        symbol = read_symbol(row["symbol"])
    else:
        raise NotUnderstood(OTHER_ASSET)
    if (side := row.words("side")) not in ("BUY", "SELL"):
        raise NotUnderstood("the side is not understood")
    return [
        Execution(
            line=row.line,
            symbol=symbol,
            when=row.when() if row["date"] else _LATER_LEG,
            quantity=row.signed(side == "BUY"),
            price=row.required("price"),
            effect=_EFFECTS.get(row.words("effect"), "unknown"),
        )
    ]


def _combine(tables: list[list[Execution]], skipped: list[Skipped]) -> list[Execution]:
    cash, history = tables
    orders: dict[object, list[list[Execution]]] = defaultdict(list)
    for legs in _orders(history, skipped):
        gross = -sum(e.quantity * (e.price or 0) * (multiplier_of(e.symbol) or 0) for e in legs)
        orders[_minute(legs[0]), round(gross)].append(legs)
    found, alone = [], set()
    for row in cash:
        if not isinstance(row, _CashRow):
            found.append(row)
            continue
        if not (legs := _take_order(row, orders)):
            legs = row.legs
            alone |= {(row.when.day, word) for word in row.description.split()}
        if legs:
            found += _with_cash(row, legs)
        else:
            skipped.append(Skipped(row.line, "its legs are not in Account Trade History"))
    for legs in (legs for each in orders.values() for legs in each):
        # If Cash Balance has that day's order in other parts, it is already counted.
        if (legs[0].when.day, instrument_of(legs[0].symbol).ticker) not in alone:
            found += [replace(leg, lacks="fees") for leg in legs]
    return found


def _orders(history: list[Execution], skipped: list[Skipped]) -> list[list[Execution]]:
    orders: list[list[Execution]] = []
    unread = {each.line for each in skipped}
    for leg in history:
        if leg.when is not _LATER_LEG:
            orders.append([leg])
        elif orders and unread.isdisjoint(range(orders[-1][-1].line, leg.line)):
            orders[-1].append(replace(leg, when=orders[-1][0].when))
        else:
            skipped.append(Skipped(leg.line, "the first leg of its order is missing"))
    return orders


def _minute(each: Execution) -> int:
    return int(each.when.at.timestamp()) // 60


def _take_order(row: _CashRow, orders: dict[object, list[list[Execution]]]) -> list[Execution]:
    """Remove and return the row's legs from Trade History, which is indexed by minute and cash."""
    for minutes, dollars in product(_MINUTES_APART, (0, -1, 1)):
        near = orders.get((_minute(row) + minutes, round(row.gross) + dollars), [])
        for index, legs in enumerate(near):
            if _is_same_order(row, legs):
                return near.pop(index)
    return []


def _is_same_order(row: _CashRow, legs: list[Execution]) -> bool:
    if not row.legs:
        return instrument_of(legs[0].symbol).ticker in row.description.replace("/", ".").split()

    def shape(legs: list[Execution]) -> set[object]:
        return {(with_weekly_root(e.symbol, row.description), e.quantity) for e in legs}

    return shape(row.legs) == shape(legs)


def _with_cash(row: _CashRow, legs: list[Execution]) -> list[Execution]:
    """Share the order's fees by contracts. The first leg takes what rounding leaves."""
    sizes = [abs(leg.quantity) if contract_of(leg.symbol) else ZERO for leg in legs]
    left, others = row.gross - row.fees, []
    for leg, size in zip(legs[1:], sizes[1:], strict=True):
        fees = round(row.fees * size / (sum(sizes) or 1), 2)
        units = leg.quantity * (leg.multiplier or multiplier_of(leg.symbol) or 0)
        others.append(replace(leg, fees=fees, net=(net := -units * (leg.price or 0) - fees)))
        left -= net
    first = replace(legs[0], net=left, fees=row.fees - sum(leg.fees for leg in others))
    shared = {"line": row.line, "when": row.when, "order": row.order}
    return [
        replace(leg, symbol=with_weekly_root(leg.symbol, row.description), **shared)  # type: ignore[arg-type]
        for leg in (first, *others)
    ]


THINKORSWIM = Layout(
    name="thinkorswim",
    broker="schwab",
    has_sections=True,
    combine=_combine,
    tables=[
        Table(
            {
                "date": ("date",),
                "time": ("time",),
                "type": ("type",),
                "order": ("ref",),
                "action": ("description",),
                "fees": ("miscfees",),
                "commission": ("commissionsfees",),
                "amount": ("amount",),
            },
            "date time type action fees commission amount",
            _read_cash,
        ),
        Table(
            {
                "date": ("exectime",),
                "side": ("side",),
                "quantity": ("qty",),
                "effect": ("poseffect",),
                "symbol": ("symbol",),
                "expiry": ("exp",),
                "strike": ("strike",),
                "type": ("type",),
                "price": ("price",),
            },
            "date side quantity symbol expiry strike type price",
            _read_leg,
        ),
    ],
)
