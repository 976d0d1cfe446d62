"""Robinhood's account activity report."""

import re

from shared.events.journal import FillKind
from shared.portfolio.brokers.rows import Effect, Execution, Layout, NotUnderstood, Row, Table
from shared.portfolio.brokers.symbols import contract_of, read_symbol

_TRADES: dict[str, tuple[bool, Effect]] = {
    "BTO": (True, "open"),
    "BTC": (True, "close"),
    "STO": (False, "open"),
    "STC": (False, "close"),
    "BUY": (True, "unknown"),
    "SELL": (False, "close"),
}
_OTHERS: dict[str, FillKind] = {
    "OEXP": "expiry",
    "OASGN": "assignment",
    "OEXCS": "exercise",
    "OEXER": "exercise",
    "SPL": "split",
}
_CASH = re.compile(r"[CM]DIV|[ADM]?FEE|DTAX|M?INT|GOLD|GDBP|GMPC|SLIP|RTP|DCF|XENT.*|ITRF|MISC|CIL")
_CONTRACT = re.compile(r"\S+ \d\d?/\d\d?/\d+ (CALL|PUT) \S+")


def _read(row: Row) -> list[Execution]:
    code = row.words("action")
    if code not in _TRADES and code not in _OTHERS:
        return row.not_a_trade(is_cash=bool(_CASH.fullmatch(code)))
    is_stock = code in ("BUY", "SELL", "SPL")
    named = None if is_stock else _CONTRACT.search(row.words("description"))
    symbol = read_symbol(named[0] if named else row["symbol"])
    if not (is_stock or contract_of(symbol)):
        raise NotUnderstood("the description names no contract")
    if code in _TRADES:
        buys, effect = _TRADES[code]
        return [
            Execution(
                line=row.line,
                symbol=symbol,
                when=row.when(),
                quantity=row.signed(buys),
                price=row.number("price"),
                net=row.required("amount"),
                effect=effect,
            )
        ]
    # The S of "2S" seems to mark a long. That is not documented, so the holding gives the side.
    written = row["quantity"] if is_stock else row["quantity"].upper().removesuffix("S")
    return [
        Execution(
            line=row.line,
            symbol=symbol,
            when=row.when(),
            quantity=abs(row.read_number(written, "quantity") or row.required("quantity")),
            has_side=is_stock,
            net=row.number("amount"),
            kind=_OTHERS[code],
        )
    ]


ROBINHOOD = Layout(
    name="robinhood",
    broker="robinhood",
    is_newest_first=True,
    tables=[
        Table(
            {
                "date": ("activitydate",),
                "symbol": ("instrument",),
                "description": ("description",),
                "action": ("transcode",),
                "quantity": ("quantity",),
                "price": ("price",),
                "amount": ("amount",),
            },
            "date symbol description action quantity price amount",
            _read,
        )
    ],
)
