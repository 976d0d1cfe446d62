"""`journal list`: the fills, with the ids by which they are corrected or removed."""

from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say, say_json, say_table
from services.cli.wiring import open_bus
from shared.config.settings import load_settings
from shared.portfolio.symbols import instrument_of
from shared.store.journal import read_journal
from shared.trading.tickers import normalize_ticker
from shared.views.journal_text import describe_fill, fill_json, show_fill_time

MAX_ROWS = 200


async def list_fills(
    ticker: Annotated[str | None, typer.Argument(metavar="[TICKER]")] = None, as_json: Json = False
) -> None:
    """List the fills, oldest first, with their ids."""
    async with open_bus(load_settings()) as bus:
        found = await read_journal(bus)
    wanted = ticker and instrument_of(normalize_ticker(ticker)).ticker
    tickers = [wanted] if wanted else [*found.tickers]
    count = found.fill_count(tickers)
    most = count if as_json else MAX_ROWS
    fills = found.latest_fills(tickers, most)[-most:]
    trades = found.trades_of(tickers, since=fills[0].at) if fills else []
    trade_of = {fill.id: trade.id for trade in trades for fill in trade.fills}
    if as_json:
        say_json([fill_json(fill) | {"trade_id": trade_of.get(fill.id)} for fill in fills])
        return
    rows = [
        (
            f.id,
            show_fill_time(f),
            describe_fill(f),
            f.broker or "by hand",
            trade_of.get(f.id, "not counted"),
        )
        for f in fills
    ]
    if rows:
        say_table([("Fill", "When", "What", "From", "Trade"), *rows], heading=True)
    if not 0 < count <= MAX_ROWS:
        say(f"These are the last {MAX_ROWS}. --json has them all." if fills else "No fills.")
