"""The current prices of holdings and of their underlyings, fetched in batches."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime

from shared.events.alerts import Asset
from shared.events.book import Holding
from shared.market.coins import another_coin
from shared.market.deadlines import NoAnswer, ask
from shared.market.origin import track_origin
from shared.market.quotes import is_quote_stale
from shared.market.source import ContractQuote, Market, NamedContract, Quote
from shared.options.quotes import is_quoted, middle
from shared.portfolio.holdings import by_ticker
from shared.portfolio.valuation import Mark, Marks


async def read_marks(market: Market, holdings: Sequence[Holding], now: datetime) -> Marks:
    """It never raises. Tradier and Yahoo take a request for 100 contracts or 100 tickers."""
    assets = {each.ticker: each.asset for each in holdings}
    contracts = {
        each.symbol: NamedContract(each.symbol, each.ticker, each.asset)
        for each in holdings
        if each.right and each.expiry
    }
    with track_origin(market.name) as origin:
        (prices, problem), options = await asyncio.gather(
            _stock_marks(market, assets, now),
            ask(_option_marks(market, list(contracts.values()), now)),
        )
    if isinstance(options, NoAnswer):
        problem = problem or options.note
    else:
        prices |= options
    for each in holdings:  # The journal has its own spelling of a future.
        if each.asset == "future" and each.multiplier and each.ticker in prices:
            prices[each.symbol] = prices[each.ticker]
    coins = by_ticker([h for h in holdings if h.asset == "crypto" and h.ticker in prices])
    notes = await asyncio.gather(
        *(another_coin(market, held, prices[ticker].price, now) for ticker, held in coins.items())
    )
    others = {ticker: note for ticker, note in zip(coins, notes, strict=True) if note}
    prices = {symbol: mark for symbol, mark in prices.items() if symbol not in others}
    return Marks(prices, origin.source, problem, others)


async def _stock_marks(
    market: Market, assets: Mapping[str, Asset], now: datetime
) -> tuple[dict[str, Mark], str | None]:
    """What a batch does not give is read one ticker at a time, each with its own deadline."""
    batch = await ask(market.quotes(assets, now))
    quotes = {} if isinstance(batch, NoAnswer) else batch
    rest = [ticker for ticker in assets if ticker not in quotes]
    answers = await asyncio.gather(*(ask(market.quote(each, assets[each], now)) for each in rest))
    quotes |= {t: each for t, each in zip(rest, answers, strict=True) if isinstance(each, Quote)}
    marks = {
        ticker: _mark(each.price, each, assets[ticker], now) for ticker, each in quotes.items()
    }
    return marks, next((each.note for each in answers if isinstance(each, NoAnswer)), None)


async def _option_marks(
    market: Market, wanted: Sequence[NamedContract], now: datetime
) -> dict[str, Mark]:
    quotes = await market.contract_quotes(wanted, now) if wanted else {}
    return {
        symbol: _mark(middle(quote.contract), quote, "stock", now)._replace(
            bid=quote.contract.bid, ask=quote.contract.ask, underlying_price=quote.price
        )
        for symbol, quote in quotes.items()
        if is_quoted(quote.contract)
    }


def _mark(price: float, quote: Quote | ContractQuote, asset: Asset, now: datetime) -> Mark:
    return Mark(price, quote.at, "stale" if is_quote_stale(quote.at, asset, now) else "live")
