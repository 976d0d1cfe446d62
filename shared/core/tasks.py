"""Run coroutines concurrently."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")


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
