"""The catalogues that the planner and the learner choose from, and the tiered fetch."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime

from services.earnings.context_bundle import Fetched, Reading, nothing
from services.earnings.decide import show_move
from services.earnings.reply_types import Plan, Query
from shared.core.tasks import gather_or_cancel
from shared.events.earnings_studies import Move
from shared.market.company_data import CompanyData, Topic
from shared.market.company_lines import FROM_THE_PRICE
from shared.market.source import LIVE_TOLERANCE

BUNDLE = "context_bundle"
BENCHMARK = "SPY"

# Ratios and peers are left out: they rest on the price of the moment, which shows the reaction.
BEFORE = {
    "prices": "the stock's trend, range and volume, up to its last close",
    "market": f"the same for {BENCHMARK}",
    "filings": "the figures of its earlier quarterly and annual reports to the SEC",
    "past_moves": "how the stock moved at its earlier earnings releases",
    "statements": "its financial statements from a data vendor, which rarely has past ones",
    "estimates": "analysts' estimates from that vendor, likewise",
    "insiders": "insiders' trades from that vendor, likewise",
}
AFTER = {
    "prices": "the stock's trend, range and volume in the weeks after the release",
    "market": f"the same for {BENCHMARK}",
    "filings": "the figures that it had filed with the SEC by then",
    "past_moves": "how the stock moved at each earnings release so far",
    BUNDLE: "the release, and all else that the predictor was shown",
}
_TOPICS: Mapping[str, Topic] = {
    "prices": "prices",
    "market": "prices",
    "filings": "filings",
    "statements": "statements",
    "estimates": "estimates",
    "insiders": "insiders",
}

Read = Callable[[str], Awaitable[Reading]]


async def read(
    data: CompanyData, ticker: str, moves: Sequence[Move], as_of: datetime, source: str
) -> Reading:
    """What a source knew by `as_of`. Its word for that is not taken: the dates are checked."""
    if source == "past_moves":
        if lines := tuple(show_move(each) for each in moves if each.known_at <= as_of):
            return Reading(source=source, status="ok", as_of=as_of, lines=lines)
        return nothing(source, as_of, "no earlier release has been measured")
    if source not in _TOPICS:
        return nothing(source, as_of, "there is no such source")
    # A filed figure has no hour. Asked about the present, EDGAR would give the day's own too.
    asked = as_of - 2 * LIVE_TOLERANCE if source == "filings" else as_of
    datum = await data.fetch(_TOPICS[source], BENCHMARK if source == "market" else ticker, asked)
    if datum.as_of > as_of:
        return nothing(source, as_of, f"{datum.source} answered with data from a later time")
    # The price of the moment would show the reaction.
    lines = tuple(line for line in datum.lines if FROM_THE_PRICE not in line)
    return Reading(
        source=source, status=datum.status, as_of=datum.as_of, lines=lines, cause=datum.cause
    )


async def fetch(plan: Plan, read: Read) -> dict[str, Fetched]:
    """A tier's sources side by side, and the next tier only if they gave nothing."""
    readings: dict[str, Reading] = {}
    turns: dict[str, asyncio.Lock] = {}

    async def read_once(source: str) -> Reading:
        async with turns.setdefault(source, asyncio.Lock()):
            if source not in readings:
                readings[source] = await read(source)
        return readings[source]

    async def answer(query: Query) -> tuple[str, Fetched]:
        asked: list[Reading] = []
        answered = None
        for number, tier in enumerate(query.fetch, 1):
            asked += await gather_or_cancel(read_once, tier)
            if any(each.lines for each in asked):
                answered = number
                break
        sources = tuple(dict.fromkeys(asked))
        return query.output_key, Fetched(question=query.question, tier=answered, sources=sources)

    return dict(await gather_or_cancel(answer, plan.questions))
