"""The market of a desk that has turned market data off."""

from datetime import date, datetime

from shared.events.alerts import Asset
from shared.events.contexts import Catalyst
from shared.market.source import Bar, BarWindow, NoData, OptionQuotes, Quote

_WHY = "market data is off"


class NoMarket:
    name = "market data"

    async def daily_bars(self, ticker: str, asset: Asset, as_of: datetime) -> list[Bar]:
        raise NoData(_WHY)

    async def bars_after(
        self, ticker: str, asset: Asset, since: datetime, as_of: datetime
    ) -> BarWindow:
        raise NoData(_WHY)

    async def quote(self, ticker: str, asset: Asset, as_of: datetime) -> Quote:
        raise NoData(_WHY)

    async def chain(
        self, ticker: str, asset: Asset, as_of: datetime, after: date | None = None
    ) -> OptionQuotes:
        raise NoData(_WHY)

    async def sector(self, ticker: str, as_of: datetime) -> str:
        raise NoData(_WHY)

    async def ticker_events(self, ticker: str, as_of: datetime) -> list[Catalyst]:
        raise NoData(_WHY)

    async def macro_events(self, as_of: datetime, days: int) -> list[Catalyst]:
        raise NoData(_WHY)
