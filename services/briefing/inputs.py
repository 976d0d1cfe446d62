"""Reads the book and today's catalysts for a briefing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

from services.briefing.text import Section
from services.briefing.today import Catalysts, catalysts_section
from shared.config.rules import RiskRules
from shared.events.alerts import Signal, bare_signal
from shared.events.book import MergedBook, ReadMergedBook
from shared.formats.numbers import show_number
from shared.formats.text import one_line
from shared.market.deadlines import with_long_deadlines
from shared.portfolio.holdings import by_ticker, shares_of
from shared.portfolio.worst_case import worst_case

MAX_TICKERS = 40
_LOOKUPS_AT_ONCE = 4


class BriefingSources(NamedTuple):
    """The context service's readers, passed in because services never import each other."""

    merged_book: ReadMergedBook
    macro_events: Callable[[datetime], Awaitable[Catalysts]]
    ticker_events: Callable[[Signal, datetime], Awaitable[Catalysts]]


class BriefingInputs(NamedTuple):
    book: MergedBook
    oversized: Sequence[str]
    catalysts: Section


async def read_inputs(
    sources: BriefingSources, risk: RiskRules, day: date, now: datetime
) -> BriefingInputs:
    book = await sources.merged_book()
    tickers, skipped = book.tickers, None
    if book.file.value is None:
        skipped = "The book is unknown, and so are the events of what you hold"
    elif len(tickers) > MAX_TICKERS:
        skipped = f"Only the first {MAX_TICKERS} of {len(tickers)} tickers were looked up"
    with with_long_deadlines():  # The macro calendar takes many requests.
        macro_events = await sources.macro_events(now)
    ticker_events = await _ticker_events(sources, tickers[:MAX_TICKERS], now)
    catalysts = catalysts_section(day, macro_events, ticker_events, skipped)
    return BriefingInputs(book, list(_oversized(book, risk)), catalysts)


async def _ticker_events(
    sources: BriefingSources, tickers: Sequence[str], now: datetime
) -> dict[str, Catalysts]:
    """Each ticker's events, as a card for that ticker would show them."""
    slots = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def read(ticker: str) -> tuple[str, Catalysts]:
        signal = bare_signal(ticker, "future" if ticker.endswith("!") else "stock", now)
        async with slots:
            return ticker, await sources.ticker_events(signal, now)

    return dict(await asyncio.gather(*map(read, tickers)))


def _oversized(book: MergedBook, risk: RiskRules) -> Iterator[str]:
    """A ticker's size is its worst case, or what it is worth if that is more."""
    if risk.account_size is None:
        return
    for ticker, legs in by_ticker(each for each in book.holdings if each.source != "take").items():
        value = sum(
            float(shares_of(leg)) * (leg.file_price or float(leg.cost or 0)) for leg in legs
        )
        stake = max(float(worst_case(legs).at_stake_usd), abs(value))
        if (pct := 100 * stake / risk.account_size) > risk.max_position_pct:
            yield (
                f"{one_line(ticker)}, with ${stake:,.0f} at stake, is {pct:.1f}% of the account, "
                f"over your limit of {show_number(risk.max_position_pct)}%"
            )
