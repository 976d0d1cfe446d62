"""`buy`, `sell`, `close` and `journal`: record, list and correct fills. None places an order."""

from collections import Counter
from collections.abc import Awaitable, Callable
from decimal import Decimal
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.fill_list import list_fills
from services.cli.output import say_result
from services.cli.process import Work, me
from services.cli.wiring import open_bus
from shared.api import journal as api
from shared.api.journal import LegEntry, Recorded
from shared.api.requests import Caller
from shared.bus import Bus
from shared.config.settings import load_settings
from shared.core.errors import UserError
from shared.events.journal import FillKind
from shared.portfolio.typed_orders import with_price
from shared.portfolio.typed_values import read_quantity
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date
from shared.views.journal_text import fill_json, trade_json

Order = Annotated[
    list[str],
    typer.Argument(
        metavar="SYMBOL QUANTITY",
        help="AAPL, AAPL 1/21/28 250C, AAPL280121C00250000 or /ESH27, and then how many.",
    ),
]
Price = Annotated[str, typer.Option(metavar="P", help="The price that you got, for one share.")]
Fees = Annotated[str | None, typer.Option(metavar="USD", help="All commissions and fees.")]
At = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="A date or time, in New York unless it has a zone. Default: now."
    ),
]
Card = Annotated[
    str | None,
    typer.Option(
        "--signal", metavar="ID", help="Its card, or 'none'. Default: the Take that it follows."
    ),
]
Multiplier = Annotated[
    str | None, typer.Option(metavar="N", help="The dollars in a move of 1.00, if not the usual.")
]
Count = Annotated[str | None, typer.Option(metavar="N", help="How many. Default: all.")]
TradeName = Annotated[
    str, typer.Argument(metavar="TRADE", help="A trade's id, its card's id or its ticker.")
]
Legs = Annotated[
    list[str] | None,
    typer.Option(metavar="LEG", help="SYMBOL or SYMBOL@PRICE. Repeat it for a ratio."),
]
NewValue = Annotated[str | None, typer.Option(metavar="VALUE", help="Replaces the fill's own.")]


async def run_change(as_json: bool, change: Callable[[Bus, Caller], Awaitable[Recorded]]) -> None:
    """Make a change to the journal, and print what it did."""
    async with open_bus(load_settings()) as bus:
        recorded = await change(bus, Caller(me()))
    fields = {
        "added": [fill_json(fill) for fill in recorded.added],
        "removed": [fill_json(fill) for fill in recorded.removed],
        "trades": [trade_json(trade) for trade in recorded.trades],
        "unmatched": [fill_json(fill) for fill in recorded.unmatched],
    }
    say_result(as_json, fields, *recorded.lines, wrap=True)


def _order_command(side: int) -> Callable[..., Work]:
    async def record(
        order: Order,
        price: Price,
        fees: Fees = None,
        at: At = None,
        signal_id: Card = None,
        multiplier: Multiplier = None,
        as_json: Json = False,
    ) -> None:
        *symbol, quantity = order
        if not symbol:
            raise UserError("give a symbol, and then a quantity")
        leg = LegEntry(" ".join(symbol), side * _count(quantity), price, fees, multiplier)
        await run_change(
            as_json, lambda bus, by: api.record_fills(bus, by, [leg], at=at, signal_id=signal_id)
        )

    return record


buy, sell = _order_command(1), _order_command(-1)


async def close(
    trade: TradeName,
    price: Price,
    quantity: Count = None,
    fees: Fees = None,
    at: At = None,
    as_json: Json = False,
) -> None:
    await run_change(
        as_json, lambda bus, by: api.close_trade(bus, by, trade, price, quantity, fees=fees, at=at)
    )


