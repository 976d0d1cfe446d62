"""The trading days on which a signal is graded, and the finest bars to be had for each."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.market.bars import DAY, THIN_TRADING, day_of, trading_day, trading_hours
from shared.market.source import Bar, BarWindow
from shared.trading.hours import Session, session

TRADING_DAYS = 10
# These markets have breaks and short days of their own, which we have no calendar of.
_LONGEST_PAUSE = {"future": timedelta(hours=4), "forex": timedelta(hours=4)}


class Day(NamedTuple):
    date: date
    hours: Session
    number: int  # How many trading days have opened since the signal. Its own day is 0.
    trades: bool  # Otherwise its bars count if there are any, and are not missed.


class Seen(NamedTuple):
    """The bars from the one in which the signal fired, as far as they go without a hole."""

    bars: list[Bar]
    day_numbers: list[int]  # Of each bar.
    stops_on: Day | None  # The first day that they do not cover, if there is one.

    def opening_from(self, at: datetime) -> "Seen":
        kept = [index for index, bar in enumerate(self.bars) if bar.opens_at >= at]
        return Seen(
            [self.bars[i] for i in kept], [self.day_numbers[i] for i in kept], self.stops_on
        )


@lru_cache(maxsize=1024)  # An open signal is looked at every night.
def window(asset: Asset, starts_at: datetime) -> Sequence[Day]:
    """What is left of the signal's own day, and every day until ten more have traded."""
    days, day, number = [], trading_day(asset, starts_at), 0
    while number < TRADING_DAYS:
        hours, trades = trading_hours(asset, day), asset == "crypto" or session(day) is not None
        if trades and hours.opens >= starts_at:
            number += 1
        if hours.closes > starts_at:
            days.append(Day(day, hours, number, trades))
        day += DAY
    return tuple(days)


def look(bar_window: BarWindow, days: Sequence[Day], asset: Asset, starts_at: datetime) -> Seen:
    """Each day in the finest bars that cover it, or else in its daily bar."""
    daily = {day_of(asset, bar): bar for bar in bar_window.daily}
    closed = {day_of(asset, bar) for bar in bar_window.before[-1:]}  # A source's day may end early.
    pause = _LONGEST_PAUSE.get(asset, THIN_TRADING)
    seen = Seen([], [], None)
    for day in days:
        hours = Session(max(day.hours.opens, starts_at), day.hours.closes)
        runs = [_run(series, hours, pause) for series in bar_window.intraday]
        bars, hole = min(runs, key=_shortcomings, default=_Run([], hours.opens))
        is_due = day.trades and day.date not in closed and hours.closes - hours.opens > THIN_TRADING
        if hole and (whole := daily.get(day.date)):
            # Finer bars that start at the signal still show what came first.
            bars = [*_until(hole, bars), whole] if day.hours.opens < starts_at else [whole]
        elif hole and is_due:
            bars, seen = _until(hole, bars), seen._replace(stops_on=day)
        seen.bars.extend(bars)
        seen.day_numbers.extend([day.number] * len(bars))
        if seen.stops_on:
            break
    return seen


def prices_at(bar_window: BarWindow, at: datetime) -> tuple[float, ...]:
    """Price at that time lay among these, by the finest bar around it or else the last close."""
    for series in (*bar_window.intraday, bar_window.daily):
        if series and (bar := series[0]).opens_at <= at:
            return (bar.open,) if bar.opens_at == at else (bar.low, bar.high)
    return tuple(bar.close for bar in bar_window.before[-1:])


class _Run(NamedTuple):
    bars: list[Bar]
    hole: datetime | None  # Where they first fail to cover the hours.


def _run(series: Sequence[Bar], hours: Session, pause: timedelta) -> _Run:
    first = bisect_right(series, hours.opens, key=lambda bar: bar.closes_at)
    end = bisect_left(series, hours.closes, key=lambda bar: bar.opens_at)
    bars, reached = list(series[first:end]), hours.opens
    for bar in bars:
        if bar.opens_at - reached > pause:
            return _Run(bars, reached)
        reached = bar.closes_at
    is_whole = bars and hours.closes - reached <= pause and series[-1].closes_at >= hours.closes
    return _Run(bars, None if is_whole else reached)


def _shortcomings(run: _Run) -> tuple[bool, bool]:
    return run.hole is not None, not run.bars


def _until(hole: datetime, bars: Sequence[Bar]) -> list[Bar]:
    return [bar for bar in bars if bar.opens_at < hole]
