"""Fetch one topic of company data as lines of text, with its source and time."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date, datetime, timedelta
from typing import Literal

from shared.config.market_sources import market_source
from shared.config.settings import Settings
from shared.core.clock import Clock
from shared.events.alerts import TICKER_PATTERN, Asset
from shared.events.base import Record, Status, Time
from shared.formats.text import one_line, whole_lines
from shared.market import company_facts_text, statement_facts_text
from shared.market.bars import day_of
from shared.market.edgar.client import Edgar
from shared.market.origin import track_origin
from shared.market.price_facts_text import price_lines
from shared.market.source import LIVE_TOLERANCE, Bar, Market, NoData
from shared.market.yahoo.companies import Companies
from shared.trading.hours import new_york_date

Topic = Literal["prices", "statements", "ratios", "estimates", "peers", "insiders", "filings"]
# The lines, most important first; their time; and why they are stale, if they are.
_Found = tuple[list[str], datetime, str | None]

MAX_CHARS = 1600
DEADLINE_SECONDS = 90
STALE_BARS = timedelta(days=5)  # Longer than a holiday weekend.
STALE_STATEMENTS = timedelta(days=200)  # A quarter, and the longest wait for a year's report.


class TopicData(Record, frozen=True):
    """One topic of one ticker. An unavailable one has no lines."""

    topic: Topic
    ticker: str
    source: str
    as_of: Time  # Of prices, the last close. Otherwise the time that was asked about.
    status: Status
    lines: tuple[str, ...] = ()  # One fact a line, with its period and unit.
    cause: str | None = None  # Why it is stale or unavailable.


class CompanyData:
    def __init__(self, market: Market, companies: Companies, edgar: Edgar, clock: Clock) -> None:
        self._clock = clock
        self.market, self._companies, self.edgar = market, companies, edgar

    async def fetch(
        self, topic: Topic, ticker: str, as_of: datetime, asset: Asset = "stock"
    ) -> TopicData:
        """What was known at `as_of`. A bad request or a failure gives an unavailable result."""
        sources = {"prices": self.market.name, "filings": self.edgar.name}
        source, ticker = sources.get(topic, self._companies.name), one_line(ticker.upper(), 30)
        try:
            if not re.match(TICKER_PATTERN, ticker):
                raise NoData(f"{ticker!r} is not a ticker")
            if asset != "stock" and topic != "prices":
                raise NoData(f"{ticker} is not a company's stock")
            async with asyncio.timeout(DEADLINE_SECONDS):
                with track_origin(source) as origin:
                    lines, at, why_stale = await self._find(topic, ticker, asset, as_of)
            if lines:
                status: Status = "stale" if why_stale else "ok"
                kept = tuple(whole_lines(lines, MAX_CHARS))
                return TopicData(topic, ticker, origin.source, at, status, kept, why_stale)
            cause = f"{source} has no {topic} for {ticker}"
        except NoData as error:
            cause = str(error)
        except TimeoutError:
            cause = f"{source} gave no answer within {DEADLINE_SECONDS:g} s"
        return TopicData(topic, ticker, source, as_of, "unavailable", cause=cause)

    async def _bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        """Past prices are not adjusted for later splits, which would leak the future."""
        if self._clock() - as_of <= LIVE_TOLERANCE:
            return await self.market.daily_bars(ticker, asset, as_of)
        if bars := (await self.market.bars_after(ticker, asset, as_of, as_of)).before:
            return bars
        raise NoData(f"{self.market.name} has no day of {ticker} that had closed by then")

    async def _find(self, topic: Topic, ticker: str, asset: Asset, as_of: datetime) -> _Found:
        if topic == "prices":
            bars = await self._bars(ticker, asset, as_of)
            at = max(bar.closes_at for bar in bars)
            why_stale = f"the last bar is of {day_of(asset, bars[-1])}"
            return price_lines(bars, asset), at, why_stale if as_of - at > STALE_BARS else None
        if topic == "filings":
            figures = await self.edgar.figures(ticker, as_of)
            return statement_facts_text.filed(figures), as_of, _why_stale(figures[0].end, as_of)

        companies = self._companies
        company = await companies.company(ticker, as_of)
        match topic:
            case "statements":
                entries = await companies.statements(company, as_of)
                lines = statement_facts_text.reported(entries, company.reports_in)
                return lines, as_of, _why_stale(entries[0].end, as_of)
            case "ratios":
                lines = company_facts_text.ratios(company)
            case "estimates":
                lines = company_facts_text.estimates(
                    company, await companies.estimates(company, as_of)
                )
            case "peers":
                lines = company_facts_text.peers(company, await companies.peers(company, as_of))
            case "insiders":
                trades = await companies.insider_trades(company, as_of)
                lines = company_facts_text.insiders(company, trades, new_york_date(as_of))
        return lines, as_of, None


@asynccontextmanager
async def open_company_data(
    settings: Settings, market: Market, clock: Clock
) -> AsyncIterator[CompanyData]:
    """Opening reads nothing. It has caches, so a worker should open one and keep it."""
    async with Edgar(settings, clock) as edgar:
        companies = Companies(clock, market_source(settings.market_data).no_company_data)
        yield CompanyData(market, companies, edgar, clock)


def _why_stale(last_period: date, as_of: datetime) -> str | None:
    is_stale = new_york_date(as_of) - last_period > STALE_STATEMENTS
    return f"the latest period ended on {last_period}" if is_stale else None
