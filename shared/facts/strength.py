"""A stock's price change over the last month, beside those of SPY and its sector's fund."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime

from shared.events.alerts import Signal
from shared.events.charts import Benchmark, Strength
from shared.events.contexts import Fact
from shared.facts.daily_bars import fact_from_bars
from shared.facts.definition import FactDefinition
from shared.facts.sector import fetch_stock_sector
from shared.market.deadlines import NoAnswer, ask, seconds_left
from shared.market.sectors import has_spy_as_benchmark, sector_fund
from shared.market.series import OPENS_AT
from shared.market.source import Bar, Market, NoData
from shared.trading.regime import follows_equities

SESSIONS = 20
MARKET_FUND = "SPY"


def _applies_to(signal: Signal) -> bool:
    is_stock = signal.asset == "stock" and not signal.foreign_venue
    return is_stock and follows_equities(signal) and has_spy_as_benchmark(signal.ticker)


async def _fetch(market: Market, signal: Signal, now: datetime) -> Fact[Strength]:
    """The regime has already fetched SPY, so the sector's fund is the only new request."""
    started, ticker = time.monotonic(), signal.ticker
    own = await market.daily_bars(ticker, "stock", now)
    spy = await market.daily_bars(MARKET_FUND, "stock", now)
    # One source may have the newest bar of one ticker before it has the other's.
    latest = min(own[-1].opens_at, spy[-1].opens_at)
    recent = spy[-2 * SESSIONS :]
    window = recent[: bisect_right(recent, latest, key=OPENS_AT)][-SESSIONS - 1 :]
    change, spy_change = _change(own, window), _change(spy, window)
    if change is None or spy_change is None:
        raise NoData(f"there are not {SESSIONS} sessions of {ticker} and {MARKET_FUND} to compare")
    # Asked for last and given less time, so that it delays no other fact and cannot lose this one.
    sector = await ask(_sector(market, ticker, window, now), None, seconds_left(started) / 2)
    strength = Strength(
        sessions=SESSIONS,
        change=change,
        market=Benchmark(ticker=MARKET_FUND, change=spy_change),
        sector=None if isinstance(sector, NoAnswer) else sector,
    )
    return fact_from_bars(strength, window, (), market.name, "stock", now)


async def _sector(
    market: Market, ticker: str, window: Sequence[Bar], now: datetime
) -> Benchmark | None:
    fund = sector_fund((await fetch_stock_sector(market, ticker, now)).value or "")
    if fund is None or fund == ticker:
        return None
    change = _change(await market.daily_bars(fund, "stock", now), window)
    return None if change is None else Benchmark(ticker=fund, change=change)


def _change(bars: Sequence[Bar], window: Sequence[Bar]) -> float | None:
    """From the close of the window's first session to that of its last, if both have a bar."""
    if len(window) <= SESSIONS:
        return None
    first, last = _close_of(bars, window[0].opens_at), _close_of(bars, window[-1].opens_at)
    return round(last / first - 1, 4) if first and last is not None else None


def _close_of(bars: Sequence[Bar], opens: datetime) -> float | None:
    index = bisect_left(bars, opens, max(len(bars) - 2 * SESSIONS, 0), key=OPENS_AT)
    return bars[index].close if index < len(bars) and bars[index].opens_at == opens else None


def _research_figures(strength: Strength) -> dict[str, str]:
    funds = [strength.market, *filter(None, [strength.sector])]
    against = " and the sector's fund ".join(f"{each.ticker} {each.change:+.1%}" for each in funds)
    text = f"{strength.change:+.1%} over {strength.sessions} sessions, against {against}"
    return {"Relative strength": text}


STRENGTH = FactDefinition(
    field="strength",
    type=Fact[Strength],
    name="relative strength",
    fetch=_fetch,
    research_figures=_research_figures,
    applies_to=_applies_to,
    needs_daily_bars=True,
)
