"""The data sources that the planner and learner can choose from, and the tiered fetch."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import cast

from services.earnings.context_bundle import Fetched, SourceData, unavailable
from services.earnings.decide import show_move
from services.earnings.reply_types import Plan, Query
from shared.core.tasks import gather_or_cancel
from shared.events.earnings_studies import Move
from shared.market.company_data import CompanyData, Topic
from shared.market.company_facts_text import FROM_THE_PRICE
from shared.market.source import LIVE_TOLERANCE

BUNDLE = "context_bundle"
BENCHMARK = "SPY"

# Ratios and peers are left out: they use the current price, which reveals the reaction.
FOR_PLANNER = {
    "prices": "the stock's trend, range and volume, up to its last close",
    "market": f"the same for {BENCHMARK}",
    "filings": "the figures of its earlier quarterly and annual reports to the SEC",
    "past_moves": "how the stock moved at its earlier earnings releases",
    "statements": "its financial statements from a data vendor, which rarely has past ones",
    "estimates": "analysts' estimates from that vendor, likewise",
    "insiders": "insiders' trades from that vendor, likewise",
}
FOR_LEARNER = {
    "prices": "the stock's trend, range and volume in the weeks after the release",
    "market": f"the same for {BENCHMARK}",
    "filings": "the figures that it had filed with the SEC by then",
    "past_moves": "how the stock moved at each earnings release so far",
    BUNDLE: "the release, and all else that the predictor was shown",
}

Read = Callable[[str], Awaitable[SourceData]]


async def read(
    data: CompanyData, ticker: str, moves: Sequence[Move], as_of: datetime, source: str
) -> SourceData:
    """Read a source as of a time, and reject any answer that is dated later."""
    if source == "past_moves":
        if lines := tuple(show_move(each) for each in moves if each.known_at <= as_of):
            return SourceData(source=source, status="ok", as_of=as_of, lines=lines)
        return unavailable(source, as_of, "no earlier release has been measured")
    if source not in FOR_PLANNER:
        return unavailable(source, as_of, "there is no such source")
    # A filed figure has no hour. Asked about the present, EDGAR would give the day's own too.
    asked = as_of - 2 * LIVE_TOLERANCE if source == "filings" else as_of
    topic, ticker = ("prices", BENCHMARK) if source == "market" else (source, ticker)
    result = await data.fetch(cast(Topic, topic), ticker, asked)
    if result.as_of > as_of:
        return unavailable(source, as_of, f"{result.source} answered with data from a later time")
    # The current price would reveal the reaction.
    lines = tuple(line for line in result.lines if FROM_THE_PRICE not in line)
    return SourceData(
        source=source, status=result.status, as_of=result.as_of, lines=lines, cause=result.cause
    )


async def fetch(plan: Plan, read: Read) -> dict[str, Fetched]:
    """Read each tier's sources concurrently, and the next tier only if they returned nothing."""
    results: dict[str, SourceData] = {}
    locks: dict[str, asyncio.Lock] = {}

    async def read_once(source: str) -> SourceData:
        async with locks.setdefault(source, asyncio.Lock()):
            if source not in results:
                results[source] = await read(source)
        return results[source]

    async def answer(query: Query) -> tuple[str, Fetched]:
        asked: list[SourceData] = []
        answered = None
        for number, tier in enumerate(query.fetch, 1):
            asked += await gather_or_cancel(read_once, tier)
            if any(each.lines for each in asked):
                answered = number
                break
        sources = tuple(dict.fromkeys(asked))
        return query.output_key, Fetched(question=query.question, tier=answered, sources=sources)

    return dict(await gather_or_cancel(answer, plan.questions))
