"""Read a remote source's slow facts ahead of time, so that a card finds them in the cache."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from services.context.sources import Sources, read_positions
from shared.core.clock import Clock
from shared.market.deadlines import with_long_deadlines

PREFETCH_SECONDS = 300  # A round that finds everything cached sends no request.
START_SECONDS = 20  # How long after a start the first signals wait for the first round.
_MAX_WAIT_SHARE = 0.25  # The rest is for the card, and for the trader to act on it.


async def prefetch(sources: Sources, clock: Clock) -> None:
    """The macro calendar, unless the files cover it, and the sectors of the book."""
    with with_long_deadlines():
        await asyncio.gather(
            sources.macro_events(clock()),
            read_positions(sources.settings.positions_file, sources.market, clock()),
        )


async def wait_until_warm(warm: asyncio.Event | None, time_left: timedelta) -> None:
    """A signal on a 1-minute candle lasts 30 seconds, and must not expire waiting."""
    if warm:
        with suppress(TimeoutError):
            async with asyncio.timeout(time_left.total_seconds() * _MAX_WAIT_SHARE):
                await warm.wait()
