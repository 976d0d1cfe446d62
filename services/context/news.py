"""Read news in the background while a card's other facts are fetched, and use what has arrived.

A card whose other facts are cached would always outrun its news. So it allows a read a moment to
finish, but only while that source is answering promptly: a slow or failing one gets no wait.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from shared.config.settings import Settings
from shared.events.alerts import Asset, Signal
from shared.events.contexts import Fact
from shared.facts.read import listed_abroad
from shared.facts.recent_news import READ_SECONDS, may_file_reports, read_filings, read_headlines
from shared.market.deadlines import NoAnswer, ask
from shared.market.edgar.client import Edgar
from shared.market.source import Market
from shared.views.news_text import NewsFact

PROMPT_SECONDS = 0.75  # Counted from the start of a read, so the other facts use most of it.
TTL = timedelta(minutes=2)
FAILURE_TTL = timedelta(seconds=30)
MAX_AGE = timedelta(hours=6)  # Of an earlier result, shown as stale when a new read gives none.
MAX_RUNNING = 16
MAX_CACHED = 200
NOT_ARRIVED = "{} had not answered yet; re-evaluate to try again"

Reader = Callable[[str, Asset, datetime], Awaitable[NewsFact | None]]


@dataclass
class _Read:
    as_of: datetime
    wait_until: float  # Monotonic.
    task: asyncio.Task[NewsFact | None]
    earlier: NewsFact | None  # The last that succeeded.

    @property
    def last_success(self) -> NewsFact | None:
        fact = self.task.result() if self.task.done() else None
        return fact if fact and fact.status == "ok" else self.earlier

    def is_due(self, now: datetime) -> bool:
        if not self.task.done():
            return False
        has_failed = (fact := self.task.result()) and fact.status != "ok"
        return abs(now - self.as_of) >= (FAILURE_TTL if has_failed else TTL)


class _Feed:
    """One source's reads, which all cards on a ticker share."""

    def __init__(self, source: str, reader: Reader) -> None:
        self.is_prompt = False
        self._source, self._reader = source, reader
        self.reads: dict[tuple[str, Asset], _Read] = {}  # Oldest first.

    def start(self, ticker: str, asset: Asset, now: datetime) -> None:
        key = ticker, asset
        if (last := self.reads.get(key)) and not last.is_due(now):
            return
        finished = [each for each, read in self.reads.items() if read.task.done()]
        if len(self.reads) - len(finished) >= MAX_RUNNING:
            return
        if self.reads.pop(key, None) is None and len(self.reads) >= MAX_CACHED:
            del self.reads[finished[0]]
        wait_until = time.monotonic() + PROMPT_SECONDS
        task = asyncio.create_task(self._read(ticker, asset, now, wait_until))
        self.reads[key] = _Read(now, wait_until, task, last.last_success if last else None)

    async def take(self, ticker: str, asset: Asset, now: datetime) -> NewsFact | None:
        note = NOT_ARRIVED.format(self._source)
        fact: NewsFact | None = Fact(source=self._source, status="unavailable", note=note)
        if (read := self.reads.get((ticker, asset))) is None:
            return fact
        if self.is_prompt and not read.task.done():
            await asyncio.wait([read.task], timeout=max(read.wait_until - time.monotonic(), 0))
            if not read.task.done():
                self.is_prompt = False
        if read.task.done() and not read.is_due(now):
            fact = read.task.result()
        last = read.last_success
        if fact and fact.value is None and last and last.at and abs(now - last.at) < MAX_AGE:
            return replace(last, status="stale", note=fact.note)
        return fact

    async def _read(
        self, ticker: str, asset: Asset, now: datetime, wait_until: float
    ) -> NewsFact | None:
        if fact := await self._reader(ticker, asset, now):
            self.is_prompt = fact.status == "ok" and time.monotonic() <= wait_until
        return fact


class NewsFeeds:
    def __init__(self, settings: Settings, market: Market, edgar: Edgar) -> None:
        self._edgar = edgar
        self._feeds: dict[str, _Feed] = {}  # By the field of the context.
        if market.news_source:
            self._feeds["headlines"] = _Feed(market.news_source, partial(read_headlines, market))
        if settings.sec and not edgar.is_off:
            self._feeds["filings"] = _Feed(edgar.name, partial(read_filings, edgar))

    async def warm_up(self, now: datetime) -> None:
        """Load the SEC's list of tickers, and learn whether each source is prompt."""
        if headlines := self._feeds.get("headlines"):
            headlines.start("SPY", "stock", now)
        if filings := self._feeds.get("filings"):
            started = time.monotonic()
            answer = await ask(self._edgar.cik("AAPL"), within_seconds=READ_SECONDS)
            is_quick = time.monotonic() - started <= PROMPT_SECONDS
            filings.is_prompt = is_quick and not isinstance(answer, NoAnswer)

    def start(self, signal: Signal, now: datetime) -> None:
        if not signal.foreign_venue:
            for feed in self._feeds_for(signal).values():
                feed.start(signal.ticker, signal.asset, now)

    async def take(self, signal: Signal, now: datetime) -> dict[str, NewsFact | None]:
        """The context's news fields. `now` is the time that `start` was given."""
        feeds = self._feeds_for(signal)
        if signal.foreign_venue:
            return dict.fromkeys(feeds, listed_abroad(signal))
        return {
            field: await feed.take(signal.ticker, signal.asset, now)
            for field, feed in feeds.items()
        }

    async def aclose(self) -> None:
        tasks = [read.task for feed in self._feeds.values() for read in feed.reads.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _feeds_for(self, signal: Signal) -> dict[str, _Feed]:
        files = may_file_reports(signal.ticker, signal.asset)
        return {field: feed for field, feed in self._feeds.items() if files or field != "filings"}
