"""Selects the trading days on which a signal is graded, and the finest bars for each."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.market.bars import DAY, THIN_TRADING, day_of
from shared.market.source import Bar, BarWindow
from shared.trading.hours import Session, session, trading_day, trading_hours

TRADING_DAYS = 10
# These markets have breaks and short days of their own, which we have no calendar of.
_LONGEST_PAUSE = {"future": timedelta(hours=4), "forex": timedelta(hours=4)}


class _Slice(NamedTuple):
    bars: list[Bar]
    missing_at: datetime | None  # From when some are missing, if any are.


class Day(NamedTuple):
    date: date
    hours: Session
    number: int  # How many trading days have opened since the signal. Its own day is 0.
    trades: bool  # If not, its bars count but are not required.


class Coverage(NamedTuple):
    """The bars from the signal's own bar up to the first missing one."""

    bars: list[Bar]
    day_numbers: list[int]  # Of each bar.
    missing_day: Day | None  # The first day that they do not cover, if there is one.

    def opening_from(self, at: datetime) -> "Coverage":
        kept = [index for index, bar in enumerate(self.bars) if bar.opens_at >= at]
        return Coverage(
            [self.bars[i] for i in kept], [self.day_numbers[i] for i in kept], self.missing_day
        )


@lru_cache(maxsize=1024)  # An open signal is checked every night.
def window(asset: Asset, starts_at: datetime) -> Sequence[Day]:
    """Return the rest of the signal's own day and the next ten trading days."""
    days, day, number = [], trading_day(asset, starts_at), 0
    while number < TRADING_DAYS:
        hours, trades = trading_hours(asset, day), asset == "crypto" or session(day) is not None
        if trades and hours.opens >= starts_at:
            number += 1
        if hours.closes > starts_at:
            days.append(Day(day, hours, number, trades))
        day += DAY
    return tuple(days)


def select_bars(bar_window: BarWindow, days: Sequence[Day], asset: Asset, at: datetime) -> Coverage:
    """From `at` on, take each day's finest bars that cover it, or else its daily bar."""
    daily = {day_of(asset, bar): bar for bar in bar_window.daily}
    closed = {day_of(asset, bar) for bar in bar_window.before[-1:]}  # A source's day may end early.
    pause = _LONGEST_PAUSE.get(asset, THIN_TRADING)
    coverage = Coverage([], [], None)
    for day in days:
        hours = Session(max(day.hours.opens, at), day.hours.closes)
        slices = [_slice(series, hours, pause) for series in bar_window.intraday]
        slices.sort(key=lambda each: (each.missing_at is not None, not each.bars))  # Best first.
        bars, missing_at = slices[0] if slices else _Slice([], hours.opens)
        is_due = day.trades and day.date not in closed and hours.closes - hours.opens > THIN_TRADING
        if missing_at and (whole := daily.get(day.date)):
            # Finer bars that start at the signal still show what came first.
            bars = [*_until(missing_at, bars), whole] if day.hours.opens < at else [whole]
        elif missing_at and is_due:
            bars, coverage = _until(missing_at, bars), coverage._replace(missing_day=day)
        coverage.bars.extend(bars)
        coverage.day_numbers.extend([day.number] * len(bars))
        if coverage.missing_day:
            break
    return coverage


def prices_at(bar_window: BarWindow, at: datetime) -> tuple[float, ...]:
    """Return bounds on the price at that time, from the finest bar or else the last close."""
    for series in (*bar_window.intraday, bar_window.daily):
        if series and (bar := series[0]).opens_at <= at:
            return (bar.open,) if bar.opens_at == at else (bar.low, bar.high)
    return tuple(bar.close for bar in bar_window.before[-1:])


def _slice(series: Sequence[Bar], hours: Session, pause: timedelta) -> _Slice:
    first = bisect_right(series, hours.opens, key=lambda bar: bar.closes_at)
    end = bisect_left(series, hours.closes, key=lambda bar: bar.opens_at)
    bars, reached = list(series[first:end]), hours.opens
    for bar in bars:
        if bar.opens_at - reached > pause:
            return _Slice(bars, reached)
        reached = bar.closes_at
    is_whole = bars and hours.closes - reached <= pause and series[-1].closes_at >= hours.closes
    return _Slice(bars, None if is_whole else reached)


def _until(missing_at: datetime, bars: Sequence[Bar]) -> list[Bar]:
    return [bar for bar in bars if bar.opens_at < missing_at]
