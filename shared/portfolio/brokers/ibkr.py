"""Interactive Brokers: a Flex query of trades, and the Activity Statement."""

import re
from collections.abc import Sequence
from dataclasses import replace

from shared.events.journal import FillKind
from shared.portfolio.brokers.rows import (
    OTHER_ASSET,
    Effect,
    Execution,
    Layout,
    NotUnderstood,
    Row,
    Skipped,
    Table,
)
from shared.portfolio.brokers.symbols import contract_of, read_symbol

_KINDS: dict[str, FillKind] = {"EP": "expiry", "A": "assignment"}
_KINDS |= dict.fromkeys(("EX", "AEX", "MEX"), "exercise")
_EFFECTS: dict[tuple[bool, bool], Effect] = {
    (True, False): "open",
    (False, True): "close",
    (True, True): "reverse",
    (False, False): "unknown",
}
_OTHER_ASSETS = re.compile("FUT|CFD|BOND|BILL|WARRANT|CRYPTO|METAL")
_SUMMARIES = re.compile("LOT|SUMMARY|WASH")
_SPLIT = re.compile(r"([A-Z. ]+?) ?\(\w+\) SPLIT \d+ FOR \d+ \(\1,")


def _read_trade(row: Row) -> Execution:
    row.check_dollars()
    symbol = read_symbol(row["symbol"])
    codes = set(re.split(r"[;, ]+", f"{row.words('codes')} {row.words('effect')}"))
    if "CA" in codes or "CANCEL" in row.words("type") or "(CA" in row.words("side"):
        raise NotUnderstood("the broker cancelled a trade: remove its fill by hand")
    kinds = [kind for code, kind in _KINDS.items() if code in codes and contract_of(symbol)]
    side, fees = row.words("side"), -row.total("commission", "taxes")
    if side not in ("", "BUY", "SELL"):
        raise NotUnderstood("the side is not understood")
    net, proceeds = row.number("net"), row.number("amount")
    return Execution(
        line=row.line,
        symbol=symbol,
        when=row.when(),
        quantity=row.signed(side == "BUY") if side else row.required("quantity"),
        price=None if kinds else row.required("price"),
        net=proceeds - fees if net is None and proceeds is not None else net,
        fees=fees,
        multiplier=row.number("multiplier"),
        kind=kinds[0] if kinds else "trade",
        effect=_EFFECTS["O" in codes, "C" in codes],
        order=None if row.words("type") == "BOOKTRADE" else row.id("order"),
        ref=row.id("ref"),
    )


def _read_flex(row: Row) -> list[Execution]:
    if (asset := row.words("asset")) == "CASH":
        return []  # A currency conversion.
    return _read_level(row, ("", "EXECUTION"), "ORDER", asset in ("", "STK", "OPT"))


def _read_activity(row: Row) -> list[Execution]:
    if not row["level"] or re.fullmatch(r"[A-Z]{3}\.[A-Z]{3}", row["symbol"]):
        return []  # A total, or a currency conversion.
    return _read_level(row, ("ORDER",), "TRADE", not _OTHER_ASSETS.search(row.words("asset")))


def _read_level(row: Row, counted: Sequence[str], repeat: str, is_known: bool) -> list[Execution]:
    if _SUMMARIES.search(level := row.words("level")):
        return []
    if level != repeat and level not in counted:
        raise NotUnderstood("the level of detail is not understood")
    if not is_known:
        raise NotUnderstood(OTHER_ASSET)
    return [replace(_read_trade(row), is_repeat=level == repeat)]


def _without_repeats(tables: list[list[Execution]], _: list[Skipped]) -> list[Execution]:
    """A file may list both orders and their executions. One level counts for each symbol."""
    rows = [each for table in tables for each in table]
    counted = {each.symbol for each in tables[0] if not each.is_repeat}
    return [each for each in rows if not each.is_repeat or each.symbol not in counted]


def _locate_translated(cells: Sequence[str]) -> dict[str, int]:
    """In every language, Date/Time and Comm/Fee are the first headings with a slash."""
    slashed = [index for index, cell in enumerate(cells) if "/" in cell]
    if len(cells) < 16 or cells[2] != "DataDiscriminator" or len(slashed) < 2:
        return {}
    date, fee = slashed[:2]
    if fee - date < 5:
        return {}  # Open Positions, whose slashes are in P/L.
    first = {"level": 2, "asset": 3, "currency": 4, "symbol": date - 1, "date": date}
    last = {"quantity": fee - 4, "price": fee - 3, "amount": fee - 1, "commission": fee}
    return first | last | {"codes": len(cells) - 1}


def _read_corporate_action(row: Row) -> list[Execution]:
    if not row.number("quantity"):
        return []
    if not (found := _SPLIT.match(row.words("description"))):
        raise NotUnderstood("it is a corporate action other than a plain split: enter it by hand")
    symbol, quantity = read_symbol(found[1]), row.required("quantity")
    return [
        Execution(line=row.line, symbol=symbol, when=row.when(), quantity=quantity, kind="split")
    ]


FLEX = Layout(
    name="ibkr_flex",
    combine=_without_repeats,
    broker="ibkr",
    has_sections=True,
    has_chosen_dates=True,
    tables=[
        Table(
            {
                "account": ("clientaccountid",),
                "asset": ("assetclass", "assetcategory"),
                "symbol": ("symbol",),
                "date": ("datetime", "tradedate"),
                "time": ("tradetime",),
                "type": ("transactiontype",),
                "quantity": ("quantity",),
                "price": ("tradeprice",),
                "amount": ("proceeds",),
                "commission": ("ibcommission", "commission"),
                "taxes": ("taxes",),
                "net": ("netcash",),
                "multiplier": ("multiplier",),
                "currency": ("currencyprimary", "currency"),
                "effect": ("opencloseindicator", "openclose"),
                "codes": ("notescodes", "notes", "code"),
                "side": ("buysell",),
                "order": ("iborderid", "orderid"),
                "ref": ("tradeid",),
                "level": ("levelofdetail",),
            },
            "symbol date quantity price",
            _read_flex,
        )
    ],
)

ACTIVITY = Layout(
    name="ibkr_activity",
    combine=_without_repeats,
    broker="ibkr",
    has_sections=True,
    tables=[
        Table(
            {
                "level": ("datadiscriminator",),
                "account": ("account",),
                "asset": ("assetcategory",),
                "currency": ("currency",),
                "symbol": ("symbol",),
                "date": ("datetime",),
                "quantity": ("quantity",),
                "price": ("tprice",),
                "amount": ("proceeds", "notionalvalue"),
                "commission": ("commfee", "comminusd"),
                "codes": ("code",),
            },
            "level symbol date quantity price",
            _read_activity,
            _locate_translated,
        ),
        Table(
            {
                "account": ("account",),
                "reported": ("reportdate",),
                "date": ("datetime",),
                "description": ("description",),
                "quantity": ("quantity",),
                "amount": ("proceeds",),
            },
            "reported date description quantity amount",
            _read_corporate_action,
        ),
    ],
)
