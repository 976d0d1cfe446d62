"""A ticker's latest stories from yfinance, with their own threads, cache and rate limit."""

from collections import deque
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import msgspec

from shared.core.clock import Clock
from shared.events.base import Time
from shared.events.contexts import NewsItem
from shared.formats.links import link_host
from shared.formats.text import one_line
from shared.market.headlines import Story
from shared.market.request_cache import CallCache
from shared.market.source import SourceFailed
from shared.market.yahoo.client import TIMEOUT_SECONDS
from shared.market.yahoo.session import YahooSession

STORIES = 30  # Most of a large company's are about others.
REQUESTS_A_MINUTE = 30
MAX_TITLE_CHARS = 200
_MINUTE = timedelta(minutes=1)
_UNREADABLE = "Yahoo's news came in a form that cannot be read"


class _Content(msgspec.Struct, rename="camel"):
    title: str
    pub_date: Time
    content_type: str
    provider: dict[str, Any] | None = None
    canonical_url: dict[str, Any] | None = None
    click_through_url: dict[str, Any] | None = None
    finance: dict[str, Any] | None = None


class YahooNews:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._session = clock, YahooSession(clock)
        self._cache = CallCache(clock, threads=4, size=128, admit=self._admit)
        self._sent: deque[datetime] = deque(maxlen=REQUESTS_A_MINUTE)

    async def stories(self, symbol: str) -> list[Story]:
        return await self._cache.get(_MINUTE, self._read, symbol)

    def _admit(self) -> None:
        now = self._clock()
        if len(self._sent) == REQUESTS_A_MINUTE and abs(now - self._sent[0]) < _MINUTE:
            raise SourceFailed(f"news is read for at most {REQUESTS_A_MINUTE} tickers a minute")
        self._sent.append(now)

    def _read(self, symbol: str) -> list[Story]:
        with self._session.request(f"news for {symbol}") as yf:
            ticker = yf.Ticker(symbol)
            ticker._data = _SingleRequest(ticker._data)
            return read_stories(ticker.get_news(count=STORIES))


class _SingleRequest:
    """In place of yfinance's transport, for one page of news.

    After any error its own discards the crumb that option quotes share, and signs in again. It
    also reads a failed query as an empty list.
    """

    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def post(self, url: str, body: Any, headers: Any) -> Any:
        from curl_cffi.requests import Response

        if body["variables"]["after"]:  # An empty page ends yfinance's paging.
            last_page = Response()
            last_page.content = b"{}"
            return last_page
        crumb = None
        with suppress(Exception):  # As in yfinance, the request is still worth trying.
            crumb, _ = self._shared._get_cookie_and_crumb(TIMEOUT_SECONDS)
        params = {"crumb": crumb} if crumb else {}
        response = self._shared._session.post(
            url, json=body, headers=headers, params=params, timeout=TIMEOUT_SECONDS
        )
        response.raise_for_status()
        try:
            edges = response.json()["data"]["lightyearList"]["main"]["edges"]
            kinds = {((each["node"] or {}).get("asset") or {}).get("__typename") for each in edges}
        except (ValueError, LookupError, TypeError):
            raise SourceFailed(_UNREADABLE) from None
        if kinds and kinds <= {"AssetError", None}:
            raise SourceFailed(_UNREADABLE)
        return response


def read_stories(articles: list[dict[str, Any]]) -> list[Story]:
    """Leaves out adverts and malformed articles. If all are malformed, the news is unknown."""
    articles = [each for each in articles if not each.get("ad")]
    contents = []
    for article in articles:
        with suppress(msgspec.ValidationError):
            contents.append(msgspec.convert(article.get("content"), _Content))
    if articles and not contents:
        raise SourceFailed(_UNREADABLE)
    kinds = ("STORY", "VIDEO", "OUTLINK")
    return [_story(each) for each in contents if each.content_type in kinds and each.title.strip()]


def _story(content: _Content) -> Story:
    links = (each.get("url") for each in (content.click_through_url, content.canonical_url) if each)
    tags = (content.finance or {}).get("stockTickers") or ()
    item = NewsItem(
        title=one_line(content.title, MAX_TITLE_CHARS),
        publisher=one_line(str((content.provider or {}).get("displayName") or "Yahoo"), 40),
        at=content.pub_date,
        url=next((each for each in links if link_host(str(each))), None),
    )
    return Story(item, frozenset(each["symbol"] for each in tags if each and each.get("symbol")))
