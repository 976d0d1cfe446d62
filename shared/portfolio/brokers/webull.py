"""Webull's order history. It has no fees, expiries or assignments."""

from shared.portfolio.brokers.rows import Effect, Execution, Layout, NotUnderstood, Row, Table
from shared.portfolio.brokers.symbols import contract_of, read_symbol

_STOCK_EFFECTS: dict[str, Effect] = {"BUY": "unknown", "SELL": "close", "SHORT": "open"}


def _read(row: Row) -> list[Execution]:
    if not row.number("quantity"):  # What was filled counts, even if the rest was cancelled.
        if row.words("status") == "FILLED":
            raise NotUnderstood("the quantity is missing")
        return []
    if row["name"] and not row["symbol"]:
        return []  # A spread, whose legs follow.
    if (side := row.words("side")) not in _STOCK_EFFECTS:
        raise NotUnderstood("the side is not understood")
    symbol, when = read_symbol(row["symbol"]), row.when()
    return [
        Execution(
            line=row.line,
            symbol=symbol,
            when=when,
            quantity=row.signed(side == "BUY"),
            price=row.required("price"),
            effect="unknown" if contract_of(symbol) else _STOCK_EFFECTS[side],
        )
    ]


WEBULL = Layout(
    name="webull",
    broker="webull",
    note="Webull's files have no fees or assignments: profit is before fees until you add them.",
    is_newest_first=True,
    has_zones=True,
    tables=[
        Table(
            {
                "name": ("name",),
                "symbol": ("symbol",),
                "side": ("side",),
                "status": ("status",),
                "quantity": ("filled",),
                "price": ("avgprice",),
                "date": ("filledtime",),
            },
            "symbol side status quantity price date",
            _read,
        )
    ],
)
