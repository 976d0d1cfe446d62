"""Storing alerts. Those that arrive while one commit is under way share the next."""

import asyncio
from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from services.ingestor.decide import Arrival, Origin, Outcome, decide, trails_to_read
from services.ingestor.parsing import read_alert
from services.ingestor.polled_row_identity import PolledRows
from shared.bus import Bus, Transaction, transact
from shared.events.base import Event

MAX_BATCH = 100


class Intake:
    """Callers authenticate. The secret is given here only so that it is never stored."""

    def __init__(self, bus: Bus, secret: str | None) -> None:
        self._bus, self._secret = bus, secret
        self.polled = PolledRows(bus)
        self._waiting: deque[tuple[Arrival, asyncio.Future[Outcome]]] = deque()
        self._committer: asyncio.Task[None] | None = None

    async def submit(
        self,
        body: bytes,
        origin: Origin = "send",
        *,
        ticker: str | None = None,
        alert_type: str | None = None,
        damage: str | None = None,
    ) -> Outcome:
        """Return once the alert, or its refusal, is stored. Raises Outage if Redis is down."""
        now = self._bus.clock()
        reading = read_alert(
            body,
            now,
            ticker=ticker,
            alert_type=alert_type,
            secret=self._secret,
            damage=damage,
            polled=origin == "poll",
        )
        arrival = Arrival(reading, origin, now)
        if reading.trade:
            self.polled.add(reading.trade, arrival.identity)
            arrival = replace(arrival, stored_as=self.polled.identity_of(reading.trade))
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, outcome))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        return await outcome

    async def _commit_waiting(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft() for _ in range(min(MAX_BATCH, len(self._waiting)))]
            # Whoever gave up waiting was told that the alert is not stored.
            if batch := [(arrival, future) for arrival, future in taken if not future.done()]:
                arrivals, futures = zip(*batch, strict=True)
                try:
                    outcomes = await self._commit(arrivals)
                except Exception as error:
                    for future in futures:
                        if not future.done():
                            future.set_exception(error)
                else:
                    for future, outcome in zip(futures, outcomes, strict=True):
                        if not future.done():
                            future.set_result(outcome)

    async def _commit(self, arrivals: Sequence[Arrival]) -> list[Outcome]:
        outcomes: list[Outcome] = []

        async def decide_batch(transaction: Transaction) -> Sequence[Event]:
            trails = await transaction.trails(trails_to_read(arrivals), last=1, archived=False)
            # By length, since an id stays used once it is archived. So no alert waits on a file.
            latest = {
                subject: events[-1] if events else None
                for subject, events in trails.items()
                if transaction.guards[subject]
            }
            events, outcomes[:] = decide(arrivals, latest)
            return events

        await transact(self._bus, decide_batch)
        return outcomes
