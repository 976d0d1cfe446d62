"""The bars for a signal's ATR, levels and chart: of its own timeframe, or else daily ones."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from shared.events.alerts import Asset, Signal
from shared.formats.numbers import show_span
from shared.market.bars import DAY
from shared.market.deadlines import NoAnswer, ask, deadline_seconds
from shared.market.indicators import ATR_DAYS
from shared.market.source import Bar, Market
from shared.trading.holding import bars_timeframe
from shared.trading.hours import sessions_from
from shared.trading.timeframes import DAILY, candle_length, show_timeframe

_OWN_SHARE = 0.75  # Of the deadline. The rest is left for the daily bars.
_LONG_WEEKEND = timedelta(days=4)


class SignalBars(NamedTuple):
    bars: list[Bar]
    timeframe: str  # Of these bars.
    note: str | None = None  # Why they are daily, if the signal's timeframe is another.


async def read_signal_bars(market: Market, signal: Signal, as_of: datetime) -> SignalBars:
    """Raises NoData if there are no daily bars either."""
    timeframe, note = bars_timeframe(signal), None
    if timeframe != DAILY:
        read = market.bars(signal.ticker, signal.asset, timeframe, as_of)
        own = await ask(read, within_seconds=_OWN_SHARE * deadline_seconds())
        if isinstance(own, NoAnswer):
            cause = own.note
        elif unusable := why_unusable(own, signal.asset, timeframe, as_of):
            cause = unusable
        else:
            return SignalBars(own, timeframe)
        note = f"only daily bars could be had ({cause})"
    return SignalBars(await market.daily_bars(signal.ticker, signal.asset, as_of), DAILY, note)


def why_unusable(bars: Sequence[Bar], asset: Asset, timeframe: str, as_of: datetime) -> str | None:
    """Why the bars are too few or too old for an ATR, if they are.

    Intraday bars may end in the previous session, as a file that was saved last night does.
    """
    name, length = show_timeframe(timeframe), candle_length(timeframe) or DAY
    if len(bars) <= ATR_DAYS:
        return f"an ATR needs {ATR_DAYS + 1} {name} bars, and there are {len(bars)}"
    last = bars[-1].closes_at
    if length < DAY:
        missed = next(each for each in sessions_from(asset, last) if each.opens >= last)
        is_old = missed.closes <= as_of
    else:
        is_old = as_of - last > 2 * length + _LONG_WEEKEND
    return f"the last {name} bar is {show_span(as_of - last)} old" if is_old else None
