"""The ATR of the signal's own timeframe. A daily signal's is among the technicals."""

import math
from datetime import datetime

from shared.events.alerts import Signal
from shared.events.contexts import Atr, Fact
from shared.facts.definition import FactDefinition
from shared.formats.numbers import show_atr
from shared.market.indicators import ATR_DAYS, average_true_range
from shared.market.signal_bars import read_signal_bars
from shared.market.source import Market, NoData
from shared.trading.holding import bars_timeframe
from shared.trading.levels import atr_for
from shared.trading.timeframes import DAILY, show_timeframe


async def _fetch(market: Market, signal: Signal, now: datetime) -> Fact[Atr]:
    bars, timeframe, note = await read_signal_bars(market, signal, now)
    if (value := average_true_range(bars)) is None:
        raise NoData(f"it needs {ATR_DAYS + 1} bars, and there are {len(bars)} daily ones")
    if not math.isfinite(value):
        raise NoData("the bars hold values that are not prices")
    estimate = atr_for(signal, value, timeframe) if timeframe == DAILY else None
    atr = Atr(timeframe=timeframe, value=value, estimate=estimate)
    return Fact(source=market.name, status="ok", at=bars[-1].closes_at, value=atr, note=note)


def _describe(atr: Atr) -> str:
    if atr.estimate:
        return f"{show_atr(atr.estimate)}, estimated from daily bars"
    return f"{show_atr(atr.value)} on {show_timeframe(atr.timeframe)} bars"


ATR = FactDefinition(
    field="atr",
    type=Fact[Atr],
    name="ATR",
    fetch=_fetch,
    research_figures=lambda atr: {"ATR(14) for this alert": _describe(atr)},
    applies_to=lambda signal: bars_timeframe(signal) != DAILY,
    needs_daily_bars=True,
    listed_if_changed=False,  # It changes with every bar.
)
