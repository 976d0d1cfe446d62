"""Reads the bars that a grade needs."""

from datetime import datetime, timedelta

from services.auditor.levels_and_start import GradingInputs
from services.auditor.window import Window
from shared.market.bars import DAY, rescaled
from shared.market.signal_bars import why_unusable
from shared.market.source import Bar, BarWindow, Market, NoData, SourceFailed
from shared.trading.holding import bars_timeframe
from shared.trading.timeframes import DAILY

_FIVE_MINUTES = timedelta(minutes=5)


async def read_window(market: Market, ticker: str, window: Window, now: datetime) -> BarWindow:
    until, minutes = window.bars_until(now), (window.longest_bar or DAY) < _FIVE_MINUTES
    return await market.bars_after(ticker, window.asset, window.starts_at, until, minutes)


async def read_own_bars(market: Market, inputs: GradingInputs, bar_window: BarWindow) -> list[Bar]:
    """The bars from which a card would have taken its ATR, unless those are the daily ones.

    A card falls back to daily bars if the source fails. A grade is final, so it waits instead.
    """
    signal, at = inputs.signal, inputs.starts_at
    if (timeframe := bars_timeframe(signal)) == DAILY or not inputs.needs_atr:
        return []
    try:
        bars = await market.bars(signal.ticker, signal.asset, timeframe, at)
        if why_unusable(bars, signal.asset, timeframe, at):
            return []
        if not (bar_window.knows_splits and bar_window.before and signal.asset == "stock"):
            return bars
        # They may be adjusted for a later split, as the daily bars are and the window is not.
        adjusted = await market.daily_bars(signal.ticker, signal.asset, at)
        return rescaled(bars, bar_window.before[-1].close / adjusted[-1].close)
    except SourceFailed:
        raise
    except NoData:
        return []
