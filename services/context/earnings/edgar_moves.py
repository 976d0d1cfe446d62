"""Past earnings moves from EDGAR and bars. They are read in the background: no card waits."""

import asyncio
from datetime import datetime, timedelta
from typing import NamedTuple

from services.context.earnings.moves import MAX_MOVES
from shared.events.earnings_studies import Move
from shared.market.deadlines import NoAnswer, ask
from shared.market.earnings_moves import measure_move
from shared.market.edgar.client import Edgar
from shared.market.edgar.filings import releases
from shared.market.source import Market, NoData

READ_SECONDS = 120
MAX_CONCURRENT_READS = 4
MAX_CACHED = 200
CACHE_TTL = timedelta(hours=6)
PARTIAL_TTL = timedelta(minutes=30)
FAILURE_TTL = timedelta(minutes=1)
STILL_READING = "EDGAR is still being read; re-evaluate to see them"


class MovesFound(NamedTuple):
    moves: list[Move]
    problem: str | None  # The first reason why one is missing.


class _Read(NamedTuple):
    as_of: datetime
    task: asyncio.Task[MovesFound | NoAnswer]
    earlier: list[Move]  # Past moves do not change, so these are used until a read succeeds.

    @property
    def filed(self) -> MovesFound:
        if not self.task.done():
            return MovesFound(self.earlier, None if self.earlier else STILL_READING)
        answer = self.task.result()
        filed = MovesFound([], answer.note) if isinstance(answer, NoAnswer) else answer
        return filed if filed.moves else filed._replace(moves=self.earlier)

    def is_stale(self, now: datetime) -> bool:
        if not self.task.done():
            return False
        if isinstance(filed := self.task.result(), NoAnswer) or not filed.moves:
            return abs(now - self.as_of) >= FAILURE_TTL
        return abs(now - self.as_of) >= (PARTIAL_TTL if filed.problem else CACHE_TTL)


class EdgarMoves:
    def __init__(self, edgar: Edgar, market: Market) -> None:
        self._edgar, self._market = edgar, market
        self._reads: dict[str, _Read] = {}  # Oldest first.

    def of(self, ticker: str, now: datetime) -> MovesFound:
        """What is known so far. This starts a read if one is due, which all cards share."""
        read = self._latest_read(ticker, now)
        return read.filed if read else MovesFound([], "EDGAR is busy with other tickers")

    async def refresh(self, ticker: str, now: datetime) -> None:
        """Start a read if one is due, and wait for its end."""
        if read := self._latest_read(ticker, now):
            await asyncio.wait([read.task])

    async def aclose(self) -> None:
        tasks = [read.task for read in self._reads.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _latest_read(self, ticker: str, now: datetime) -> _Read | None:
        if (last := self._reads.get(ticker)) and not last.is_stale(now):
            return last
        finished = [each for each, read in self._reads.items() if read.task.done()]
        if len(self._reads) - len(finished) >= MAX_CONCURRENT_READS:
            return last
        if self._reads.pop(ticker, None) is None and len(self._reads) >= MAX_CACHED:
            del self._reads[finished[0]]
        task = asyncio.create_task(ask(self._read(ticker, now), MovesFound, READ_SECONDS))
        self._reads[ticker] = _Read(now, task, last.filed.moves if last else [])
        return self._reads[ticker]

    async def _read(self, ticker: str, now: datetime) -> MovesFound:
        found = await releases(self._edgar, ticker, now, MAX_MOVES)
        moves, problems = [], list(found.problems)
        for release in reversed(found.releases):
            try:
                moves.append(await measure_move(self._market, release, now))
            except NoData as error:
                problems.append(str(error))
        return MovesFound(moves, problems[0] if problems else None)
