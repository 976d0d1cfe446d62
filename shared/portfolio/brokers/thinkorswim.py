"""thinkorswim's account statement.

Cash Balance has each order's cash and fees, and the expiries and assignments. Account Trade History
has the same orders' legs, with their prices. They are joined, and either will do alone.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal

from shared.events.journal import FillKind
from shared.options.contracts import WEEKLY_ROOT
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
from shared.portfolio.symbols import instrument_of, multiplier_of
from shared.trading.hours import last_close, new_york_date

# Each leg's size in one spread that is bought, in the order of the description.
_SPREADS = {
    "": (1,), "VERTICAL": (1, -1), "CALENDAR": (1, -1), "DIAGONAL": (1, -1), "STRADDLE": (1, 1),
    "STRANGLE": (1, 1), "BUTTERFLY": (1, -2, 1), "CONDOR": (1, -1, -1, 1),
    "IRON CONDOR": (1, -1, 1, -1),
}  # fmt: skip
_EXPIRY = r"\d\d? [A-Z]{3} \d\d"
_OPTIONS = (
    rf"(?:(?P<spread>{'|'.join(filter(None, _SPREADS))}) )?(?P<root>\S+) (?P<multiplier>\d+) "
    rf"(?P<expiries>{_EXPIRY}(?:/{_EXPIRY})*) (?P<strikes>[\d./]+) (?P<rights>(?:/?CALL|/?PUT)+)"
)
_COUNT = r"(?P<count>[+-]?[\d,]*\.?\d+)"
_TRADE = re.compile(
    rf"\b(?P<side>BOT|SOLD) {_COUNT} (?:{_OPTIONS}|(?P<stock>\S+)) "
    r"(?:@(?P<price>-?[\d,]*\.?\d+)|UPON)"
)
_REMOVAL = re.compile(rf"{_COUNT} (?:(?P<symbol>\.[A-Z]\S+)|{_OPTIONS})")
_KINDS: dict[str, FillKind] = {
    "EXPIRATION": "expiry",
    "ASSIGNMENT": "assignment",
    "EXERCISE": "exercise",
}
_CASH_TYPES = ("BAL", "DOI", "EFN", "JRN", "ADJ", "FND", "WIN", "WOU", "CRC", "CDB", "FSWP", "ACH")
_EFFECTS: dict[str, Effect] = {"TO OPEN": "open", "TO CLOSE": "close"}
_CLOCKS_DIFFER = timedelta(minutes=5)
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
    found = _TRADE.search(text)
    if kind_of_row == "TRD":
        order = _CashRow(
            line=row.line, symbol="", when=base.when, quantity=ZERO, fees=fees,
            order=row.id("order"), description=written, gross=row.required("amount"),
        )  # fmt: skip
        order.legs = _legs(row, found, base) if found and found["price"] else []
        return [order]
    # The rest is booked overnight, for the session before.
    day = new_york_date(last_close(base.when.at + timedelta(hours=4)))
    base = replace(base, when=When.on(day), net=gross - fees, effect="close")
    if kind_of_row == "EXP" and found and found["stock"]:
        (shares,) = _legs(row, found, base)
        effect: Effect = "close" if shares.quantity < 0 else "unknown"
        return [replace(shares, kind="assignment", effect=effect)]
    kind = next((kind for word, kind in _KINDS.items() if f"DUE TO {word}" in text), None)
    if kind and (found := _REMOVAL.search(text)):
        return [replace(leg, kind=kind, has_side=False) for leg in _legs(row, found, base)]
    if kind_of_row == "RAD" and (gross or fees) and not kind and "SPLIT" not in text:
        return row.not_a_trade()
    raise NotUnderstood("the type or the description is not understood")


def _legs(row: Row, found: re.Match[str], base: Execution) -> list[Execution]:
    """The legs in a description. A spread's whole price goes on one leg."""
    parts = found.groupdict()
    count = abs(Decimal(parts["count"].replace(",", "").removesuffix(".0")))
    count *= -1 if parts.get("side") == "SOLD" else 1
    price = Decimal(parts["price"].replace(",", "")) if parts.get("price") else None
    if not parts["root"]:
        symbol = read_symbol(parts.get("stock") or parts["symbol"])
        return [replace(base, symbol=symbol, quantity=count, price=price)]
    sizes = _SPREADS[parts["spread"] or ""]
    lists = [parts[name].split("/") for name in ("expiries", "strikes", "rights")]
    if any(len(sizes) % len(each) for each in lists):
        return []
    paying = int(price is not None and price < 0 and len(sizes) > 1)
    legs = []
    for index, size in enumerate(sizes):
        expiry, strike, right = (each[index * len(each) // len(sizes)] for each in lists)
        symbol = read_symbol(f"{parts['root']} {expiry} {strike} {right}")
        legs.append(
            replace(
                base,
                symbol=_weekly(symbol, row.words("action")),
                quantity=count * size,
                price=price and (price / size if index == paying else ZERO),
                multiplier=Decimal(parts["multiplier"]),
                lacks="price" if len(sizes) > 1 else None,
            )
        )
    return legs


def _weekly(symbol: str, description: str) -> str:
    """On a monthly expiry, only the description tells SPXW from SPX."""
    root = symbol[:-15]
    return WEEKLY_ROOT.get(root, root) + symbol[-15:] if "(WEEKLYS)" in description else symbol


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
        orders[legs[0].when.day, round(gross)].append(legs)
    found, alone = [], set()
    for row in cash:
        if not isinstance(row, _CashRow):
            found.append(row)
            continue
        near = [orders.get((row.when.day, round(row.gross) + cents), []) for cents in (0, -1, 1)]
        fitting = [(each, legs) for each in near for legs in each if _is_same_order(row, legs)]
        if fitting:
            each, legs = min(fitting, key=lambda pair: abs(pair[1][0].when.at - row.when.at))
            each.remove(legs)
        else:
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


def _is_same_order(row: _CashRow, legs: list[Execution]) -> bool:
    if abs(legs[0].when.at - row.when.at) > _CLOCKS_DIFFER:
        return False
    if not row.legs:
        return instrument_of(legs[0].symbol).ticker in row.description.replace("/", ".").split()

    def shape(legs: list[Execution]) -> set[object]:
        return {(_weekly(e.symbol, row.description), e.quantity) for e in legs}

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
        replace(leg, symbol=_weekly(leg.symbol, row.description), **shared)  # type: ignore[arg-type]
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
