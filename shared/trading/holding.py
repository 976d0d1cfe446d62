"""How long a trade is held: `90m` or `2h` of trading time, or `3d` or `6w` of whole sessions."""

import math
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice

from shared.events.alerts import Asset, Signal
from shared.formats.text import counted
from shared.trading.hours import add_trading_time, sessions_from
from shared.trading.timeframes import DAILY, candle_length

DEFAULT_BARS = 10  # A trade with no stated hold gets this many bars of its timeframe.
DEFAULT_HOLD = f"{DEFAULT_BARS}d"

_MINUTES = {"m": 1, "h": 60}
_NOUNS = {"m": "trading minute", "h": "trading hour", "d": "session", "w": "week"}
_MOST_WEEKS = 52


@lru_cache(maxsize=256)
def default_hold(timeframe: str | None) -> str:
    """Ten bars of the timeframe, from ten minutes to a year. With no timeframe, ten sessions."""
    if (bar := candle_length(timeframe)) is None:
        return DEFAULT_HOLD
    if bar < timedelta(days=1):
        minutes = DEFAULT_BARS * math.ceil(bar / timedelta(minutes=1))
        return f"{minutes}m" if minutes % 60 else f"{minutes // 60}h"
    if bar < timedelta(weeks=1):
        return f"{DEFAULT_BARS * bar.days}d"
    return f"{min(DEFAULT_BARS * bar.days // 7, _MOST_WEEKS)}w"


def hold_of(signal: Signal) -> str:
    """A signal that was stored without a hold keeps the ten sessions that its card assumed."""
    return signal.hold or DEFAULT_HOLD


def bars_timeframe(signal: Signal) -> str:
    """The timeframe of the bars for the signal's ATR, default levels, chart and grade."""
    if signal.hold and signal.timeframe and candle_length(signal.timeframe):
        return signal.timeframe
    return DAILY


@lru_cache(maxsize=256)
def intraday_length(hold: str) -> timedelta | None:
    """The trading time of a hold in minutes or hours. None for one in whole sessions."""
    minutes = _MINUTES.get(hold[-1])
    return timedelta(minutes=int(hold[:-1]) * minutes) if minutes else None


def hold_ends(asset: Asset, starts_at: datetime, hold: str) -> datetime:
    """When the time is up. A session that has already opened is not counted as a whole one."""
    if length := intraday_length(hold):
        # An alert comes seconds after its bar's close, which must not add a night to its hold.
        return add_trading_time(asset, starts_at.replace(second=0, microsecond=0), length)
    sessions = sessions_from(asset, starts_at)
    while (first := next(sessions)).opens < starts_at:
        pass
    return _last_close(asset, first.opens, hold)


@lru_cache(maxsize=1024)
def _last_close(asset: Asset, opens: datetime, hold: str) -> datetime:
    count = _sessions(asset, int(hold[:-1]), hold[-1])
    return next(islice(sessions_from(asset, opens), count - 1, None)).closes


def hold_sessions(asset: Asset, hold: str) -> float:
    """The hold's length in sessions, which is a fraction for an intraday one."""
    count, unit = int(hold[:-1]), hold[-1]
    if unit not in _MINUTES:
        return _sessions(asset, count, unit)
    hours_a_session = {"future": 23, "forex": 24, "crypto": 24}.get(asset, 6.5)
    return count * _MINUTES[unit] / 60 / hours_a_session


def hold_calendar_days(signal: Signal) -> float:
    """How much of the calendar the signal's hold takes up on average, weekends included."""
    sessions = hold_sessions(signal.asset, hold_of(signal))
    return sessions * 7 / _sessions(signal.asset, 1, "w")


def show_hold(hold: str) -> str:
    """In words: `90 trading minutes`, `3 sessions`."""
    return counted(int(hold[:-1]), _NOUNS[hold[-1]])


def _sessions(asset: Asset, count: int, unit: str) -> int:
    return count if unit == "d" else count * (7 if asset == "crypto" else 5)
