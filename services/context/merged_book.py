"""Read the merged book, and sum it up for a card. No prices are read."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from services.context import trader_files
from services.context.decide import with_sectors
from shared.api.book import Merged, merge_book
from shared.bus import Bus
from shared.events.book import MergedBook, TakeCleared
from shared.events.contexts import Book, Fact
from shared.facts.read import fact_or_unavailable
from shared.facts.sector import fetch_stock_sector
from shared.formats.text import one_line
from shared.market.sectors import FUND_SECTORS, UNKNOWN
from shared.market.source import Market

MAX_SECTOR_LOOKUPS = 100
_LOOKUPS_AT_ONCE = 4  # A long book must not crowd out the signal's own sector.


async def read_merged_book(bus: Bus, path: Path) -> MergedBook:
    return (await _merge(bus, path)).book


async def read_with_sectors(
    bus: Bus, path: Path, market: Market
) -> tuple[MergedBook, dict[str, str]]:
    book = await read_merged_book(bus, path)
    rows = book.file.value.positions if book.file.value else ()
    stocks = (each.ticker for each in book.holdings if each.source == "journal")
    sectors = await _read_sectors([*(row.ticker for row in rows), *stocks], market, bus.clock())
    return replace(book, file=with_sectors(book.file, sectors)), sectors


async def read_positions(path: Path, market: Market, now: datetime) -> Fact[Book]:
    """The positions file alone, with sectors."""
    fact = await _read_file(path, now)
    tickers = (row.ticker for row in (fact.value or Book()).positions)
    return with_sectors(fact, await _read_sectors(tickers, market, now))


async def record_takes_in_file(bus: Bus, path: Path) -> None:
    """Otherwise a Take would come back when its row is removed, at the end of the trade."""
    if ids := (await _merge(bus, path)).takes_in_file:
        now = bus.clock()
        await bus.append(*(TakeCleared(at=now, signal_id=each, reason="in_file") for each in ids))


async def _merge(bus: Bus, path: Path) -> Merged:
    file = await _read_file(path, bus.clock())
    is_missing = file.value is None and await trader_files.is_missing(path)
    return await merge_book(bus, file, file_exists=not is_missing)


async def _read_file(path: Path, now: datetime) -> Fact[Book]:
    load = trader_files.load_book(path, now)
    return await fact_or_unavailable(one_line(path.name), load, Fact[Book])


async def _read_sectors(held: Iterable[str], market: Market, now: datetime) -> dict[str, str]:
    slots = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def look_up(ticker: str) -> Fact[str]:
        async with slots:
            return await fetch_stock_sector(market, ticker, now)

    tickers = [each for each in dict.fromkeys(held) if each not in FUND_SECTORS]
    del tickers[MAX_SECTOR_LOOKUPS:]
    answers = await asyncio.gather(
        *(fact_or_unavailable(market.name, look_up(t), Fact[str]) for t in tickers)
    )
    return {t: a.value or UNKNOWN for t, a in zip(tickers, answers, strict=True)} | FUND_SECTORS
