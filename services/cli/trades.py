"""`trades`, `note` and `stop`: list the journal's trades, and annotate one."""

from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.fill_list import MAX_ROWS
from services.cli.fills import TradeName, run_change
from services.cli.output import say, say_json, say_table, say_wrapped
from services.cli.wiring import open_bus
from shared.api.journal import move_stop, note_trade
from shared.config.settings import load_settings
from shared.formats.numbers import show_usd
from shared.formats.text import counted
from shared.portfolio.trades import ZERO, Trade
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date
from shared.views.journal_text import assumption, describe_legs, trade_json


async def trades(
    only_open: Annotated[bool, typer.Option("--open", help="Only the open ones.")] = False,
    as_json: Json = False,
) -> None:
    async with open_bus(load_settings()) as bus:
        journal = await read_journal(bus)
    if as_json:
        say_json([trade_json(t) for t in (journal.open_trades if only_open else journal.trades)])
        return
    shown, open_count = [*journal.open_trades], len(journal.open_trades)
    count, profit = open_count, sum((trade.profit_usd for trade in shown), ZERO)
    if not only_open:
        shown[:0] = journal.latest_closed(MAX_ROWS)[-MAX_ROWS:]
        count, profit = journal.trade_count, journal.profit_usd
    if shown:
        heading = ("Trade", "Opened", "State", "Legs", "Realised", "Card", "Note")
        say_table([heading, *map(_row, shown)], heading=True, right=(4,))
    total = show_usd(float(profit))
    say(f"{counted(count, 'trade')}, {open_count:,} open. Realised {total} after fees.")
    if count > len(shown):
        say(f"Only the last {MAX_ROWS} closed trades are shown. --json has them all.")
    say_wrapped(*(f"{trade.id}: {assumption(trade)}" for trade in shown if trade.lapsed))
    if journal.unmatched:
        closes = counted(len(journal.unmatched), "closing fill")
        say(f"Not counted: {closes} with no opening. See `committee journal list`.")


def _row(trade: Trade) -> tuple[str, ...]:
    return (
        trade.id,
        str(new_york_date(trade.opened_at)),
        "open" if trade.open else "assumed" if trade.lapsed else "closed",
        describe_legs(trade),
        show_usd(float(trade.profit_usd)),
        trade.signal_id or "",
        " ".join([trade.note, *(f"#{tag}" for tag in trade.tags)]).strip(),
    )


async def note(
    trade: TradeName,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Replaces the note.")] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Replaces the tags. Repeat it, or use commas."),
    ] = None,
    as_json: Json = False,
) -> None:
    await run_change(as_json, lambda bus, by: note_trade(bus, by, trade, text, tags))


async def stop(
    trade: TradeName,
    price: Annotated[
        str | None, typer.Argument(metavar="[PRICE]", help="A price of the underlying.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="PRICE", help="Also the target.")] = None,
    as_json: Json = False,
) -> None:
    await run_change(as_json, lambda bus, by: move_stop(bus, by, trade, price, target))
