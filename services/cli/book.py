"""`book`, `unfilled` and `positions`: what is held, and how the positions file is read."""

from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Json, SignalId
from services.cli.market_arguments import At, read_at
from services.cli.output import say, say_json, say_table, warn
from services.cli.process import me
from services.cli.wiring import open_bus
from services.context.merged_book import read_merged_book, read_positions
from shared.api.book import mark_not_filled, value_book
from shared.api.limits import read_limits
from shared.api.valuation import present_value
from shared.config.market_sources import market_source
from shared.config.settings import load_settings
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.events.contexts import Position
from shared.formats.numbers import show_number, show_price, show_span, show_usd
from shared.formats.text import capital, counted
from shared.market import open_market
from shared.market.deadlines import with_long_deadlines
from shared.portfolio.holdings import show_terms
from shared.portfolio.row_types import value_usd
from shared.portfolio.valuation import ValuedLeg
from shared.views.book import book_json, notice_lines, own_profit, show_mark, summary_rows

_BOOK_HEADING = ("Holding", "From", "Qty", "Cost", "Mark", "Profit", "Delta", "Theta", "Vega")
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


async def book(at: At = None, as_json: Json = False) -> None:
    settings = load_settings()
    as_of = read_at(at, now := wall_clock())
    async with open_bus(settings) as bus:
        merged = await read_merged_book(bus, settings.positions_file)
        limits = await read_limits(bus, merged, settings.rules.risk)
        market = open_market(settings.market_data, wall_clock)
        rate = settings.rules.options.rate_pct
        with with_long_deadlines():
            if market_source(settings.market_data).is_remote and not at:
                valuation = await present_value(bus, market, merged, rate)
            else:
                valuation = await value_book(market, merged, rate, as_of)
    if as_json:
        say_json(book_json(merged, valuation, limits))
        return
    say(*notice_lines(merged, now))
    if valuation.legs:
        say("")
        say_table([_BOOK_HEADING, *map(_leg_row, valuation.legs)], heading=True, right=range(2, 9))
    rows = summary_rows(merged, valuation)
    if merged.has_journal:
        rows.append(("Cash from fills", show_usd(float(merged.cash_usd))))
    rows += (("Limit", capital(limit.text)) for limit in limits)
    if rows:
        say("")
        say_table(rows)


async def unfilled(signal_id: SignalId) -> None:
    async with open_bus(load_settings()) as bus:
        say(await mark_not_filled(bus, signal_id, me()))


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


def _leg_row(leg: ValuedLeg) -> tuple[str, ...]:
    held, profit = leg.holding, own_profit(leg)
    return (
        f"{held.ticker} {show_terms(held)}",
        held.source,
        show_number(float(held.quantity)),
        "" if held.own_cost is None else show_price(round(held.own_cost, 4)),
        show_mark(leg),
        "" if profit is None else show_usd(profit),
        *("" if each is None else f"{each:+,.0f}" for each in (leg.delta, leg.theta, leg.vega)),
    )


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