async def _spread(
    buy: Legs = None,
    sell: Legs = None,
    quantity: Annotated[str, typer.Option(metavar="N", help="How many spreads.")] = "1",
    debit: Annotated[str | None, typer.Option(metavar="P", help="The net price paid.")] = None,
    credit: Annotated[str | None, typer.Option(metavar="P", help="The net price received.")] = None,
    fees: Fees = None,
    at: At = None,
    signal_id: Card = None,
    as_json: Json = False,
) -> None:
    """Record a spread or a roll, at one net price or at a price for each leg."""
    if debit and credit:
        raise UserError("give a debit or a credit, not both")
    legs = []
    for side, typed_legs in ((1, buy), (-1, sell)):
        for leg, ratio in Counter(typed_legs).items():
            symbol, _, price = leg.partition("@")
            legs.append(LegEntry(symbol, side * ratio * _count(quantity), price or None))
    typed = f"{debit} debit" if debit else credit and f"{credit} credit"

    async def change(bus: Bus, by: Caller) -> Recorded:
        priced, net = with_price(legs, typed, new_york_date(bus.clock()))
        return await api.record_fills(
            bus, by, priced, at=at, signal_id=signal_id, net_price=net, fees=fees
        )

    await run_change(as_json, change)


def _ending_command(kind: FillKind, summary: str) -> Callable[..., Work]:
    async def record(
        symbol: Annotated[list[str], typer.Argument(metavar="SYMBOL", help="The option.")],
        quantity: Count = None,
        price: Annotated[
            str | None, typer.Option(metavar="P", help="Its value, if it settled in cash.")
        ] = None,
        fees: Fees = None,
        at: At = None,
        as_json: Json = False,
    ) -> None:
        name = " ".join(symbol)
        await run_change(
            as_json,
            lambda bus, by: api.end_option(
                bus, by, kind, name, quantity, price=price, fees=fees, at=at
            ),
        )

    record.__doc__ = summary
    return record


async def _split(
    ticker: Annotated[str, typer.Argument(metavar="TICKER")],
    ratio: Annotated[str, typer.Argument(metavar="NEW:OLD", help="4:1, or 1:10 in reverse.")],
    at: At = None,
    as_json: Json = False,
) -> None:
    """Record a split of what you held before that day."""
    await run_change(as_json, lambda bus, by: api.record_split(bus, by, ticker, ratio, at=at))


async def _correct(
    fill_id: Annotated[str, typer.Argument(metavar="FILL", help="The id from `journal list`.")],
    symbol: NewValue = None,
    quantity: Annotated[
        str | None, typer.Option(metavar="N", help="It keeps its side, unless you write + or -.")
    ] = None,
    price: NewValue = None,
    fees: NewValue = None,
    at: NewValue = None,
    signal_id: Annotated[
        str | None, typer.Option("--signal", metavar="ID", help="Its card, or 'none'.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a fill."""

    async def change(bus: Bus, by: Caller) -> Recorded:
        signed = quantity
        if quantity and quantity.strip()[:1] not in "+-−(":
            old = api.find_fill(await read_journal(bus), fill_id)
            signed = str(read_quantity(quantity).copy_sign(old.quantity))
        return await api.correct_fill(
            bus,
            by,
            fill_id,
            symbol=symbol,
            quantity=signed,
            price=price,
            fees=fees,
            at=at,
            signal_id=signal_id,
        )

    await run_change(as_json, change)


async def _remove(
    fill_ids: Annotated[list[str], typer.Argument(metavar="FILL...")], as_json: Json = False
) -> None:
    """Remove fills."""
    await run_change(as_json, lambda bus, by: api.remove_fills(bus, by, fill_ids))


def _count(typed: str) -> Decimal:
    if (quantity := read_quantity(typed)) < 0:
        raise UserError("the quantity must be above 0: `buy` or `sell` gives the side")
    return quantity


journal = {
    "list": list_fills,
    "spread": _spread,
    "expiry": _ending_command("expiry", "Record that an option expired."),
    "assignment": _ending_command("assignment", "Record that a short option was assigned."),
    "exercise": _ending_command("exercise", "Record that a long option was exercised."),
    "split": _split,
    "correct": _correct,
    "remove": _remove,
}
