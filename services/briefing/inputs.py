"""Reads the book and today's catalysts for a briefing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

from services.briefing.position_changes import name_of
from services.briefing.text import Section
from services.briefing.today import Catalysts, catalysts_section
from shared.api.book import merge_book
from shared.bus import Bus
from shared.config.rules import RiskRules
from shared.events.alerts import Signal
from shared.events.book import MergedBook
from shared.events.contexts import Book, Fact, Position, Take
from shared.formats.numbers import show_number
from shared.market.deadlines import with_long_deadlines

MAX_TICKERS = 40
_LOOKUPS_AT_ONCE = 4


class BriefingSources(NamedTuple):
    """The context service's readers, passed in because services never import each other."""

    read_book: Callable[[], Awaitable[tuple[Fact[Book], Sequence[Take]]]]  # Every row of it.
    macro_events: Callable[[datetime], Awaitable[Catalysts]]
    ticker_events: Callable[[Signal, datetime], Awaitable[Catalysts]]
    value_usd: Callable[[Position], float | None]


class BriefingInputs(NamedTuple):
    book: MergedBook
    oversized: Sequence[str]
    catalysts: Section


async def read_inputs(
    bus: Bus, sources: BriefingSources, risk: RiskRules, day: date, now: datetime
) -> BriefingInputs:
    file, _ = await sources.read_book()
    book = (await merge_book(bus, file)).book
    held = [each for each in (book.file.value or Book()).positions if not each.expired]
    tickers = list(dict.fromkeys([*(each.ticker for each in held), *book.tickers]))
    skipped = None
    if book.file.value is None:
        skipped = "The book is unknown, and so are the events of what you hold"
    elif len(tickers) > MAX_TICKERS:
        skipped = f"Only the first {MAX_TICKERS} of {len(tickers)} tickers were looked up"
    with with_long_deadlines():  # The macro calendar takes many requests.
        macro_events = await sources.macro_events(now)
    ticker_events = await _ticker_events(sources, tickers[:MAX_TICKERS], now)
    catalysts = catalysts_section(day, macro_events, ticker_events, skipped)
    return BriefingInputs(book, list(_oversized(sources, held, risk)), catalysts)


async def _ticker_events(
    sources: BriefingSources, tickers: Sequence[str], now: datetime
) -> dict[str, Catalysts]:
    """Each ticker's events, as a card for that ticker would show them."""
    slots = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def read(ticker: str) -> tuple[str, Catalysts]:
        signal = Signal(
            id="briefing",
            ticker=ticker,
            direction="BULLISH",
            alert_type="custom",
            fired_at=now,
            asset="future" if ticker.endswith("!") else "stock",
        )
        async with slots:
            return ticker, await sources.ticker_events(signal, now)

    return dict(await asyncio.gather(*map(read, tickers)))


def _oversized(
    sources: BriefingSources, positions: Sequence[Position], risk: RiskRules
) -> Iterator[str]:
    if risk.account_size is None:
        return
    for position in positions:
        pct = 100 * (sources.value_usd(position) or 0) / risk.account_size
        if pct > risk.max_position_pct:
            limit = show_number(risk.max_position_pct)
            yield f"{name_of(position)} is {pct:.1f}% of the account, over your limit of {limit}%"
