"""The beta, realised volatility and dividends of held tickers, read at most once a session."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from shared.events.alerts import Asset
from shared.events.book import Holding
from shared.events.options import Dividend
from shared.facts.technicals import realised_volatility
from shared.market.deadlines import NoAnswer, ask, deadline_seconds, together
from shared.market.indicators import beta
from shared.market.source import Market
from shared.portfolio.valuation import BENCHMARK, History
from shared.trading.hours import last_close

T = TypeVar("T")

_READS_AT_ONCE = 6
_VOLATILITY_DAYS = 20


class _Known(NamedTuple):
    """By ticker. Each entry took a request of its own."""

    close: datetime
    from_bars: dict[str, History]
    dividends: dict[str, list[Dividend]]


_known: WeakKeyDictionary[Market, _Known] = WeakKeyDictionary()


async def read_histories(
    market: Market, holdings: Sequence[Holding], now: datetime
) -> dict[str, History]:
    """What does not come in time is left out, and is asked for again next time."""
    if not (known := _known.get(market)) or known.close != last_close(now):
        known = _known[market] = _Known(last_close(now), {}, {})
    assets = {each.ticker: each.asset for each in holdings if each.ticker not in known.from_bars}
    with_options = {each.ticker for each in holdings if each.right and each.asset == "stock"}
    from_bars, dividends = await asyncio.gather(
        _read_from_bars(market, assets, now),
        _read_each(
            with_options - known.dividends.keys(),
            lambda ticker: market.dividends(ticker, now, date.max),
        ),
    )
    if BENCHMARK in from_bars:  # Without its bars, the betas are still to come.
        known.from_bars.update(from_bars)
    known.dividends.update(dividends)
    found = {BENCHMARK: History(beta=1.0)} | known.from_bars | from_bars
    for ticker, due in known.dividends.items():
        found[ticker] = found.get(ticker, History())._replace(dividends=tuple(due))
    return found


async def _read_from_bars(
    market: Market, held: Mapping[str, Asset], now: datetime
) -> dict[str, History]:
    assets: dict[str, Asset] = {BENCHMARK: "stock", **held} if held else {}
    bars = await _read_each(assets, lambda ticker: market.daily_bars(ticker, assets[ticker], now))
    return {
        ticker: History(
            1.0 if ticker == BENCHMARK else beta(own, bars.get(BENCHMARK, [])),
            realised_volatility(own, _VOLATILITY_DAYS),
        )
        for ticker, own in bars.items()
    }


async def _read_each(tickers: Iterable[str], read: Callable[[str], Awaitable[T]]) -> dict[str, T]:
    slots, wanted = asyncio.Semaphore(_READS_AT_ONCE), list(tickers)

    async def in_turn(ticker: str) -> T:
        async with slots:
            return await read(ticker)

    async def in_time(ticker: str) -> T | NoAnswer:
        # Marks without these are better than a late answer.
        return await ask(in_turn(ticker), None, deadline_seconds() / 2)

    answers = await together(*(partial(in_time, each) for each in wanted))
    return {t: a for t, a in zip(wanted, answers, strict=True) if not isinstance(a, NoAnswer)}
