"""`chain`: a ticker's option quotes, with the volatility and Greeks that they imply."""

from datetime import date, timedelta
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.chain_output import show_chain
from services.cli.desk_record import load_desk_settings
from services.cli.market_arguments import At, Ticker, read_at, read_underlying
from services.cli.output import say, say_json, warn
from shared.api.chains import read_chain_table
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.events.options import Right
from shared.formats.dates import read_date
from shared.market import open_market
from shared.market.expiries import Expiries
from shared.trading.hours import new_york_date
from shared.views.contract_figures import contract_json

TABLE_STRIKES = 10


async def chain(
    ticker: Ticker,
    at: At = None,
    expiry: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only this expiry, such as 2028-01-21.")
    ] = None,
    days: Annotated[
        int | None,
        typer.Option(min=0, max=3650, metavar="N", help="Only expiries up to N days out."),
    ] = None,
    strikes: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help=f"Only the N nearest strikes, or 0 for all. Default: {TABLE_STRIKES}, and all "
            "with --json.",
        ),
    ] = None,
    right: Annotated[
        Right | None,
        typer.Option(metavar="RIGHT", case_sensitive=False, help="Only call, or only put."),
    ] = None,
    as_json: Json = False,
) -> None:
    symbol, now = read_underlying(ticker), read_at(at, wall_clock())
    expiries = _expiries(expiry, days, new_york_date(now))
    settings = await load_desk_settings()
    market, rate = open_market(settings.market_data, wall_clock), settings.rules.options.rate_pct
    most = (0 if as_json else TABLE_STRIKES) if strikes is None else strikes
    by_expiry, underlying, source, warning = await read_chain_table(
        market, symbol.ticker, symbol.asset, now, expiries, rate_pct=rate, strikes=most, right=right
    )
    if warning:
        warn(warning)
    if as_json:
        say_json([contract_json(each, underlying) for listed in by_expiry for each in listed])
    else:
        show_chain(by_expiry, underlying, source, now)
        if any(len({each.strike for each in listed}) == most for listed in by_expiry):
            say(f"These are the {most} strikes nearest the price. --strikes 0 shows all.")


def _expiries(expiry: str | None, days: int | None, today: date) -> Expiries:
    if expiry is None:
        return Expiries(today, date.max if days is None else today + timedelta(days))
    if days is not None:
        raise UserError("give --expiry or --days, not both")
    try:
        day = read_date(expiry)
    except ValueError as error:
        raise UserError(f"--expiry: {error}") from None
    if day < today:
        raise UserError(f"--expiry: {day} has passed")
    return Expiries(day, day)
