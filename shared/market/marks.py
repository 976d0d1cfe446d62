"""The current prices of holdings and of their underlyings, fetched in batches."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.alerts import Asset
from shared.events.book import Holding
from shared.market.deadlines import NoAnswer, ask
from shared.market.origin import track_origin
from shared.market.quotes import QUOTE_LAG, latest_trading
from shared.market.source import ContractQuote, Market, NamedContract, Quote
from shared.options.pricing import middle


class Mark(NamedTuple):
    price: float  # For one share. An option's is the middle of its quote.
    at: datetime | None
    # Only the book's valuation gives the last two: from a pricing model, or the positions file.
    status: Literal["live", "stale", "modelled", "file"]
    bid: float | None = None
    ask: float | None = None
    underlying_price: float | None = None  # At the time of an option's quote, if it is known.


class Marks(NamedTuple):
    prices: Mapping[str, Mark]  # By OCC symbol or ticker. One that has no price is left out.
    source: str
    problem: str | None = None  # Why a request failed, if one did.


async def read_marks(market: Market, holdings: Sequence[Holding], now: datetime) -> Marks:
    """It never raises. Tradier and Yahoo take a request for 100 contracts or 100 tickers."""
    assets = {each.ticker: each.asset for each in holdings}
    contracts = {
        each.symbol: NamedContract(each.symbol, each.ticker, each.asset)
        for each in holdings
        if each.right and each.expiry
    }
    with track_origin(market.name) as origin:
        stocks, options = await asyncio.gather(
            ask(_stock_marks(market, assets, now)),
            ask(_option_marks(market, list(contracts.values()), now)),
        )
    prices, problem = dict[str, Mark](), None
    for answer in (options, stocks):
        if isinstance(answer, NoAnswer):
            problem = answer.note
        else:
            prices |= answer
    return Marks(prices, origin.source, problem)


async def _stock_marks(
    market: Market, assets: Mapping[str, Asset], now: datetime
) -> dict[str, Mark]:
    quotes = await market.quotes(assets, now) if assets else {}
    return {ticker: _mark(each.price, each, assets[ticker], now) for ticker, each in quotes.items()}


async def _option_marks(
    market: Market, wanted: Sequence[NamedContract], now: datetime
) -> dict[str, Mark]:
    quotes = await market.contract_quotes(wanted, now) if wanted else {}
    return {
        symbol: _mark(price, quote, "stock", now)._replace(
            bid=quote.contract.bid, ask=quote.contract.ask, underlying_price=quote.price
        )
        for symbol, quote in quotes.items()
        if (price := middle(quote.contract))
    }


def _mark(price: float, quote: Quote | ContractQuote, asset: Asset, now: datetime) -> Mark:
    is_stale = quote.at < latest_trading(asset, now) - QUOTE_LAG
    return Mark(price, quote.at, "stale" if is_stale else "live")
