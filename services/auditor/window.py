"""Selects the trading days on which a signal is graded, and the finest bars for each."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from shared.events.alerts import Asset
from shared.market.bars import DAY, THIN_TRADING, day_of
from shared.market.source import Bar, BarWindow
from shared.trading.holding import hold_ends, intraday_length
from shared.trading.hours import Session, session, trading_day, trading_hours
from shared.trading.timeframes import candle_length

MIN_BARS = 4  # In an intraday hold, unless they are bars of the signal's own timeframe.
# These markets have breaks and short days of their own, which we have no calendar of.
_LONGEST_PAUSE = {"future": timedelta(hours=4), "forex": timedelta(hours=4)}
_LATER_BARS = timedelta(days=7)  # They show that a quiet last day was not cut short.


class _Slice(NamedTuple):
    bars: list[Bar]
    missing_at: datetime | None  # From when some are missing, if any are.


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


class Coverage(NamedTuple):
    """The bars from the signal's own bar up to the first missing one."""

    bars: list[Bar]
    day_numbers: list[int]  # Of each bar.
    missing_day: Day | None  # The first day that they do not cover, if there is one.

    def opening_from(self, at: datetime) -> "Coverage":
        kept = [index for index, bar in enumerate(self.bars) if bar.opens_at >= at]
        return self._replace(
            bars=[self.bars[i] for i in kept], day_numbers=[self.day_numbers[i] for i in kept]
        )


@lru_cache(maxsize=4096)  # An open signal is checked every night.
def hold_window(asset: Asset, starts_at: datetime, hold: str, timeframe: str) -> Window:
    ends_at = hold_ends(asset, starts_at, hold)
    return window_until(asset, starts_at, ends_at, longest_bar(hold, timeframe))


def window_until(
    asset: Asset, starts_at: datetime, ends_at: datetime, longest: timedelta | None
) -> Window:
    days, day, number = [], trading_day(asset, starts_at), 0
    while (hours := trading_hours(asset, day)).opens < ends_at:
        trades = asset == "crypto" or session(day) is not None
        if trades and hours.opens >= starts_at:
            number += 1
        if hours.closes > starts_at:
            days.append(Day(day, Session(hours.opens, min(hours.closes, ends_at)), number, trades))
        day += DAY
    return Window(asset, starts_at, ends_at, tuple(days), longest)


def longest_bar(hold: str, timeframe: str) -> timedelta | None:
    """The longest bar that can grade an intraday hold.

    Longer ones are never used. They would settle only the trades that moved far, and the
    scorecard would then lack all the others.
    """
    if (length := intraday_length(hold)) is None:
        return None
    own = candle_length(timeframe) or DAY
    return max(length / MIN_BARS, own) if own <= length else length / MIN_BARS


def select_bars(bar_window: BarWindow, window: Window) -> Coverage:
    """Take each day's finest bars that cover it, or else its daily bar."""
    asset, at, longest = window.asset, window.starts_at, window.longest_bar
    daily = {day_of(asset, bar): bar for bar in _if_fine_enough(bar_window.daily, longest)}
    intraday = [_if_fine_enough(series, longest) for series in bar_window.intraday]
    closed = {day_of(asset, bar) for bar in bar_window.before[-1:]}  # A source's day may end early.
    pause = min(_LONGEST_PAUSE.get(asset, THIN_TRADING), longest or DAY)
    coverage = Coverage([], [], None)
    for day in window.days:
        hours = Session(max(day.hours.opens, at), day.hours.closes)
        slices = [_slice(series, hours, pause) for series in intraday]
        slices.sort(key=lambda each: (each.missing_at is not None, not each.bars))  # Best first.
        bars, missing_at = slices[0] if slices else _Slice([], hours.opens)
        is_long = hours.closes - hours.opens > min(pause, THIN_TRADING)
        is_due = day.trades and day.date not in closed and is_long
        if day is window.days[-1] and not is_due:  # However short it is, it must be over.
            is_due = not any(each and each[-1].closes_at >= hours.closes for each in intraday)
        if missing_at and (whole := daily.get(day.date)):
            # Finer bars that start at the signal still show what came first.
            bars = [*_until(missing_at, bars), whole] if day.hours.opens < at else [whole]
        elif missing_at and is_due:
            bars, coverage = _until(missing_at, bars), coverage._replace(missing_day=day)
        if longest and bars and not ends_within(bars[-1], window.ends_at):
            bars = bars[:-1]
        coverage.bars.extend(bars)
        coverage.day_numbers.extend([day.number] * len(bars))
        if coverage.missing_day:
            break
    return coverage


def is_too_coarse(bar_window: BarWindow, window: Window) -> bool:
    """Whether the source has only bars that are too long. An empty series may yet be filled."""
    given = [*bar_window.intraday, *filter(None, [bar_window.daily])]
    return bool(given) and all(
        series and not _if_fine_enough(series, window.longest_bar) for series in given
    )


def ends_within(bar: Bar, ends_at: datetime) -> bool:
    """A hold that ends inside a bar is rounded to that bar's nearer end, whatever price did."""
    return bar.closes_at - ends_at <= ends_at - bar.opens_at


def prices_at(bar_window: BarWindow, at: datetime) -> tuple[float, ...]:
    """Return bounds on the price at that time, from the finest bar or else the last close."""
    for series in (*bar_window.intraday, bar_window.daily):
        if series and (bar := series[0]).opens_at <= at:
            return (bar.open,) if bar.opens_at == at else (bar.low, bar.high)
    return tuple(bar.close for bar in bar_window.before[-1:])


def _if_fine_enough(series: Sequence[Bar], longest: timedelta | None) -> Sequence[Bar]:
    """The first bar alone may be a short one, at the end of a session."""
    is_coarse = longest and any(bar.closes_at - bar.opens_at > longest for bar in series[:2])
    return () if is_coarse else series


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
