"""Works out which bar of a TradingView chart a time refers to, and the chart's timeframe."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile

from shared.events.alerts import Asset
from shared.market.bars import DAY, intraday_span
from shared.trading.hours import (
    Session,
    keeps_nyse_hours,
    new_york_time,
    sessions_from,
    trading_day,
    trading_hours,
)
from shared.trading.timeframes import DAILY, UNITS, split_timeframe

_INTRADAY = ("4h", "3h", "2h", "1h", "45m", "30m", "15m", "10m", "5m", "3m", "2m", "1m")
_PREMARKET = time(4)  # A chart with extended hours counts its bars from here.
_TOO_FEW_TO_TELL = 2


def is_intraday(timeframe: str) -> bool:
    return _length(timeframe) < DAY


def bar_span(asset: Asset, opens: datetime, timeframe: str) -> Session:
    """The bar that opens at that time. One of a day or more is made of whole sessions."""
    if is_intraday(timeframe):
        return intraday_span(opens, asset, _length(timeframe))
    count, unit = split_timeframe(timeframe)
    sessions = sessions_from(asset, opens)
    first = last = next(sessions)
    if unit in ("w", "mo"):
        after = trading_hours(asset, _period_after(trading_day(asset, first.opens), count, unit))
        *_, last = first, *takewhile(lambda each: each.opens < after.opens, sessions)
    else:
        *_, last = first, *islice(sessions, _length(timeframe).days - 1)
    return Session(first.opens, last.closes)


def longest_timeframe(asset: Asset, times: Sequence[datetime]) -> str | None:
    """The longest usual timeframe with a bar that opens at each time. None if it may be over a day.

    The chart's own may be shorter, which makes an alert late but never early.
    """
    days = [trading_day(asset, at) for at in times]
    since_open = [at - trading_hours(asset, day).opens for at, day in zip(times, days, strict=True)]
    if not any(since_open):
        may_be_longer = any(
            all(_starts_period(asset, day, unit) for day in days) for unit in ("w", "mo")
        )
        return None if may_be_longer and len(days) > _TOO_FEW_TO_TELL else DAILY
    grids = [since_open]
    if keeps_nyse_hours(asset):
        grids.append([at - new_york_time(trading_day(asset, at), _PREMARKET) for at in times])
    for timeframe in _INTRADAY:
        length = _length(timeframe)
        if any(not any(offset % length for offset in grid) for grid in grids):
            return timeframe
    return None


def _length(timeframe: str) -> timedelta:
    count, unit = split_timeframe(timeframe)
    return count * UNITS[unit]


def _period_after(day: date, count: int, unit: str) -> date:
    if unit == "w":
        return day + timedelta(weeks=count, days=-day.weekday())
    years, month = divmod(day.month - 1 + count, 12)
    return date(day.year + years, month + 1, 1)


def _starts_period(asset: Asset, day: date, unit: str) -> bool:
    begins = trading_hours(asset, _period_after(day, 0, unit)).opens
    return trading_hours(asset, day).opens <= next(sessions_from(asset, begins)).opens
