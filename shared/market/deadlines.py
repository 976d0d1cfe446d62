"""Call a data source with a deadline, so that no failure or hang can lose a signal."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple, TypeVar, overload

import msgspec

from shared.core.context_vars import set_for_block
from shared.core.errors import Outage, UserError
from shared.core.log import log
from shared.formats.text import one_line
from shared.market.source import Market, NoData
from shared.net.upstream import UpstreamError

DEADLINE_SECONDS = 4.0
LONG_DEADLINE_SECONDS = 30.0
WARM_UP_SECONDS = 20
MAX_NOTE_CHARS = 300
_MIN_SECONDS = 0.1

T = TypeVar("T")
U = TypeVar("U")
Call = Callable[[], Coroutine[Any, Any, T]]

_has_deadlines = ContextVar("has_deadlines", default=True)
_is_long = ContextVar("is_long", default=False)
_ends_at = ContextVar("ends_at", default=math.inf)  # Monotonic.


class NoAnswer(NamedTuple):
    note: str  # For the trader.


def without_deadlines() -> AbstractContextManager[None]:
    """Turn deadlines off, so that real latency cannot change a run on a simulated clock."""
    return set_for_block(_has_deadlines, False)


def with_long_deadlines() -> AbstractContextManager[None]:
    """Allow a source longer, for reads that no card is waiting for."""
    return set_for_block(_is_long, True)


def deadline_seconds() -> float:
    return LONG_DEADLINE_SECONDS if _is_long.get() else DEADLINE_SECONDS


def seconds_to_deadline() -> float:
    """The time until the caller's `ask` gives up. Outside one, it is infinite."""
    return _ends_at.get() - time.monotonic()


def seconds_left(started: float) -> float:
    """The time left of a deadline that began at `started` (monotonic), with a small minimum."""
    return max(started + DEADLINE_SECONDS - time.monotonic(), _MIN_SECONDS)


async def ask(
    call: Coroutine[Any, Any, T], kind: type[T] | None = None, within_seconds: float | None = None
) -> T | NoAnswer:
    """The call's result, or why there is none. With `kind`, it must also decode as that type."""
    try:
        if _has_deadlines.get():
            answer = await _with_timeout(call, within_seconds or deadline_seconds())
        else:
            answer = await call
        return msgspec.json.decode(msgspec.json.encode(answer), type=kind) if kind else answer
    except (NoData, UpstreamError, UserError, Outage) as error:
        return NoAnswer(one_line(str(error), MAX_NOTE_CHARS))
    except Exception as error:
        log.exception("source failed")
        return NoAnswer(f"it failed unexpectedly ({type(error).__name__}): see the log")


@overload
async def together(one: Call[T], other: Call[U], /) -> tuple[T, U]: ...
@overload
async def together(*calls: Call[Any]) -> Sequence[Any]: ...
async def together(*calls: Call[Any]) -> Sequence[Any]:
    """The results of calls that share a deadline. Without one they run in turn, with no tasks."""
    if _has_deadlines.get():
        return await asyncio.gather(*map(_start, calls))
    return [await call() for call in calls]


async def _start(call: Call[T]) -> T:
    """A stop can cancel a gathered task before its first step, so the task makes its own call.

    One that was handed to it would never be awaited, and Python would print a warning.
    """
    return await call()


async def warm_up(market: Market, now: datetime) -> None:
    """Load the source's library now, so that the first read with a deadline need not."""
    await ask(market.daily_bars("SPY", "stock", now), within_seconds=WARM_UP_SECONDS)


async def _with_timeout(call: Coroutine[Any, Any, T], seconds: float) -> T:
    with set_for_block(_ends_at, min(_ends_at.get(), time.monotonic() + seconds)):
        task = asyncio.create_task(call)
    try:
        # Not `timeout`, which would go on waiting for a source that ignores being cancelled.
        await asyncio.wait([task], timeout=seconds)
    finally:
        late = task.cancel()
    if late or task.cancelled():
        raise NoData(f"no answer within {seconds:.2g} s")
    return task.result()
