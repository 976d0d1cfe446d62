"""Reports how far a long loop has got."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int], None]  # Takes the stage, how many are done, and of how many.


def reported(items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item


async def tracked(
    items: Sequence[T], stage: str, progress: Progress, every: int = 50
) -> AsyncIterator[T]:
    """It also yields to the event loop, or a run on local bars could not be interrupted."""
    for done, item in enumerate(items):
        if done % every == 0:
            progress(stage, done, len(items))
            await asyncio.sleep(0)
        yield item
