"""The book with its marks and the loss limits, as lines for Discord and the assistant."""

import asyncio

from shared.api.limits import read_limits
from shared.api.valuation import present_value
from shared.bus import Bus
from shared.config.rules import Rules
from shared.events.book import MergedBook
from shared.market.source import Market
from shared.views.book import merged_lines

_VALUATION_SECONDS = 7  # Discord's command waits 10 s for its answer.


async def book_report(bus: Bus, book: MergedBook, market: Market, rules: Rules) -> list[str]:
    """A limit that is passed or unknown comes first, since a long answer is cut at its end."""
    now, limits = bus.clock(), await read_limits(bus, book, rules.risk)
    first = [limit.sentence for limit in limits if limit.status != "ok"]
    last = [limit.sentence for limit in limits if limit.status == "ok"]
    try:
        async with asyncio.timeout(_VALUATION_SECONDS):
            valuation = await present_value(bus, market, book, rules.options.rate_pct)
    except TimeoutError:
        valuation = None
        first.append("Prices did not come in time, so there are no marks or Greeks.")
    return [*first, *merged_lines(book, now, valuation), *last]
