"""`positions`: show how the positions file is read."""

from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say, say_json, say_table, warn
from services.context.book.exposure import value_usd
from services.context.sources import read_positions
from shared.config.settings import load_settings
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.events.contexts import Position
from shared.formats.numbers import show_number, show_price, show_span
from shared.formats.text import counted
from shared.market import open_market
from shared.market.deadlines import with_long_deadlines

_HEADING = (
    "Ticker",
    "Type",
    "Strike",
    "Exp",
    "Qty",
    "Avg cost",
    "Current",
    "Value",
    "P/L",
    "Sector",
)


async def positions(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Default: COMMITTEE_POSITIONS_FILE.")
    ] = None,
    as_json: Json = False,
) -> None:
    settings, now = load_settings(), wall_clock()
    path = file or settings.positions_file
    with with_long_deadlines():
        fact = await read_positions(path, open_market(settings.market_data, wall_clock), now)
    held = fact.value.positions if fact.value else ()
    warnings = [*filter(None, [fact.note]), *(fact.value.warnings if fact.value else ())]
    if as_json:
        say_json({"positions": held, "warnings": warnings, "status": fact.status, "at": fact.at})
    if fact.value is None:
        raise UserError(f"the book is unknown: {fact.note} (looked in {path.absolute().parent})")
    if not as_json:
        if held:
            say_table([_HEADING, *map(_row, held)], heading=True, right=(4, 5, 6, 7, 8))
        count = counted(len(held), "position") if held else "No positions"
        say(f"{count} in {path}, saved {show_span(now - (fact.at or now))} ago")
        for warning in warnings:
            warn(warning)


def _row(position: Position) -> tuple[str, ...]:
    prices = (position.avg_cost, position.current_price)
    return (
        position.ticker,
        position.type,
        position.strike or "",
        (position.expiration or "") + (" (expired)" if position.expired else ""),
        show_number(position.quantity),
        *("" if price is None else show_price(price) for price in prices),
        "" if (usd := value_usd(position)) is None else f"${usd:,.0f}",
        position.pnl or "",
        position.sector,
    )
