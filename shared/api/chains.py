"""Reads a ticker's option quotes, and the underlying against which they are valued."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from shared.core.errors import UserError
from shared.events.alerts import Asset
from shared.events.options import Contract, Right
from shared.formats.numbers import show_span
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.expiries import Expiries
from shared.market.origin import track_origin
from shared.market.priority import reading_for
from shared.market.quotes import is_quote_stale
from shared.market.source import Market, OptionQuotes
from shared.options.contracts import settles_at
from shared.options.parity import fit_to_quotes, rough_price
from shared.options.terms import terms_of
from shared.options.underlying import Underlying


class ChainTable(NamedTuple):
    by_expiry: list[list[Contract]]
    underlying: Underlying
    source: str
    warning: str | None


async def read_chain_table(
    market: Market,
    ticker: str,
    asset: Asset,
    now: datetime,
    expiries: Expiries,
    *,
    rate_pct: float,
    strikes: int,
    right: Right | None,
) -> ChainTable:
    """That many strikes nearest the price, or all for 0."""
    with with_long_deadlines(), reading_for("card"), track_origin(market.name) as origin:
        quotes = await _read_quotes(market, ticker, asset, now, expiries)
        source = origin.source
        underlying = await _read_underlying(market, ticker, asset, quotes, rate_pct / 100)
    by_expiry = [
        [each for each in nearest if right in (None, each.right)]
        for nearest in _nearest_of_each_expiry(quotes.contracts, underlying, strikes)
    ]
    warning = None
    if is_quote_stale(quotes.at, asset, now):
        warning = (
            f"the quotes are {show_span(now - quotes.at)} old, and are valued as of their time"
        )
    return ChainTable(by_expiry, underlying, source, warning)


async def _read_quotes(
    market: Market, ticker: str, asset: Asset, now: datetime, expiries: Expiries
) -> OptionQuotes:
    quotes = await ask(market.chain(ticker, asset, now, expiries))
    if isinstance(quotes, NoAnswer):
        raise UserError(f"no option chain for {ticker}: {quotes.note}")
    return quotes


async def _read_underlying(
    market: Market, ticker: str, asset: Asset, quotes: OptionQuotes, rate: float
) -> Underlying:
    """The underlying at the time of the quotes. They stand in for whatever the source lacks."""
    last_expiry = max(each.expiry for each in quotes.contracts)
    price, dividends = quotes.price, None
    priced_at: datetime | None = quotes.at
    if price is None:
        quote = await ask(market.quote(ticker, asset, quotes.at))
        if not isinstance(quote, NoAnswer):
            price, priced_at = quote.price, quote.at
        elif price := rough_price(quotes.contracts):
            priced_at = None
        else:
            raise UserError(f"no price for {ticker}: {quote.note}")
    if asset == "stock":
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
