"""The beta and realised volatility of held tickers, read at most once a session."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from weakref import WeakKeyDictionary

from shared.events.alerts import Asset
from shared.facts.technicals import realised_volatility
from shared.market.deadlines import NoAnswer, ask, deadline_seconds
from shared.market.indicators import beta
from shared.market.source import Bar, Market
from shared.portfolio.valuation import BENCHMARK, History
from shared.trading.hours import last_close

_READS_AT_ONCE = 6
_VOLATILITY_DAYS = 20

# With the close that they are as of. Each ticker's bars are a request of their own.
_known: WeakKeyDictionary[Market, tuple[datetime, dict[str, History]]] = WeakKeyDictionary()


async def read_histories(
    market: Market, assets: Mapping[str, Asset], now: datetime
) -> dict[str, History]:
    """A ticker whose bars do not come in time is left out, and is asked for again next time."""
    as_of, known = _known.get(market, (None, {}))
    if as_of != last_close(now):
        _known[market] = (last_close(now), known := {})
    found = {BENCHMARK: History(beta=1.0)} | known
    if not (wanted := {t: asset for t, asset in assets.items() if t not in known}):
        return found
    bars = await _read_bars(market, {BENCHMARK: "stock", **wanted}, now)
    for ticker, own in bars.items():
        ratio = 1.0 if ticker == BENCHMARK else beta(own, bars.get(BENCHMARK, []))
        found[ticker] = History(ratio, realised_volatility(own, _VOLATILITY_DAYS))
    if BENCHMARK in bars:
        known |= found
    return found


async def _read_bars(
    market: Market, assets: Mapping[str, Asset], now: datetime
) -> dict[str, list[Bar]]:
    slots = asyncio.Semaphore(_READS_AT_ONCE)

    async def read(ticker: str) -> list[Bar]:
        async with slots:
            return await market.daily_bars(ticker, assets[ticker], now)

    seconds = deadline_seconds() / 2  # Marks without betas are better than a late answer.
    answers = await asyncio.gather(*(ask(read(ticker), None, seconds) for ticker in assets))
    return {t: a for t, a in zip(assets, answers, strict=True) if not isinstance(a, NoAnswer)}
