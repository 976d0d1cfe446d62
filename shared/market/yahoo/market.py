"""Market data from Yahoo: its requests, how long each is cached, and what was known when."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.events.contexts import Catalyst, NewsItem
from shared.events.options import Dividend
from shared.market.dividends import coming_dividends
from shared.market.expiries import Expiries
from shared.market.headlines import choose_headlines
from shared.market.request_cache import CallCache
from shared.market.sectors import FUND_SECTORS
from shared.market.source import (
    ContractQuote,
    NamedContract,
    NoData,
    OptionQuotes,
    Quote,
)
from shared.market.yahoo.bars import YahooBars
from shared.market.yahoo.client import HISTORY
from shared.market.yahoo.news import YahooNews
from shared.market.yahoo.options import YahooOptions
from shared.market.yahoo.sectors_and_calendars import Calendar, Profile, ReferenceClient
from shared.market.yahoo.symbols import option_symbol, yahoo_symbol
from shared.trading.hours import (
    new_york_date,
)

QUOTE_TTL = timedelta(seconds=3)  # A quote must pass as the price at a click.
CALENDAR_TTL = timedelta(hours=6)
PROFILE_TTL = timedelta(hours=24)
# How long an expired result is still used while its refresh is running or failing.
RELEASES_MAX_AGE = timedelta(days=2)
PROFILE_MAX_AGE = timedelta(days=30)
_MINUTE = timedelta(minutes=1)
_PRICE_WAIT_SECONDS = 0.5  # After the chain has come. Its quotes imply the price too.


class YahooMarket(YahooBars):
    news_source = YahooBars.name

    def __init__(self, _setting: str, clock: Clock, *, backtest: bool = False) -> None:
        """In a backtest, current data is never returned, however recent `as_of` is."""
        super().__init__(clock, backtest=backtest)
        # Separate clients and caches, so that a queue or rate limit elsewhere delays no price.
        self._reference_client = ReferenceClient(clock)
        self._quotes = CallCache(clock, threads=16, size=256)
        self._profiles = CallCache(clock, threads=6, size=512)
        self._calendars = CallCache(clock, threads=4, size=512)
        self._options = YahooOptions(clock)
        self._news = YahooNews(clock)

    async def connect(self) -> None:
        """Option quotes need a cookie and a crumb, which are two more requests the first time."""
        await self._options.quotes(["SPY"])

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        if self._is_past(as_of):
            last = (await self.daily_bars(ticker, asset, as_of))[-1]
            return Quote(last.close, last.closes_at)
        return await self._quotes.get(
            QUOTE_TTL, self._price_client.quote, yahoo_symbol(ticker, asset)
        )

    async def quotes(self, assets: Mapping[str, Asset], as_of: datetime) -> dict[str, Quote]:
        tickers = {}
        for ticker, asset in assets.items():
            with suppress(NoData):
                tickers[yahoo_symbol(ticker, asset)] = ticker
        if len(tickers) < 2 or self._is_past(as_of):
            return {}
        prices = await self._options.prices(list(tickers), QUOTE_TTL)
        return {ticker: prices[symbol] for symbol, ticker in tickers.items() if symbol in prices}

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, expiries: Expiries
    ) -> OptionQuotes:
        self._check_present(as_of, "option chains")
        symbol, today = option_symbol(ticker, asset), new_york_date(as_of)
        pages = await self._options.pages(symbol, expiries, today)
        if not (pages := [page for page in pages if page.contracts]):
            raise NoData(f"Yahoo gave no standard contracts on {symbol}")
        at, last = min(page.at for page in pages), pages[0].last_trade
        if last and last.at - at <= _MINUTE:
            price: float | None = last.price
        else:
            price = await self._price_at(ticker, asset, at)
        return OptionQuotes(tuple(each for page in pages for each in page.contracts), at, price)

    async def _price_at(self, ticker: str, asset: Asset, at: datetime) -> float | None:
        with suppress(NoData, TimeoutError):
            async with asyncio.timeout(_PRICE_WAIT_SECONDS):
                bars = await self.bars(ticker, asset, "1m", self._clock())
            nearest = min(bars, key=lambda bar: abs(bar.closes_at - at))
            return nearest.close if abs(nearest.closes_at - at) <= _MINUTE else None
        return None

    async def contract_quotes(
        self, wanted: Sequence[NamedContract], as_of: datetime
    ) -> dict[str, ContractQuote]:
        self._check_present(as_of, "option quotes")
        return await self._options.quotes([each.symbol for each in wanted])

    async def dividends(self, ticker: str, as_of: datetime, until: date) -> list[Dividend]:
        """From the requests that a card makes anyway, for daily bars and for the calendar."""
        self._check_present(as_of, "dividends")
        symbol = yahoo_symbol(ticker, "stock")
        history = await self._history(symbol, "stock", new_york_date(as_of) - HISTORY, as_of)
        announced = None
        if history.dividends and ticker not in FUND_SECTORS:
            with suppress(NoData):
                read = self._reference_client.calendar
                announced = (await self._calendars.get(CALENDAR_TTL, read, symbol)).ex_dividend
        return coming_dividends(history.dividends, as_of, until, announced)

    async def sector(self, ticker: str, as_of: datetime) -> str:
        if self._backtest:
            raise NoData("Yahoo's sectors cannot be read as of a past time")
        if sector := (await self._profile(ticker)).sector:
            return sector
        raise NoData(f"Yahoo gives no sector for {ticker}")

    async def ticker_events(self, ticker: str, as_of: datetime) -> list[Catalyst]:
        self._check_present(as_of, "calendars")
        if ticker in FUND_SECTORS:  # Yahoo would answer 404, which costs yfinance its crumb.
            return []
        read, symbol = self._reference_client.calendar, yahoo_symbol(ticker, "stock")
        calendar = await self._calendars.get(CALENDAR_TTL, read, symbol)
        # A fund has no earnings. A company has, whether or not Yahoo knows when.
        if not calendar.earnings and not (await self._profile(ticker)).is_fund:
            raise NoData(f"Yahoo gives no earnings date for {ticker}")
        return _upcoming(ticker, calendar, new_york_date(as_of))

    async def macro_events(self, as_of: datetime, days: int) -> list[Catalyst]:
        self._check_present(as_of, "calendars")
        read, today = self._reference_client.us_releases, new_york_date(as_of)
        releases = await self._calendars.get(
            CALENDAR_TTL, read, days + RELEASES_MAX_AGE.days, max_age=RELEASES_MAX_AGE
        )
        return [
            Catalyst(date=day, event=name, type="economic")
            for day, name in releases
            if 0 <= (day - today).days <= days
        ]

    async def headlines(self, ticker: str, asset: Asset, as_of: datetime) -> list[NewsItem]:
        self._check_present(as_of, "headlines")
        symbol = yahoo_symbol(ticker, asset)
        stories, company = await asyncio.gather(
            self._news.stories(symbol), self._company_name(ticker, asset)
        )
        return choose_headlines(stories, symbol, company, as_of)

    async def _company_name(self, ticker: str, asset: Asset) -> str | None:
        """From the request that a card makes anyway, for the sector."""
        if asset == "stock" and ticker not in FUND_SECTORS:
            with suppress(NoData):
                profile = await self._profile(ticker)
                return None if profile.is_fund else profile.name
        return None

    async def _profile(self, ticker: str) -> Profile:
        read, symbol = self._reference_client.profile, yahoo_symbol(ticker, "stock")
        return await self._profiles.get(PROFILE_TTL, read, symbol, max_age=PROFILE_MAX_AGE)

    def _check_present(self, as_of: datetime, what: str) -> None:
        if self._is_past(as_of):
            raise NoData(f"Yahoo's {what} cannot be read as of a past time")


def _upcoming(ticker: str, calendar: Calendar, today: date) -> list[Catalyst]:
    """The upcoming events. Yahoo keeps showing past dates until it has the next ones."""
    events = []
    if calendar.earnings and (latest := max(calendar.earnings)) >= today:
        earliest, name = max(min(calendar.earnings), today), f"{ticker} earnings"
        if len(set(calendar.earnings)) > 1:
            name += f" (estimated, by {latest})"
        elif calendar.is_estimate:
            name += " (estimated)"
        events.append(Catalyst(date=earliest, event=name, type="earnings"))
    if (day := calendar.ex_dividend) and day >= today:
        events.append(Catalyst(date=day, event=f"{ticker} ex-dividend", type="ex_dividend"))
    return sorted(events, key=lambda event: event.date)
