"""Measuring the move at an earnings release, from any source of bars."""

from datetime import datetime

from shared.events.earnings_studies import Move, Release
from shared.formats.times import show_time
from shared.market.source import Market, NoData
from shared.trading.earnings import first_close_after, move_of


async def measure_move(market: Market, release: Release, as_of: datetime) -> Move:
    known_at = first_close_after(release.accepted_at)
    if as_of < known_at:
        raise NoData(f"the move is not known until the close of {show_time(known_at)}")
    # Unlike `daily_bars`, this gives prices in the shares of that day, whatever split came later.
    around = await market.bars_after(release.ticker, "stock", known_at, known_at)
    move = move_of(
        release.accepted_at, around.before, market.name, knows_splits=around.knows_splits
    )
    if isinstance(move, str):
        raise NoData(move)
    return move
