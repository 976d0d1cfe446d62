"""Run coroutines concurrently, and blocking work in a thread."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, ParamSpec, TypeVar

A = TypeVar("A")
T = TypeVar("T")
P = ParamSpec("P")


async def gather_or_cancel(
    work: Callable[[A], Coroutine[Any, Any, T]], items: Iterable[A]
) -> list[T]:
    """Return the results in order. The first error cancels the other tasks."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work(item)) for item in items]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None  # The consume loop must see an Outage itself.
    return [task.result() for task in tasks]


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A thread cannot be cancelled, so this waits for it: the caller's locks must outlast it."""
    working = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        return await asyncio.shield(working)
    finally:
        if not working.done():
            await asyncio.wait([working])
