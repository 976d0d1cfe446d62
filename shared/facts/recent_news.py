"""Read a ticker's headlines and 8-Ks as facts. A failed source raises nothing here."""

from collections.abc import Coroutine
from datetime import datetime
from typing import Any

from shared.events.alerts import Asset
from shared.events.contexts import Fact, NewsItem
from shared.market.deadlines import NoAnswer, ask
from shared.market.edgar.client import Edgar
from shared.market.edgar.current_reports import recent_reports
from shared.market.sectors import FUND_SECTORS
from shared.market.source import Market
from shared.views.news_text import NewsFact

READ_SECONDS = 15


def may_file_reports(ticker: str, asset: Asset) -> bool:
    return asset == "stock" and ticker not in FUND_SECTORS


async def read_headlines(
    market: Market, ticker: str, asset: Asset, as_of: datetime
) -> NewsFact | None:
    return await _fact(
        market.news_source or market.name, market.headlines(ticker, asset, as_of), as_of
    )


async def read_filings(edgar: Edgar, ticker: str, asset: Asset, as_of: datetime) -> NewsFact | None:
    """None for a ticker that files no 8-Ks."""
    if not may_file_reports(ticker, asset):
        return None
    return await _fact(edgar.name, recent_reports(edgar, ticker, as_of), as_of)


async def _fact(
    source: str, read: Coroutine[Any, Any, list[NewsItem] | None], as_of: datetime
) -> NewsFact | None:
    answer = await ask(read, within_seconds=READ_SECONDS)
    if isinstance(answer, NoAnswer):
        return Fact(source=source, status="unavailable", note=answer.note)
    return (
        None if answer is None else Fact(source=source, status="ok", at=as_of, value=tuple(answer))
    )
