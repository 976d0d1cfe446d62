"""Blocking reads, run off the event loop, shared between callers and remembered for a while."""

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
NOT_LISTED_TTL = timedelta(hours=1)  # At most, and no longer than an answer would be kept.


@dataclass
class _Call:
    asked_at: datetime
    keep: timedelta
    previous: "_Call | None" = None  # The last one that was answered.
    answer: Future[Any] = field(default_factory=Future)

    @property
    def is_answered(self) -> bool:
        return self.answer.done() and self.answer.exception() is None

    def is_stale(self, now: datetime) -> bool:
        if not self.answer.done():
            return False
        keep = self.keep
        if isinstance(self.answer.exception(), NotListed):
            keep = min(max(keep, FAILURE_TTL), NOT_LISTED_TTL)
        elif self.answer.exception():
            keep = FAILURE_TTL
        return abs(now - self.asked_at) >= keep


class CallCache:
    """Each call has a daemon thread: an executor's threads are joined at exit, hung or not."""

    def __init__(self, clock: Clock, *, at_once: int, remembered: int) -> None:
        self._clock = clock
        self._turns = threading.Semaphore(at_once)
        self._remembered = remembered
        self._calls: dict[Hashable, _Call] = {}  # Least recently used first.

    async def share(
        self,
        keep: timedelta,
        read: Callable[..., T],
        *arguments: Hashable,
        usable: timedelta | None = None,
    ) -> T:
        """`read(*arguments)`, or the answer of the same call if it is running or recent.

        An answer that is older than `keep` but still `usable` is given at once, and goes on being
        given until a new read, in the background, has succeeded.
        """
        key, now = (read, arguments), self._clock()
        call = self._calls.pop(key, None)
        if call is None or call.is_stale(now):
            self._make_room()
            previous = _last_answered(call) if call and usable else None
            call = _Call(now, keep, previous)
            # A running future cannot be cancelled, so a caller's deadline ends only its own wait.
            call.answer.set_running_or_notify_cancel()
            work = (call.answer, read, arguments)
            threading.Thread(target=self._run, args=work, name=THREAD_NAME, daemon=True).start()
        self._calls[key] = call
        if usable and (last := _last_answered(call)) and abs(now - last.asked_at) < usable:
            call = last
        try:
            if call.answer.done():  # A wrapped future would cost two turns of the event loop.
                return cast(T, call.answer.result())
            return cast(T, await asyncio.wrap_future(call.answer))
        except NoData as error:
            # A copy, or the remembered one would collect a traceback from every caller.
            raise type(error)(str(error.with_traceback(None))) from None

    def _make_room(self) -> None:
        finished = [key for key, call in self._calls.items() if call.answer.done()]
        if len(self._calls) - len(finished) >= MAX_UNFINISHED:
            raise SourceFailed(f"{MAX_UNFINISHED} reads of market data still await an answer")
        for key in finished[: max(len(finished) + 1 - self._remembered, 0)]:
            del self._calls[key]

    def _run(self, answer: Future[T], read: Callable[..., T], arguments: tuple[Any, ...]) -> None:
        with self._turns:
            try:
                answer.set_result(read(*arguments))
            except Exception as error:
                answer.set_exception(error)


def _last_answered(call: _Call) -> _Call | None:
    if call.is_answered:
        call.previous = None  # Or each answer would keep all the earlier ones in memory.
        return call
    return call.previous
