"""The last close, ATR, moving averages and realised volatility, from daily bars."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from itertools import pairwise
from operator import sub

from msgspec.structs import astuple

from shared.events.alerts import Asset, Signal
from shared.events.contexts import Fact, Technicals
from shared.facts.daily_bars import fact_from_bars, missing_sessions
from shared.facts.definition import FactDefinition
from shared.formats.numbers import show_price
from shared.market.indicators import average_true_range, moving_average
from shared.market.series import as_window, closes
from shared.market.source import Bar, Market, NoData
from shared.trading.hours import keeps_nyse_hours

SESSIONS_A_YEAR = 252


async def _fetch(market: Market, signal: Signal, now: datetime) -> Fact[Technicals]:
    bars = await market.daily_bars(signal.ticker, signal.asset, now)
    return technicals_fact(bars, market.name, signal.asset, now)


def technicals_fact(
    bars: Sequence[Bar], source: str, asset: Asset, now: datetime
) -> Fact[Technicals]:
    bars = as_window(bars)
    missing = missing_sessions(bars, asset, now)
    technicals = Technicals(
        close=bars[-1].close,
        atr_14=average_true_range(bars),
        sma_20=moving_average(bars, 20),
        sma_50=moving_average(bars, 50),
        sma_200=moving_average(bars, 200),
        realised_vol_20=realised_volatility(bars, 20, missing) if keeps_nyse_hours(asset) else None,
    )
    if not all(map(math.isfinite, filter(None, astuple(technicals)))):
        raise NoData("the daily bars hold values that are not prices")
    return fact_from_bars(technicals, bars, missing, source, asset, now)


def realised_volatility(
    bars: Sequence[Bar], days: int, missing: Sequence[date] = ()
) -> float | None:
    """The standard deviation of the last daily log returns, scaled to a year.

    A return across a `missing` session is that of several days, and is scaled down to one.
    """
    prices = as_window(bars).column(closes, days + 1)
    if len(prices) <= days or min(prices) <= 0 or not math.isfinite(sum(prices)):
        return None
    logs = list(map(math.log, prices))
    returns = list(map(sub, logs[1:], logs))
    for index, (before, bar) in enumerate(pairwise(bars[-days - 1 :]) if missing else ()):
        skipped = sum(before.closes_at.date() < day < bar.closes_at.date() for day in missing)
        returns[index] /= math.sqrt(1 + skipped)
    # `statistics.stdev` works in fractions, and takes twenty times as long.
    spread = math.dist(returns, [math.fsum(returns) / days] * days)
    return round(spread * math.sqrt(SESSIONS_A_YEAR / (days - 1)), 4)


def averages_by_days(technicals: Technicals) -> dict[int, float | None]:
    return {20: technicals.sma_20, 50: technicals.sma_50, 200: technicals.sma_200}


def _research_figures(technicals: Technicals) -> dict[str, str]:
    figures = {"ATR(14)": technicals.atr_14}
    figures |= {f"{days}-day average": sma for days, sma in averages_by_days(technicals).items()}
    return {label: show_price(value) for label, value in figures.items() if value is not None}


TECHNICALS = FactDefinition(
    field="technicals",
    type=Fact[Technicals],
    name="price history",
    fetch=_fetch,
    research_figures=_research_figures,
)
