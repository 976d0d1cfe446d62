"""The trading days on which a signal is graded."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.market.bars import DAY
from shared.trading.holding import hold_ends, intraday_length
from shared.trading.hours import Session, session, trading_day, trading_hours
from shared.trading.timeframes import candle_length

MIN_BARS = 4  # In an intraday hold, unless they are bars of the signal's own timeframe.
_LATER_BARS = timedelta(days=7)  # They show that a quiet last day was not cut short.


class Day(NamedTuple):
    date: date
    hours: Session  # The last day's close is the window's end.
    number: int  # How many trading days have opened since the signal. Its own day is 0.
    trades: bool  # If not, its bars count but are not required.


class Window(NamedTuple):
    asset: Asset
    starts_at: datetime
    ends_at: datetime
    days: Sequence[Day]
    longest_bar: timedelta | None  # Only an intraday hold has a limit.

    def bars_until(self, now: datetime) -> datetime:
        """The time up to which to read bars."""
        return min(now, self.ends_at + _LATER_BARS)


@lru_cache(maxsize=4096)  # An open signal is checked every night.
def hold_window(asset: Asset, starts_at: datetime, hold: str, timeframe: str) -> Window:
    ends_at = hold_ends(asset, starts_at, hold)
    return window_until(asset, starts_at, ends_at, longest_bar(hold, timeframe))


def window_until(
    asset: Asset, starts_at: datetime, ends_at: datetime, longest: timedelta | None
) -> Window:
    opens, closes = trading_hours(asset, day := trading_day(asset, starts_at))
    days = _days(asset, day, opens < starts_at, closes <= starts_at, ends_at)
    return Window(asset, starts_at, ends_at, days, longest)


@lru_cache(maxsize=256)
def longest_bar(hold: str, timeframe: str) -> timedelta | None:
    """The longest bar that can grade an intraday hold.

    Longer ones are never used. They would settle only the trades that moved far, and the
    scorecard would then lack all the others.
    """
    if (length := intraday_length(hold)) is None:
        return None
    own = candle_length(timeframe) or DAY
    return max(length / MIN_BARS, own) if own <= length else length / MIN_BARS


@lru_cache(maxsize=512)
def _days(
    asset: Asset, day: date, has_opened: bool, has_closed: bool, ends_at: datetime
) -> tuple[Day, ...]:
    """From `day`, which the two flags are about."""
    days, number = [], 0
    while (hours := trading_hours(asset, day)).opens < ends_at:
        trades = asset == "crypto" or session(day) is not None
        number += trades and not has_opened
        if not has_closed:
            days.append(Day(day, Session(hours.opens, min(hours.closes, ends_at)), number, trades))
        day, has_opened, has_closed = day + DAY, False, False
    return tuple(days)
