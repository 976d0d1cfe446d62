"""Read slow facts ahead of time, so that a card finds them in the cache."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from services.context import trader_files
from services.context.merged_book import read_with_sectors
from services.context.sources import Sources
from shared.bus import Bus
from shared.core.clock import Clock
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.sectors import FUND_SECTORS
from shared.trading.tickers import normalize_ticker

PREFETCH_SECONDS = 300  # A round that finds everything cached sends no request.
PREFETCH_MOVES_SECONDS = 1800
MAX_TICKERS = 100  # Half of the cache of earnings moves.
START_SECONDS = 20  # How long after a start the first signals wait for the first round.
_MAX_WAIT_SHARE = 0.25  # The rest is for the card, and for the trader to act on it.


async def prefetch(sources: Sources, bus: Bus) -> None:
    """The macro calendar, unless the files cover it, and the sectors of the book."""
    with with_long_deadlines():
        await asyncio.gather(
            sources.macro_events(bus.clock()),
            read_with_sectors(bus, sources.settings.positions_file, sources.market),
        )


async def prefetch_moves(sources: Sources, clock: Clock) -> None:
    """Past earnings moves of held and watched stocks, one at a time so that cards have room."""
    settings = sources.settings
    if settings.sec is None or sources.edgar_moves is None:
        return
    book = await ask(trader_files.load_book(settings.positions_file, clock()))
    positions = () if isinstance(book, NoAnswer) or not book.value else book.value.positions
    tickers = [
        *map(normalize_ticker, settings.rules.earnings.tickers),
        *(p.ticker for p in positions),
    ]
    stocks = [each for each in dict.fromkeys(tickers) if each not in FUND_SECTORS]
    for ticker in stocks[:MAX_TICKERS]:
        await sources.edgar_moves.refresh(ticker, clock())


async def wait_until_warm(warm: asyncio.Event | None, time_left: timedelta) -> None:
    """A signal on a 1-minute candle lasts 30 seconds, and must not expire waiting."""
    if warm:
        with suppress(TimeoutError):
            async with asyncio.timeout(time_left.total_seconds() * _MAX_WAIT_SHARE):
                await warm.wait()
