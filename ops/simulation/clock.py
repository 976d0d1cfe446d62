"""Simulated time, and an event loop whose order of work depends on nothing outside it."""

import asyncio
import selectors
from datetime import UTC, datetime, timedelta


class SimulatedTime(selectors.SelectSelector):
    """A selector that moves the clock forward where a real one would wait."""

    def __init__(self, start: datetime) -> None:
        super().__init__()
        self.start, self.elapsed = start.astimezone(UTC), 0.0
        self.error = 0.0  # How many seconds the wall clock is ahead.

    def monotonic(self) -> float:
        return self.elapsed

    def now(self) -> datetime:
        return self.start + timedelta(seconds=self.elapsed + self.error)

    def select(self, timeout: float | None = None) -> list:
        assert timeout is not None, "every task is waiting for another"
        self.elapsed += timeout
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    """Does a thread's work at once, since threads finish in no fixed order."""

    def run_in_executor(self, executor, function, *arguments) -> asyncio.Future:
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future
