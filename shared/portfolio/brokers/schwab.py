"""Schwab's transaction history."""

from shared.events.journal import FillKind
from shared.portfolio.brokers.rows import Effect, Execution, Layout, Row, Table
from shared.portfolio.brokers.symbols import read_symbol

# Whether it buys, or None if the quantity is signed already.
_ACTIONS: dict[str, tuple[bool | None, Effect, FillKind]] = {
    "BUY": (True, "unknown", "trade"),
    "REINVEST SHARES": (True, "unknown", "trade"),
    "BUY TO OPEN": (True, "open", "trade"),
    "BUY TO CLOSE": (True, "close", "trade"),
    "BUY TO COVER": (True, "close", "trade"),
    "SELL": (False, "close", "trade"),
    "SELL SHORT": (False, "open", "trade"),
    "SELL TO OPEN": (False, "open", "trade"),
    "SELL TO CLOSE": (False, "close", "trade"),
    "EXPIRED": (None, "close", "expiry"),
    "ASSIGNED": (None, "close", "assignment"),
    "EXCHANGE OR EXERCISE": (None, "close", "exercise"),
    "STOCK SPLIT": (None, "unknown", "split"),
}


def _read(row: Row) -> list[Execution]:
    if (action := _ACTIONS.get(row.words("action"))) is None:
        return row.not_a_trade()
    buys, effect, kind = action
    if "$" in row["quantity"] and "$" not in row["price"]:  # Schwab once swapped the two.
        columns = row.columns
        row.columns = {**columns, "quantity": columns["price"], "price": columns["quantity"]}
    return [
        Execution(
            line=row.line,
            symbol=read_symbol(row["symbol"]),
            when=row.as_of("date"),
            quantity=row.required("quantity") if buys is None else row.signed(buys),
            price=row.number("price") if kind == "trade" else None,
            net=row.required("amount") if kind == "trade" else row.number("amount"),
            fees=row.total("fees"),
            kind=kind,
            effect=effect,
        )
    ]


SCHWAB = Layout(
    name="schwab",
    broker="schwab",
    is_newest_first=True,
    tables=[
        Table(
            {
                "date": ("date",),
                "action": ("action",),
                "symbol": ("symbol",),
                "quantity": ("quantity",),
                "price": ("price",),
                "fees": ("feescomm", "feesandcomm"),
                "amount": ("amount",),
            },
            "date action symbol quantity price fees amount",
            _read,
        )
    ],
)
