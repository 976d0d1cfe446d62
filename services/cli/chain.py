"""`chain`: a ticker's option quotes, with the volatility and Greeks that they imply."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.chain_output import contract_json, show_chain
from services.cli.market_arguments import At, Ticker, read_at, read_underlying
from services.cli.output import say, say_json, warn
from services.ingestor.parsing.symbols import Symbol
from shared.config.settings import load_settings
from shared.core.clock import wall_clock
from shared.core.errors import UserError
from shared.events.options import Contract, Right
from shared.formats.dates import read_date
from shared.formats.numbers import show_span
from shared.market import open_market
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.expiries import Expiries
from shared.market.origin import track_origin
from shared.market.priority import reading_for
from shared.market.quotes import QUOTE_LAG, latest_trading
from shared.market.source import Market, OptionQuotes
from shared.options.contracts import settles_at
from shared.options.parity import fit_to_quotes, rough_price
from shared.options.terms import terms_of
from shared.options.underlying import Underlying
from shared.trading.hours import new_york_date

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
            help=f"Only the N nearest the price, or 0 for all. Default: {TABLE_STRIKES}, and all "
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
    settings = load_settings()
    market, rate = open_market(settings.market_data, wall_clock), settings.rules.options.rate_pct
    with with_long_deadlines(), reading_for("card"), track_origin(market.name) as origin:
        quotes = await _read_quotes(market, symbol, now, expiries)
        source = origin.source
        underlying = await _read_underlying(market, symbol, quotes, rate / 100)

    most = (0 if as_json else TABLE_STRIKES) if strikes is None else strikes
    by_expiry = [
        [each for each in nearest if right in (None, each.right)]
        for nearest in _nearest_of_each_expiry(quotes.contracts, underlying, most)
    ]
    if quotes.at < latest_trading(symbol.asset, now) - QUOTE_LAG:
        warn(f"the quotes are {show_span(now - quotes.at)} old, and are valued as of their time")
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


async def _read_quotes(
    market: Market, symbol: Symbol, now: datetime, expiries: Expiries
) -> OptionQuotes:
    quotes = await ask(market.chain(symbol.ticker, symbol.asset, now, expiries))
    if isinstance(quotes, NoAnswer):
        raise UserError(f"no option chain for {symbol.ticker}: {quotes.note}")
    return quotes


async def _read_underlying(
    market: Market, symbol: Symbol, quotes: OptionQuotes, rate: float
) -> Underlying:
    """The underlying at the time of the quotes. They stand in for whatever the source lacks."""
    ticker, last_expiry = symbol.ticker, max(each.expiry for each in quotes.contracts)
    price, dividends = quotes.price, None
    priced_at: datetime | None = quotes.at
    if price is None:
        quote = await ask(market.quote(ticker, symbol.asset, quotes.at))
        if not isinstance(quote, NoAnswer):
            price, priced_at = quote.price, quote.at
        elif price := rough_price(quotes.contracts):
            priced_at = None
        else:
            raise UserError(f"no price for {ticker}: {quote.note}")
    if symbol.asset == "stock":
        found = await ask(market.dividends(ticker, quotes.at, last_expiry))
        if not isinstance(found, NoAnswer):
            dividends = found
    given = Underlying(ticker, price, quotes.at, rate, tuple(dividends or ()))
    return fit_to_quotes(given, quotes.contracts, priced_at, knows_dividends=dividends is not None)


def _nearest_of_each_expiry(
    contracts: Sequence[Contract], underlying: Underlying, most: int
) -> list[list[Contract]]:
    """Calls, then puts, by strike. SPX and SPXW options of one day are apart."""

    def series(contract: Contract) -> tuple[datetime, str]:
        return settles_at(contract, underlying.ticker), contract.root or ""

    found = []
    for _, group in groupby(sorted(contracts, key=series), series):
        listed = sorted(group, key=lambda each: (each.right, each.strike))
        price = terms_of(listed[0], underlying).price
        by_distance = sorted({each.strike for each in listed}, key=lambda k: (abs(k - price), k))
        kept = set(by_distance[: most or None])
        found.append([each for each in listed if each.strike in kept])
    return found
