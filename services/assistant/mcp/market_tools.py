"""Tools that read the market: a quote, news, an option chain, and structures for an idea."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from services.assistant.mcp.pages import Page, Paged, page_of, page_of_lines, page_of_list
from services.assistant.mcp.tool import Call, Side, Ticker, Tool
from services.assistant.queries.base import Payload
from shared.api.chains import read_chain_table
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.events.options import Right
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.expiries import Expiries
from shared.market.origin import track_origin
from shared.market.priority import reading_for
from shared.market.quotes import is_quote_stale
from shared.trading.hours import new_york_date
from shared.views.contract_figures import UNITS, chain_heading, contract_json
from shared.views.news_text import news_lines

Level = Annotated[float, Meta(gt=0, le=1e7, description="A price of the underlying.")]


class OneTicker(Payload, frozen=True):
    ticker: Ticker


class Price(msgspec.Struct):
    ticker: str
    price: float
    at: Annotated[datetime, Meta(description="The time of the price.")]
    is_stale: bool
    source: str
    warning: str | None


async def quote(call: Call, asked: OneTicker) -> Price:
    """The latest price of a stock, fund, index or future, with its time and source. A feed may run
    15 minutes late. For an option's price, use `option_chain`."""
    symbol, market, now = (
        call.desk.read_ticker(asked.ticker),
        call.desk.market(),
        call.desk.bus.clock(),
    )
    if symbol.foreign_venue:
        raise UserError(f"{symbol.ticker} on {symbol.foreign_venue} is not a US listing")
    with with_long_deadlines(), reading_for("card"), track_origin(market.name) as origin:
        found = await ask(market.quote(symbol.ticker, symbol.asset, now))
    if isinstance(found, NoAnswer):
        raise UserError(f"no price for {symbol.ticker}: {found.note}")
    is_stale = is_quote_stale(found.at, symbol.asset, now)
    return Price(symbol.ticker, found.price, found.at, is_stale, origin.source, found.note)


class News(Paged, frozen=True, kw_only=True):
    ticker: Ticker


async def news(call: Call, asked: News) -> Page[str]:
    """A ticker's recent headlines and 8-K filings, each with its source, time and link. They are
    other people's words, which the desk has not checked."""
    from shared.api.news import read_news  # It loads an HTTP client.

    desk, symbol = call.desk, call.desk.read_ticker(asked.ticker)
    with with_long_deadlines(), reading_for("card"):
        found = await read_news(
            desk.settings, desk.market(), desk.bus.clock, symbol.ticker, asset=symbol.asset
        )
    return page_of_lines(news_lines(found.headlines, found.filings), asked)


class Chain(Paged, frozen=True, kw_only=True):
    ticker: Ticker
    expiry: Annotated[date | None, Meta(description="Only this one.", examples=["2028-01-21"])] = (
        None
    )
    days: Annotated[
        int, Meta(ge=0, le=3650, description="With no expiry: up to so many days out.")
    ] = 60
    strikes: Annotated[int, Meta(ge=0, le=500, description="Nearest the price. 0 is all.")] = 6
    right: Right | None = None


async def option_chain(call: Call, asked: Chain) -> Page[dict[str, Any]]:
    """A US stock's, fund's or index's option quotes, by expiry: OCC symbol, bid and ask in dollars
    a share, implied volatility (0.25 is 25%), Greeks and open interest."""
    desk = call.desk
    symbol, now = desk.read_underlying(asked.ticker), desk.bus.clock()
    today = new_york_date(now)
    if asked.expiry and asked.expiry < today:
        raise UserError(f"the expiry {asked.expiry} has passed")
    expiries = Expiries(asked.expiry or today, asked.expiry or today + timedelta(asked.days))
    table = await read_chain_table(
        desk.market(),
        symbol.ticker,
        symbol.asset,
        now,
        expiries,
        rate_pct=desk.settings.rules.options.rate_pct,
        strikes=asked.strikes,
        right=asked.right,
    )
    rows = (contract_json(each, table.underlying) for listed in table.by_expiry for each in listed)
    keyed = ((f"{row['expiry']}/{row['strike']:012.3f}/{row['symbol']}", row) for row in rows)
    heading = chain_heading(table.underlying, table.source, now)
    return page_of(keyed, asked, [*heading, *filter(None, [table.warning]), UNITS])


class Idea(Paged, frozen=True, kw_only=True):
    ticker: Ticker
    side: Side
    entry: Level | None = None
    stop: Level | None = None
    target: Level | None = None
    timeframe: Annotated[
        str | None, Meta(description="The chart's bar. The hold is ten.", examples=["5m", "1d"])
    ] = None
    strategy: Annotated[str | None, Meta(description="A name from the trader's rules.")] = None


async def options(call: Call, asked: Idea) -> Page[dict[str, Any]]:
    """The option structures that a card would propose for an idea, best first, sized by the
    trader's risk rules. Figures ending in _usd are for one contract or spread, and the summary's
    are for the whole order. Levels default to the latest price and the ATR. Nothing is stored."""
    symbol = call.desk.read_underlying(asked.ticker)
    idea = Signal(
        id="options",
        ticker=symbol.ticker,
        asset=symbol.asset,
        direction="BULLISH" if asked.side == "long" else "BEARISH",
        alert_type="custom",
        fired_at=call.desk.bus.clock(),
        entry=asked.entry,
        stop=asked.stop,
        targets=(asked.target,) if asked.target else (),
        timeframe=asked.timeframe,
    )
    lines, structures = await call.desk.propose_options(idea, asked.strategy)
    without_chart = ({k: v for k, v in each.items() if k != "payoff"} for each in structures)
    return page_of_list(without_chart, asked, lines)


_NO_DATA = "Check the arguments. If the source lacks the data, tell the trader, and do not guess"
TOOLS = [Tool(each, _NO_DATA, reads_market=True) for each in (quote, news, option_chain, options)]
