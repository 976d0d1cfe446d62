"""tastytrade's transaction history."""

from collections import defaultdict
from dataclasses import replace

from shared.events.journal import FillKind
from shared.portfolio.brokers.rows import (
    ENDINGS,
    NOT_TRADED,
    OTHER_ASSET,
    ZERO,
    Execution,
    Layout,
    NotUnderstood,
    Row,
    Skipped,
    Table,
)
from shared.portfolio.brokers.symbols import contract_of, read_symbol

_KINDS: dict[str, FillKind] = {
    "EXPIRATION": "expiry",
    "ASSIGNMENT": "assignment",
    "EXERCISE": "exercise",
    "SPLIT": "split",
}


def _read(row: Row) -> list[Execution]:
    if (kind_of_row := row.words("type")) == "MONEY MOVEMENT":
        return []
    if kind_of_row not in ("TRADE", "RECEIVE DELIVER"):
        raise NotUnderstood("the type is not understood")
    if row.words("instrument") not in ("EQUITY", "EQUITY OPTION"):
        raise NotUnderstood(OTHER_ASSET)
    row.check_dollars()
    action, symbol = row.words("action"), read_symbol(row["symbol"])
    about = "" if kind_of_row == "TRADE" else f"{row.words('subtype')} {row.words('description')}"
    kind: FillKind = next((kind for word, kind in _KINDS.items() if word in about), "trade")
    if kind == "split" and contract_of(symbol):
        kind = "trade"  # Like a rename, it closes one symbol and opens another at the same value.
    has_side = action.startswith(("BUY", "SELL"))
    if not (has_side or (kind in ENDINGS and not action)):
        raise NotUnderstood("the action is not understood")
    value, fees = row.required("amount"), -row.total("commissions", "fees")
    if about and kind == "trade" and (not value or "ACAT" in about or "TRANSFER" in about):
        raise NotUnderstood(NOT_TRADED)
    return [
        Execution(
            line=row.line,
            symbol=symbol,
            when=row.when(),
            quantity=row.signed(not action.startswith("SELL")),
            has_side=has_side,
            net=value - fees if (total := row.number("total")) is None else total,
            fees=fees,
            multiplier=row.number("multiplier"),
            kind=kind,
            effect="open" if "OPEN" in action else "close" if "CLOSE" in action else "unknown",
            order=row.id("order"),
        )
    ]


def _combine(tables: list[list[Execution]], skipped: list[Skipped]) -> list[Execution]:
    """A split takes two rows, out and in. So does a cash settlement: the cash, and the removal."""
    rows = tables[0]
    settled = {(e.symbol, e.when.day) for e in rows if e.kind in ENDINGS and e.net != -e.fees}
    splits: dict[object, list[Execution]] = defaultdict(list)
    kept = []
    for each in rows:
        key = each.symbol, each.when.day
        if each.kind == "split":
            splits[key].append(each)
        elif each.has_side or each.net != -each.fees or key not in settled:
            kept.append(each)
    for pair in splits.values():
        if {each.effect for each in pair} == {"open", "close"}:
            change, fees = sum((e.quantity for e in pair), ZERO), sum((e.fees for e in pair), ZERO)
            kept.append(replace(pair[0], quantity=change, net=-fees, fees=fees, effect="unknown"))
        else:
            skipped += [Skipped(each.line, "the split's other row is missing") for each in pair]
    return kept


TASTYTRADE = Layout(
    name="tastytrade",
    broker="tastytrade",
    is_newest_first=True,
    has_zones=True,
    combine=_combine,
    tables=[
        Table(
            {
                "date": ("date",),
                "type": ("type",),
                "subtype": ("subtype",),
                "action": ("action",),
                "symbol": ("symbol",),
                "instrument": ("instrumenttype",),
                "description": ("description",),
                "amount": ("value",),
                "quantity": ("quantity",),
                "commissions": ("commissions",),
                "fees": ("fees",),
                "multiplier": ("multiplier",),
                "total": ("total",),
                "order": ("order",),
                "currency": ("currency",),
            },
            "date type action symbol instrument amount quantity commissions fees",
            _read,
        )
    ],
)
