"""The headlines and 8-Ks of any ticker, for callers that can wait for them."""

import asyncio
from datetime import datetime
from typing import NamedTuple

from shared.config.settings import Settings
from shared.core.clock import Clock
from shared.events.alerts import Asset
from shared.facts.recent_news import read_filings, read_headlines
from shared.market.edgar.client import Edgar
from shared.market.source import Market
from shared.views.news_text import NewsFact


class News(NamedTuple):
    headlines: NewsFact | None
    filings: NewsFact | None  # None for a ticker that files no 8-Ks.


async def read_news(
    settings: Settings,
    market: Market,
    clock: Clock,
    ticker: str,
    as_of: datetime | None = None,
    asset: Asset = "stock",
) -> News:
    """Nothing later than `as_of`, by default now. A source that fails is marked unavailable."""
    as_of = as_of or clock()
    async with Edgar(settings, clock) as edgar:
        headlines, filings = await asyncio.gather(
            read_headlines(market, ticker, asset, as_of), read_filings(edgar, ticker, asset, as_of)
        )
    return News(headlines, filings)
