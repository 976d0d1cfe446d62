"""Reading Yahoo's slow facts ahead of time, so that a card finds them in the cache."""

import asyncio

from services.context.asking import ask, unhurried
from services.context.sources import Sources, read_positions
from shared.clock import Clock

PREFETCH_SECONDS = 300  # A round that finds everything cached sends no request.
START_SECONDS = 20  # How long after a start the first signals wait for the first round.


async def connect(sources: Sources, clock: Clock) -> None:
    """Load yfinance and get its cookie, with a read that the regime is about to need."""
    await ask(sources.market.daily_bars("SPY", "stock", clock()), within_seconds=START_SECONDS)


async def prefetch(sources: Sources, clock: Clock) -> None:
    """The macro calendar, unless the files cover it, and the sectors of the book."""
    with unhurried():
        await asyncio.gather(
            sources.macro_events(clock()),
            read_positions(sources.settings.positions_file, sources.market, clock()),
        )
