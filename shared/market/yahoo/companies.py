"""Company data from Yahoo, which has only current values."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from shared.core.clock import Clock
from shared.market.company import Company, Entry, Estimate, InsiderTrade
from shared.market.request_cache import CallCache
from shared.market.source import LIVE_TOLERANCE, NoData
from shared.market.yahoo.company_client import CompanyClient
from shared.market.yahoo.symbols import yahoo_symbol

T = TypeVar("T")

MAX_PEERS = 6  # Each costs three requests.


class Companies:
    """Each method raises NoData instead of returning an empty result, and may be cancelled."""

    name = "Yahoo"

    def __init__(self, clock: Clock, why_unavailable: str | None = None) -> None:
        self._clock, self._why_unavailable = clock, why_unavailable
        self._client = CompanyClient(clock)
        self._calls = CallCache(clock, threads=2, size=256)

    async def company(self, ticker: str, as_of: datetime) -> Company:
        company = await self._read(as_of, self._client.company, yahoo_symbol(ticker, "stock"))
        if not company.is_company:
            raise NoData(f"{ticker} is a fund or the like, and not a company")
        return company

    async def statements(self, company: Company, as_of: datetime) -> list[Entry]:
        if entries := await self._read(as_of, self._client.statements, company.symbol):
            return entries
        raise NoData(f"Yahoo has no statements of {company.symbol}")

    async def estimates(self, company: Company, as_of: datetime) -> list[Estimate]:
        if estimates := await self._read(as_of, self._client.estimates, company.symbol):
            return estimates
        raise NoData(f"Yahoo has no analyst's estimate for {company.symbol}")

    async def insider_trades(self, company: Company, as_of: datetime) -> list[InsiderTrade]:
        if trades := await self._read(as_of, self._client.insider_trades, company.symbol):
            return trades
        raise NoData(f"Yahoo lists no insider trades in {company.symbol}")

    async def peers(self, company: Company, as_of: datetime) -> dict[str, Company | None]:
        """The largest others in its industry, by symbol. None is one that could not be read."""
        if not company.industry_key:
            raise NoData(f"Yahoo gives no industry for {company.symbol}")
        leaders = await self._read(as_of, self._client.industry_leaders, company.industry_key)
        if not (symbols := [each for each in leaders if each != company.symbol][:MAX_PEERS]):
            raise NoData(f"Yahoo lists no other company in the industry of {company.symbol}")
        peers = await asyncio.gather(*(self._peer(symbol, as_of) for symbol in symbols))
        return dict(zip(symbols, peers, strict=True))

    async def _peer(self, symbol: str, as_of: datetime) -> Company | None:
        try:
            return await self.company(symbol, as_of)
        except NoData:
            return None

    async def _read(self, as_of: datetime, read: Callable[[str], T], subject: str) -> T:
        if self._why_unavailable:
            raise NoData(self._why_unavailable)
        if self._clock() - as_of > LIVE_TOLERANCE:
            raise NoData("Yahoo's company data cannot be read as of a past time")
        return await self._calls.get(LIVE_TOLERANCE, read, subject)
