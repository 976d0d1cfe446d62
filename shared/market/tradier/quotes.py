"""Quotes from Tradier: of stocks and indices, of option chains and of named contracts."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.events.options import Contract
from shared.market.deadlines import ask
from shared.market.expiries import Expiries
from shared.market.source import (
    LIVE_TOLERANCE,
    ContractQuote,
    NamedContract,
    NoData,
    NotListed,
    OptionQuotes,
    Quote,
)
from shared.market.tradier.bars import TradierBars
from shared.market.tradier.client import Route, TradierClient
from shared.market.tradier.replies import (
    OptionRow,
    Trade,
    read_expiries,
    read_option,
    read_trade,
    rows,
)
from shared.market.tradier.symbols import tradier_symbol, underlying_symbol
from shared.market.yahoo.market import QUOTE_TTL
from shared.trading.hours import is_open, last_close, new_york_date, trading_hours

EXPIRIES_TTL = timedelta(hours=1)
BATCH = 100  # Contracts in one request. With their underlyings, that is a URL of under 4 KB.
_SAME_MOMENT = timedelta(minutes=1)


class _Quotes(NamedTuple):
    trades: Mapping[str, Trade]  # By Tradier's symbol.
    options: Mapping[str, OptionRow]


class TradierQuotes:
    def __init__(self, client: TradierClient, bars: TradierBars, clock: Clock) -> None:
        self._client, self._bars, self._clock = client, bars, clock
        self._quotes = client.cache(Route.QUOTES, threads=16, size=256)
        self._expiries = client.cache(Route.EXPIRATIONS, threads=4, size=256)
        self._chains = client.cache(Route.CHAINS, threads=8, size=32)

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        """The last trade of the regular session, as from every source."""
        is_live = self._clock() - as_of <= LIVE_TOLERANCE
        if is_live and (quote := _regular(await self._trade(ticker, asset), as_of)):
            return quote
        last = (await self._bars.daily_bars(ticker, asset, as_of))[-1]
        return Quote(last.close, last.closes_at, open=last.open)

    async def quotes(self, assets: Mapping[str, Asset], as_of: datetime) -> dict[str, Quote]:
        """Those that a request for many symbols can answer. The others are left out."""
        tickers = {}
        for ticker, asset in assets.items() if self._clock() - as_of <= LIVE_TOLERANCE else ():
            with suppress(NotListed):
                tickers[tradier_symbol(ticker, asset)] = ticker
        symbols = sorted(tickers)
        batches = [symbols[first : first + BATCH] for first in range(0, len(symbols), BATCH)]
        answers = await asyncio.gather(
            *(self._quotes.get(QUOTE_TTL, self._read_quotes, *batch) for batch in batches)
        )
        return {
            name: quote
            for answer in answers
            for symbol, trade in answer.trades.items()
            if (name := tickers.get(symbol)) and trade.is_index == (assets[name] == "index")
            if (quote := _regular(trade, as_of))
        }

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, expiries: Expiries
    ) -> OptionQuotes:
        """One request for each expiry. The list of them and the underlying's price are shared."""
        self._check_present(as_of)
        symbol = underlying_symbol(ticker, asset)
        listed = await self._expiries.get(EXPIRIES_TTL, self._read_expiries, symbol)
        if not (picked := expiries.pick(listed)):
            raise NoData(expiries.none_listed(new_york_date(as_of)))
        reads = (self._chains.get(QUOTE_TTL, self._read_chain, symbol, day) for day in picked)
        chains, trade = await asyncio.gather(
            asyncio.gather(*reads), ask(self._trade(ticker, asset))
        )
        found = [row for each in chains for row in each]
        # Some contract's quote is always changing, so the latest change is the time of them all.
        if not (at := max((row.changed_at for row in found if row.changed_at), default=None)):
            raise NotListed(f"Tradier has no quotes of standard options on {ticker}")
        price = _price_at(at, trade if isinstance(trade, Trade) else None)
        return OptionQuotes(tuple(_current(row, at) for row in found), at, price)

    async def contract_quotes(
        self, wanted: Sequence[NamedContract], as_of: datetime
    ) -> dict[str, ContractQuote]:
        self._check_present(as_of)
        named = sorted(set(wanted))
        batches = [named[first : first + BATCH] for first in range(0, len(named), BATCH)]
        found = await asyncio.gather(*map(self._batch, batches))
        return {symbol: quote for each in found for symbol, quote in each.items()}

    async def _batch(self, named: Sequence[NamedContract]) -> dict[str, ContractQuote]:
        underlyings = {}
        for each in named:
            with suppress(NotListed):
                underlyings[each.symbol] = tradier_symbol(each.ticker, each.asset)
        symbols = sorted({*(each.symbol for each in named), *underlyings.values()})
        trades, options = await self._quotes.get(QUOTE_TTL, self._read_quotes, *symbols)
        quotes = {}
        for each in named:
            if (row := options.get(each.symbol)) and (at := row.changed_at):
                trade = trades.get(underlyings.get(each.symbol, ""))
                # A quote that has not changed since earlier in the session is still the market.
                if trade and is_open(trade.at) and at >= _open_of(trade.at):
                    at = max(at, trade.at)
                quotes[each.symbol] = ContractQuote(row.contract, at, _price_at(at, trade))
        return quotes

    async def _trade(self, ticker: str, asset: Asset) -> Trade:
        symbol, is_index = tradier_symbol(ticker, asset), asset == "index"
        if not (is_index and self._client.delay):  # The sandbox has no indices.
            trade = (await self._quotes.get(QUOTE_TTL, self._read_quotes, symbol)).trades.get(
                symbol
            )
            if trade and trade.is_index == is_index:
                return trade
        raise NotListed(f"Tradier has no price for {ticker}")

    def _check_present(self, as_of: datetime) -> None:
        if self._clock() - as_of > LIVE_TOLERANCE:
            raise NoData("Tradier's option quotes cannot be read as of a past time")

    def _read_quotes(self, *symbols: str) -> _Quotes:
        """A symbol that Tradier does not know is listed apart, and so is left out."""
        reply = self._client.get(Route.QUOTES, symbols=",".join(symbols), greeks="false")
        trades, options, latest = {}, {}, self._clock() - self._client.delay
        for row in rows(reply, "quotes", "quote"):
            if row.get("type") == "option":
                if option := read_option(row, latest):
                    options[str(row["symbol"])] = option
            elif trade := read_trade(row, latest):
                trades[str(row.get("symbol"))] = trade
        return _Quotes(trades, options)

    def _read_expiries(self, symbol: str) -> list[date]:
        # Without all roots, SPX has only its monthly expiries.
        reply = self._client.get(Route.EXPIRATIONS, symbol=symbol, includeAllRoots="true")
        if listed := read_expiries(reply):
            return listed
        raise NotListed(f"Tradier lists no options on {symbol}")

    def _read_chain(self, symbol: str, expiry: date) -> list[OptionRow]:
        reply = self._client.get(
            Route.CHAINS, symbol=symbol, expiration=str(expiry), greeks="false"
        )
        latest = self._clock() - self._client.delay
        found = (read_option(row, latest) for row in rows(reply, "options", "option"))
        return [each for each in found if each]


def _regular(trade: Trade, as_of: datetime) -> Quote | None:
    """The last price of the regular session, if the trade gives it."""
    if trade.is_index or is_open(trade.at):
        return Quote(trade.price, trade.at, open=trade.open)
    bell = last_close(trade.at)
    if trade.close and new_york_date(bell) == new_york_date(as_of):
        return Quote(trade.close, bell, open=trade.open)
    return None


def _open_of(at: datetime) -> datetime:
    """The open of the session that is trading at that time, or else of the last one."""
    return trading_hours("stock", new_york_date(at if is_open(at) else last_close(at))).opens


def _current(row: OptionRow, at: datetime) -> Contract:
    """The contract, without a bid and an ask that are left over from an earlier session."""
    if row.changed_at and row.changed_at >= _open_of(at):
        return row.contract
    return replace(row.contract, bid=None, ask=None)


def _price_at(at: datetime, trade: Trade | None) -> float | None:
    return trade.price if trade and abs(trade.at - at) <= _SAME_MOMENT else None
