"""Read past earnings moves before a card needs them, since no card waits for EDGAR."""

from services.context import trader_files
from services.context.sources import Sources
from shared.core.clock import Clock
from shared.market.deadlines import NoAnswer, ask
from shared.market.sectors import FUND_SECTORS
from shared.trading.tickers import normalize_ticker

PREFETCH_MOVES_SECONDS = 1800
MAX_TICKERS = 100  # Half of the cache.


async def prefetch_moves(sources: Sources, clock: Clock) -> None:
    """The stocks that are held or watched, one at a time, so that a card's own read has room."""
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
