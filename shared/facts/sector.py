"""A stock's sector, or what a fund holds."""

from datetime import datetime

from shared.events.alerts import Signal
from shared.events.contexts import Fact
from shared.facts.definition import FactDefinition
from shared.formats.text import one_line
from shared.market.sectors import FUND_SECTORS
from shared.market.source import Market


async def _fetch(market: Market, signal: Signal, now: datetime) -> Fact[str]:
    if signal.asset != "stock":
        return Fact(source="alert", status="ok", at=now, value=signal.asset.capitalize())
    return await fetch_stock_sector(market, signal.ticker, now)


async def fetch_stock_sector(market: Market, ticker: str, now: datetime) -> Fact[str]:
    if ticker in FUND_SECTORS:
        return Fact(source="known funds", status="ok", at=now, value=FUND_SECTORS[ticker])
    sector = one_line(await market.sector(ticker, now), 40)
    return Fact(source=market.name, status="ok", at=now, value=sector)


SECTOR = FactDefinition(
    field="sector",
    type=Fact[str],
    name="sector",
    fetch=_fetch,
    assets=("stock",),
    research_figures=lambda _: {},
    listed_if_changed=False,
)
