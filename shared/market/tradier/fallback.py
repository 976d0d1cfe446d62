"""Read from Tradier, or from Yahoo if Tradier lacks the data, fails or is slow."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from shared.market.deadlines import deadline_seconds, seconds_to_deadline
from shared.market.origin import record_origin
from shared.market.source import NoData, NotListed, SourceFailed
from shared.market.yahoo.market import YahooMarket

T = TypeVar("T")
Read = Coroutine[Any, Any, T]

HEAD_START = 0.375  # Of the deadline: 1.5 s for a card. After that, Yahoo is asked as well.
# A click has under a second. Yahoo is asked early, but its option quotes are late, so Tradier's
# answer is still preferred for this share of the time.
_LONGEST_WAIT = 0.85
SLOW = "Tradier is slow to answer"


async def from_yahoo(read: Read[T], fallback: str | None = None) -> T:
    record_origin(YahooMarket.name, fallback=fallback)
    return await read


async def tradier_or_yahoo(
    tradier: Read[T], name: Callable[[], str], yahoo: Callable[[], Read[T]]
) -> T:
    """Records which one answered. `name` is called last, as a reply can reveal the sandbox."""
    tasks = [own := asyncio.create_task(tradier)]
    usual_wait, left = HEAD_START * deadline_seconds(), seconds_to_deadline()
    alone, preferred = (min(usual_wait, share * left) for share in (HEAD_START, _LONGEST_WAIT))
    try:
        await asyncio.wait(tasks, timeout=alone)
        if not own.done():
            tasks.append(other := asyncio.create_task(yahoo()))
            await asyncio.wait([own], timeout=preferred - alone)
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if not own.done() and other.exception() is None:
                return await from_yahoo(_result(other), SLOW)
        try:
            answer = await own
        except NotListed:
            return await from_yahoo(_result(tasks[1]) if tasks[1:] else yahoo())
        except SourceFailed as failure:
            return await _instead(_result(tasks[1]) if tasks[1:] else yahoo(), str(failure))
        record_origin(name())
        return answer
    finally:
        for task in tasks:
            if not task.cancel() and not task.cancelled():
                task.exception()  # Or asyncio would log it as never retrieved.


async def _instead(read: Read[T], failure: str) -> T:
    try:
        answer = await read
    except NoData as error:  # Tradier may have it later, so a grade is retried.
        raise SourceFailed(f"{failure}, and {error}") from None
    record_origin(YahooMarket.name, fallback=failure)
    return answer


async def _result(task: asyncio.Task[T]) -> T:
    return await task
