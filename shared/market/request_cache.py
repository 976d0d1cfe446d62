"""Run blocking reads in threads, share each among concurrent callers, and cache its result."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar, cast

from shared.core.clock import Clock
from shared.market.source import NoData, NotListed, SourceFailed

T = TypeVar("T")

THREAD_NAME = "market-data"
MAX_UNFINISHED = 200
FAILURE_TTL = timedelta(seconds=20)
NOT_LISTED_TTL = timedelta(hours=1)  # At most, and no longer than a result would be cached.


@dataclass
class _Call:
    started_at: datetime
    ttl: timedelta
    previous: "_Call | None" = None  # The last one that succeeded.
    future: Future[Any] = field(default_factory=Future)

    def is_stale(self, now: datetime) -> bool:
        if not self.future.done():
            return False
        ttl = self.ttl
        if isinstance(self.future.exception(), NotListed):
            ttl = min(max(ttl, FAILURE_TTL), NOT_LISTED_TTL)
        elif self.future.exception():
            ttl = FAILURE_TTL
        return abs(now - self.started_at) >= ttl


class CallCache:
    """Each call has a daemon thread: an executor's threads are joined at exit, hung or not."""

    def __init__(
        self, clock: Clock, *, threads: int, size: int, admit: Callable[[], None] | None = None
    ) -> None:
        """`admit` runs in the caller's task before each new call, and may raise to refuse it."""
        self._clock, self._admit = clock, admit
        self._slots = threading.Semaphore(threads)
        self._size = size
        self._calls: dict[Hashable, _Call] = {}  # Least recently used first.

    async def get(
        self,
        ttl: timedelta,
        read: Callable[..., T],
        *arguments: Hashable,
        max_age: timedelta | None = None,
    ) -> T:
        """`read(*arguments)`, or the result of the same call if it is running or recent.

        A result older than `ttl` but within `max_age` is returned until a refresh succeeds.
        """
        key, now = (read, arguments), self._clock()
        call = self._calls.pop(key, None)
        if call is None or call.is_stale(now):
            self._evict()
            if self._admit:
                self._admit()
            previous = _last_success(call) if call and max_age else None
            call = _Call(now, ttl, previous)
            # A running future cannot be cancelled, so a caller's deadline ends only its own wait.
            call.future.set_running_or_notify_cancel()
            work = (call.future, read, arguments)
            threading.Thread(target=self._run, args=work, name=THREAD_NAME, daemon=True).start()
        self._calls[key] = call
        if max_age and (last := _last_success(call)) and abs(now - last.started_at) < max_age:
            call = last
        try:
            if call.future.done():  # A wrapped future would cost two turns of the event loop.
                return cast(T, call.future.result())
            return cast(T, await asyncio.wrap_future(call.future))
        except NoData as error:
            # A copy, or the cached one would collect a traceback from every caller.
            raise type(error)(str(error.with_traceback(None))) from None

    def _evict(self) -> None:
        finished = [key for key, call in self._calls.items() if call.future.done()]
        if len(self._calls) - len(finished) >= MAX_UNFINISHED:
            raise SourceFailed(f"{MAX_UNFINISHED} reads of market data still await an answer")
        for key in finished[: max(len(finished) + 1 - self._size, 0)]:
            del self._calls[key]

    def _run(self, future: Future[T], read: Callable[..., T], arguments: tuple[Any, ...]) -> None:
        with self._slots:
            try:
                future.set_result(read(*arguments))
            except Exception as error:
                future.set_exception(error)


def _last_success(call: _Call) -> _Call | None:
    if call.future.done() and call.future.exception() is None:
        call.previous = None  # Or each result would keep all the earlier ones in memory.
        return call
    return call.previous
