"""The interface of a market data source. Every read is as of a given time."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.events.contexts import Catalyst, NewsItem
from shared.events.options import Contract, Dividend
from shared.market.expiries import Expiries
from shared.options.contracts import occ_symbol, read_occ_symbol
from shared.trading.timeframes import DAILY, show_timeframe

LIVE_TOLERANCE = timedelta(minutes=15)  # A read as of longer ago than this is about the past.


class NoData(Exception):
    """The source cannot answer, or cannot answer as of that time. The message says why."""


class NotListed(NoData):
    """The source has no such symbol or data."""


class SourceFailed(NoData):
    """The source was down or refused the request. A later retry may succeed."""


class Bar(NamedTuple):
    opens_at: datetime
    closes_at: datetime
    open: float
    high: float
    low: float
    close: float
    volume: float | None = None


class BarWindow(NamedTuple):
    """The bars around a moment, oldest first."""

    before: list[Bar]  # Up to 300 daily bars that had closed by then.
    daily: list[Bar]  # Those that closed after it.
    intraday: tuple[list[Bar], ...] = ()  # Likewise, finest first. Any may cover only a part.
    knows_splits: bool = False  # If so, every price is split-adjusted to that moment.
    is_adjusted: bool = False  # For every split, perhaps later ones too.
    has_split: bool = False  # It is known that there was one after that moment.

    @property
    def may_hide_splits(self) -> bool:
        """Whether a stock's gap may be a split."""
        return not (self.knows_splits or self.is_adjusted)


class Quote(NamedTuple):
    price: float
    at: datetime  # The time of the price, which may be long before the request.
    note: str | None = None  # What the source left out of the ticker's recent prices.
    open: float | None = None  # Of the price's session, from a source whose bars may lack it.


class OptionQuotes(NamedTuple):
    contracts: tuple[Contract, ...]  # Two roots, such as SPX and SPXW, may share an expiry.
    at: datetime  # When they were quoted, which for a delayed feed is before the request.
    price: float | None = None  # The underlying's at that time, if the source knows it.


class NamedContract(NamedTuple):
    symbol: str  # OCC, with no padding.
    ticker: str  # The underlying's.
    asset: Asset


class ContractQuote(NamedTuple):
    contract: Contract  # It has no bid or ask if the market was one-sided.
    at: datetime  # The caller judges whether this is recent enough.
    price: float | None = None  # The underlying's at that time, if the source knows it.


class Market:
    """The base class of every source. A source overrides the reads that it supports.

    It is opened as `Source(setting, clock, backtest=False)`. In a backtest, it must give only
    what was known at `as_of`, and need not notice that its data has changed.

    Each read raises NoData rather than return an empty or a made-up value. None blocks the event
    loop, and any may be cancelled: the caller sets the deadline. Tickers are spelled as in
    signals (`BRK.B`, `ES1!`, `VIX`). Callers may share a list of bars, so none may change it.
    """

    name: str  # As a card shows it.
    news_source: str | None = None  # Whose headlines it gives, if any.

    def unsupported(self, what: str) -> NoData:
        return NoData(f"{self.name} has no {what}")

    async def connect(self) -> None:
        """Load libraries and sign in now, so that a click's reads need not."""

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        """Up to 300 daily bars that had closed by `as_of`, oldest first."""
        raise self.unsupported("bars")

    async def bars(self, ticker: str, asset: Asset, timeframe: str, as_of: datetime) -> list[Bar]:
        """Up to `bars_needed` bars (`5m`, `1w`) that had closed by `as_of`, oldest first."""
        if timeframe == DAILY:
            return await self.daily_bars(ticker, asset, as_of)
        raise self.unsupported(f"{show_timeframe(timeframe)} bars")

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime, minutes: bool = False
    ) -> BarWindow:
        """What price did after `since`, in bars that had closed by `as_of`.

        With `minutes`, a source that rations 1-minute bars fetches them for the whole time.
        """
        raise self.unsupported("bars")

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        """The last price known at `as_of`."""
        raise self.unsupported("quotes")

    async def quotes(self, assets: Mapping[str, Asset], as_of: datetime) -> dict[str, Quote]:
        """The last prices that a request for many tickers gives. Any other needs `quote`."""
        return {}

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, expiries: Expiries
    ) -> OptionQuotes:
        """The last option quotes known at `as_of`, for the expiries that `expiries` picks."""
        raise self.unsupported("option chains")

    async def has_chains(self) -> bool:
        """False if it is known that no ticker has one."""
        return True

    async def contract_quotes(
        self, wanted: Sequence[NamedContract], as_of: datetime
    ) -> dict[str, ContractQuote]:
        """The last quotes known at `as_of`, by symbol. One that the source lacks is left out.

        By default they come from each underlying's chain.
        """
        expiries: dict[tuple[str, Asset], list[date]] = {}
        for each in wanted:
            if named := read_occ_symbol(each.symbol):
                expiries.setdefault((each.ticker, each.asset), []).append(named.expiry)
        symbols, found, failure = {each.symbol for each in wanted}, {}, None
        for (ticker, asset), days in expiries.items():
            try:
                quotes = await self.chain(ticker, asset, as_of, Expiries(min(days), max(days)))
            except NoData as error:
                failure = error
                continue
            for contract in quotes.contracts:
                if (symbol := occ_symbol(contract, ticker)) in symbols:
                    found[symbol] = ContractQuote(contract, quotes.at, quotes.price)
        if failure and not found:
            raise failure
        return found

    async def dividends(self, ticker: str, as_of: datetime, until: date) -> list[Dividend]:
        """A stock's or a fund's dividends that go ex after `as_of`, up to `until`.

        Those not yet announced are projected from past ones. An empty list means that it pays none.
        """
        raise self.unsupported("dividends")

    async def sector(self, ticker: str, as_of: datetime) -> str:
        """A stock's sector, or what a fund holds."""
        raise self.unsupported("sectors")

    async def ticker_events(self, ticker: str, as_of: datetime) -> list[Catalyst]:
        """A stock's coming earnings and ex-dividend dates."""
        raise self.unsupported("calendar")

    async def macro_events(self, as_of: datetime, days: int) -> list[Catalyst]:
        """US economic releases in the coming days."""
        raise self.unsupported("calendar")

    async def headlines(self, ticker: str, asset: Asset, as_of: datetime) -> list[NewsItem]:
        """Recent stories about the ticker, newest first. An empty list means none was found."""
        raise self.unsupported("news")

    async def left_out(self, ticker: str, asset: Asset) -> str | None:
        """A description of the ticker's bad rows that were skipped, however old, if any were."""
        return None
