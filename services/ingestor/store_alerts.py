"""Stores alerts, batching those that arrive while a commit is in progress."""

import asyncio
from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from services.ingestor.decide import Arrival, Origin, Outcome, decide, trails_to_read
from services.ingestor.parsing import NO_PATTERNS, Patterns, read_alert
from services.ingestor.polled_row_identity import PolledRows
from shared.bus import Bus, Transaction, transact
from shared.events.base import Event
from shared.events.book import ReadMergedBook
from shared.trading.futures import root_of

MAX_BATCH = 100


class Intake:
    """Callers authenticate. The secret is given here only so that it is never stored."""

    def __init__(
        self,
        bus: Bus,
        secret: str | None,
        patterns: Patterns = NO_PATTERNS,
        merged_book: ReadMergedBook | None = None,
    ) -> None:
        self._merged_book = merged_book
        self._bus, self._secret, self.patterns = bus, secret, patterns
        self.polled = PolledRows(bus, patterns)
        self._waiting: deque[tuple[Arrival, asyncio.Future[Outcome]]] = deque()
        self._committer: asyncio.Task[None] | None = None

    def use_patterns(self, patterns: Patterns) -> None:
        self.patterns = self.polled.patterns = patterns

    async def submit(
        self,
        body: bytes,
        origin: Origin = "send",
        *,
        ticker: str | None = None,
        alert_type: str | None = None,
        upload_error: str | None = None,
    ) -> Outcome:
        """Return once the alert, or its refusal, is stored. Raises Outage if Redis is down."""
        now = self._bus.clock()
        parsed = read_alert(
            body,
            now,
            ticker=ticker,
            alert_type=alert_type,
            secret=self._secret,
            upload_error=upload_error,
            polled=origin == "poll",
            patterns=self.patterns,
        )
        arrival = Arrival(parsed, origin, now)
        if parsed.trade:
            arrival = replace(arrival, stored_as=self.polled.add(parsed.trade, arrival.identity))
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, outcome))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        stored = await outcome
        if parsed.exit and not await self._is_held(ticker := parsed.exit.ticker):
            return stored._replace(error=f"{parsed.alert}. No trade in {ticker} is open")
        return stored

    async def _is_held(self, ticker: str) -> bool:
        """Only for the reply to an exit's sender. The monitor attaches the exit to its trade."""
        held = (await self._merged_book()).tickers if self._merged_book else []
        return root_of(ticker) in map(root_of, held)

    async def _commit_waiting(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft() for _ in range(min(MAX_BATCH, len(self._waiting)))]
            # A caller that timed out has already reported that its alert was not stored.
            if batch := {future: arrival for arrival, future in taken if not future.done()}:
                try:
                    outcomes = await self._commit(list(batch.values()))
                except Exception as error:
                    for future in batch:
                        if not future.done():
                            future.set_exception(error)
                else:
                    for future, outcome in zip(batch, outcomes, strict=True):
                        if not future.done():
                            future.set_result(outcome)

    async def _commit(self, arrivals: Sequence[Arrival]) -> list[Outcome]:
        outcomes: list[Outcome] = []

        async def decide_batch(transaction: Transaction) -> Sequence[Event]:
            trails = await transaction.trails(trails_to_read(arrivals), last=1, archived=False)
            # A trail's length shows that an archived id is used, without reading the archive.
            latest = {
                subject: events[-1] if events else None
                for subject, events in trails.items()
                if transaction.guards[subject]
            }
            events, outcomes[:] = decide(arrivals, latest)
            return events

        await transact(self._bus, decide_batch)
        return outcomes
