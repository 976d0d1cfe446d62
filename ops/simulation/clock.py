"""Simulated time, and an event loop whose order of work depends on nothing outside it."""

import asyncio
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

PROCESS: ContextVar[Any] = ContextVar("process", default=None)  # The one that a task belongs to.
WORKER: ContextVar[str] = ContextVar("worker", default="")

_LONGEST_DELAY_SECONDS = 5


class SimulatedTime:
    """Takes the place of the loop's selector, and moves forward where that would wait."""

    def __init__(self, start: datetime) -> None:
        self.start, self.elapsed = start.astimezone(UTC), 0.0
        self.error = 0.0  # How many seconds the wall clock is ahead.
        self.worked_at = 0.0

    def monotonic(self) -> float:
        return self.elapsed

    def now(self) -> datetime:
        return self.start + timedelta(seconds=self.elapsed + self.error)

    def note_work(self) -> None:
        self.worked_at = self.elapsed

    def select(self, timeout: float | None) -> None:
        """The longer nothing has happened, the later timers fire, so idle polling costs little."""
        assert timeout is not None, "every task is waiting for another"
        if timeout:
            idle = self.elapsed - self.worked_at
            self.elapsed += max(timeout, min(idle / 2, _LONGEST_DELAY_SECONDS))


class _NumberedTask(asyncio.Task):
    """asyncio keeps tasks in sets, whose order would otherwise depend on memory addresses."""

    def __init__(self, number: int, coroutine, **options) -> None:
        self._number = number
        super().__init__(coroutine, **options)

    def __hash__(self) -> int:
        return self._number


class SimulatedLoop(asyncio.BaseEventLoop):
    """It has no sockets, and runs no task of a stalled process."""

    def __init__(self, time: SimulatedTime) -> None:
        super().__init__()
        self._selector, self.time, numbers = time, time.monotonic, count()
        self.set_task_factory(
            lambda loop, work, **options: _NumberedTask(next(numbers), work, loop=loop, **options)
        )

    def _process_events(self, events) -> None:
        """There are none."""

    def _write_to_self(self) -> None:
        """There is no thread to wake."""

    def call_soon(self, callback, *arguments, context=None) -> asyncio.Handle:
        handle = asyncio.Handle(callback, arguments, self, context)
        process = handle._context.get(PROCESS)
        (process.held if process and process.is_stalled else self._ready).append(handle)
        return handle

    def resume(self, process) -> None:
        process.is_stalled = False
        self._ready.extend(process.held)
        process.held.clear()

    async def getaddrinfo(self, *_, **__):
        raise OSError("the simulation has no network")

    def run_in_executor(self, executor, function, *arguments) -> asyncio.Future:
        """Do a thread's work at once, since threads finish in no fixed order."""
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future
