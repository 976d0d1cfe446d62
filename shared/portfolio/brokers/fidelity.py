"""Fidelity's account history."""

import re

from shared.events.journal import FillKind
from shared.portfolio.brokers.rows import Effect, Execution, Layout, Row, Table
from shared.portfolio.brokers.symbols import read_symbol

# The first words of an action. "YOU BOUGHT ASSIGNED PUTS" is a trade in the shares.
_KINDS: dict[str, FillKind] = {
    "YOU BOUGHT": "trade",
    "YOU SOLD": "trade",
    "REINVESTMENT": "trade",
    "EXPIRED": "expiry",
    "ASSIGNED": "assignment",
    "EXERCISED": "exercise",
}
_MONEY_MARKET = re.compile(r"[A-Z]{3}XX\**|FCASH\**|CORE\*+")


def _read(row: Row) -> list[Execution]:
    action = row.words("action")
    if _MONEY_MARKET.fullmatch(row.words("symbol")) or "CORE ACCOUNT" in action:
        return []  # Where the account's cash is kept.
    kind = next((kind for words, kind in _KINDS.items() if action.startswith(words)), None)
    if kind is None:
        return row.not_a_trade()
    row.check_dollars()
    is_trade = kind == "trade"
    return [
        Execution(
            line=row.line,
            symbol=read_symbol(row["symbol"]),
            when=row.as_of("action"),
            quantity=row.signed("YOU SOLD" not in action) if is_trade else row.required("quantity"),
            price=row.number("price") if is_trade else None,
            net=row.required("amount") if is_trade else row.number("amount"),
            fees=row.total("commission", "fees"),
            kind=kind,
            effect=_effect(action),
        )
    ]


def _effect(action: str) -> Effect:
    if "OPENING TRANSACTION" in action or "SHORT SALE" in action:
        return "open"
    if "CLOSING TRANSACTION" in action or "SHORT COVER" in action:
        return "close"
    return "close" if action.startswith("YOU SOLD") else "unknown"


FIDELITY = Layout(
    name="fidelity",
    broker="fidelity",
    is_newest_first=True,
    tables=[
        Table(
            {
                "date": ("rundate",),
                "account": ("accountnumber", "account"),
                "action": ("action",),
                "symbol": ("symbol",),
                "price": ("price",),
                "quantity": ("quantity",),
                "commission": ("commission",),
                "fees": ("fees",),
                "amount": ("amount",),
                "currency": ("currency",),
            },
            "date action symbol price quantity amount",
            _read,
        )
    ],
)
