"""The `tradier` source: which reads go to Tradier, and which to Yahoo."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import TypeVar

from shared.config.external_services import TradierSettings
from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.events.contexts import Catalyst, NewsItem
from shared.events.options import Dividend
from shared.market.bars import bars_needed
from shared.market.deadlines import NoAnswer, ask, deadline_seconds
from shared.market.expiries import Expiries
from shared.market.origin import record_origin
from shared.market.source import (
    Bar,
    BarWindow,
    ContractQuote,
    Market,
    NamedContract,
    NoData,
    NotListed,
    OptionQuotes,
    Quote,
)
from shared.market.tradier.bars import TradierBars
from shared.market.tradier.client import TradierClient
from shared.market.tradier.fallback import HEAD_START, Read, from_yahoo, tradier_or_yahoo
from shared.market.tradier.quotes import TradierQuotes
from shared.market.tradier.symbols import DERIVED_INDICES
from shared.market.yahoo.market import YahooMarket
from shared.trading.cfds import cash_index

T = TypeVar("T")

DELAYED, DERIVED = "Tradier, delayed", "Tradier, derived"
_SEAM_TOLERANCE = 0.01  # Two sources' closes of one bar must be this near for them to be joined.


def open_tradier(setting: TradierSettings, clock: Clock, *, backtest: bool = False) -> Market:
    """A backtest is all Yahoo's: it needs the splits, and more history than Tradier keeps."""
    yahoo = YahooMarket("yahoo", clock, backtest=backtest)
    return yahoo if backtest else TradierMarket(TradierClient(setting, clock), yahoo, clock)


class TradierMarket(Market):
    name = "Tradier"
    news_source = YahooMarket.news_source

    def __init__(self, client: TradierClient, yahoo: YahooMarket, clock: Clock) -> None:
        self._client, self._yahoo = client, yahoo
        self._bars = TradierBars(client, clock)
        self._quotes = TradierQuotes(client, self._bars, clock)

    async def connect(self) -> None:
        await self._yahoo.connect()

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        is_derived = asset == "index" and (cash_index(ticker) or ticker) in DERIVED_INDICES
        return await tradier_or_yahoo(
            self._quotes.quote(ticker, asset, as_of),
            lambda: DERIVED if is_derived else self._label(),
            partial(self._yahoo.quote, ticker, asset, as_of),
        )

    async def quotes(self, assets: Mapping[str, Asset], as_of: datetime) -> dict[str, Quote]:
        yahoo = partial(self._yahoo.quotes, assets, as_of)
        found = await self._either(self._quotes.quotes(assets, as_of), yahoo)
        # Such as futures, or overnight. One at a time, they would use up Tradier's requests.
        if rest := {ticker: asset for ticker, asset in assets.items() if ticker not in found}:
            with suppress(NoData):
                if more := await self._yahoo.quotes(rest, as_of):
                    record_origin(self._yahoo.name)
                    found |= more
        return found

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        yahoo = partial(self._yahoo.daily_bars, ticker, asset, as_of)
        return await self._either(self._bars.daily_bars(ticker, asset, as_of), yahoo)

    async def bars(self, ticker: str, asset: Asset, timeframe: str, as_of: datetime) -> list[Bar]:
        """300 hourly bars go back further than Tradier does, so the older ones are Yahoo's."""
        yahoo = partial(self._yahoo.bars, ticker, asset, timeframe, as_of)
        read = self._either(self._bars.bars(ticker, asset, timeframe, as_of), yahoo)
        if self._bars.keeps_enough(asset, timeframe, as_of):
            return await read
        recent, longer = await asyncio.gather(
            read, ask(yahoo(), None, HEAD_START * deadline_seconds())
        )
        room = bars_needed(asset, timeframe) - len(recent)
        if room > 0 and not isinstance(longer, NoAnswer) and (older := _before(recent[0], longer)):
            record_origin(self._yahoo.name)
            return older[-room:] + recent
        return recent

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime, minutes: bool = False
    ) -> BarWindow:
        """Only Yahoo names splits. If there has been one, its bars are known to allow for it."""
        yahoo = partial(self._yahoo.bars_after, ticker, asset, since, as_of, minutes)
        try:
            self._bars.check_keeps(ticker, asset, since)
        except NotListed:
            return await from_yahoo(yahoo())
        has_split = None  # Unknown. Then the grade looks for one in the prices, as for a folder.
        with suppress(NoData):
            has_split = asset == "stock" and await self._yahoo.has_split_since(ticker, since)
        if has_split:
            return await from_yahoo(yahoo())
        window = await self._either(self._bars.bars_after(ticker, asset, since, as_of), yahoo)
        return window if has_split is None else window._replace(knows_splits=True)

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, expiries: Expiries
    ) -> OptionQuotes:
        yahoo = partial(self._yahoo.chain, ticker, asset, as_of, expiries)
        return await self._either(self._quotes.chain(ticker, asset, as_of, expiries), yahoo)

    async def contract_quotes(
        self, wanted: Sequence[NamedContract], as_of: datetime
    ) -> dict[str, ContractQuote]:
        yahoo = partial(self._yahoo.contract_quotes, wanted, as_of)
        return await self._either(self._quotes.contract_quotes(wanted, as_of), yahoo)

    async def dividends(self, ticker: str, as_of: datetime, until: date) -> list[Dividend]:
        """No origin is recorded: they are stored with a chain, whose source is its quotes'."""
        return await self._yahoo.dividends(ticker, as_of, until)

    async def sector(self, ticker: str, as_of: datetime) -> str:
        return await from_yahoo(self._yahoo.sector(ticker, as_of))

    async def ticker_events(self, ticker: str, as_of: datetime) -> list[Catalyst]:
        return await from_yahoo(self._yahoo.ticker_events(ticker, as_of))

    async def macro_events(self, as_of: datetime, days: int) -> list[Catalyst]:
        return await from_yahoo(self._yahoo.macro_events(as_of, days))

    async def headlines(self, ticker: str, asset: Asset, as_of: datetime) -> list[NewsItem]:
        return await from_yahoo(self._yahoo.headlines(ticker, asset, as_of))

    async def _either(self, tradier: Read[T], yahoo: Callable[[], Read[T]]) -> T:
        return await tradier_or_yahoo(tradier, self._label, yahoo)

    def _label(self) -> str:
        return DELAYED if self._client.delay else self.name


def _before(first: Bar, others: Sequence[Bar]) -> list[Bar]:
    """The other source's bars before `first`, if it has that bar too and at the same price."""
    for count, bar in enumerate(others):
        if bar.opens_at == first.opens_at and abs(bar.close / first.close - 1) < _SEAM_TOLERANCE:
            return list(others[:count])
    return []
