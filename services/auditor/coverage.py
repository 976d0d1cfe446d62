"""Selects the finest bars for each day of a window."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from services.auditor.window import Day, Window
from shared.market.bars import DAY, THIN_TRADING, day_between, day_of
from shared.market.series import CLOSES_AT, OPENS_AT
from shared.market.source import Bar, BarWindow
from shared.trading.splits import MIN_SPLIT_RATIO

# These markets have breaks and short days of their own, which we have no calendar of.
_LONGEST_PAUSE = {"future": timedelta(hours=4), "forex": timedelta(hours=4)}
_MAX_CACHED_BARS = 100_000


class _Summary(NamedTuple):
    bars: list[Bar]
    longest_pause: timedelta
    extremes: tuple[float, float]  # Of the opens and closes.


class _Summaries:
    """Many signals share a day's bars, so they are scanned once. A revised bar is noticed."""

    def __init__(self) -> None:
        self._known: dict[tuple[Bar, int], _Summary] = {}
        self._size = 0

    def of(self, bars: list[Bar]) -> _Summary:
        known = self._known.get(key := (bars[0], len(bars)))
        if known and known.bars == bars:
            return known
        if self._size > _MAX_CACHED_BARS:
            self._known, self._size = {}, 0
        self._size += len(bars)
        pauses = [later.opens_at - bar.closes_at for bar, later in pairwise(bars)]
        prices = _opens_and_closes(bars)
        found = _Summary(bars, max(pauses, default=timedelta()), (min(prices), max(prices)))
        self._known[key] = found
        return found


_summaries = _Summaries()


class Coverage(NamedTuple):
    """The bars from the signal's own bar up to the first missing one."""

    bars: list[Bar]
    day_numbers: list[int]  # Of each bar.
    missing_day: Day | None  # The first day that they do not cover, if there is one.
    extremes: list[float]  # Every open and close lies within the range of these.

    @property
    def is_calm(self) -> bool:
        """Whether all prices are positive, and too near each other for a split."""
        return max(self.extremes) < min(self.extremes) * MIN_SPLIT_RATIO

    def opening_from(self, at: datetime) -> "Coverage":
        kept = [index for index, bar in enumerate(self.bars) if bar.opens_at >= at]
        return self._replace(
            bars=[self.bars[i] for i in kept], day_numbers=[self.day_numbers[i] for i in kept]
        )


def select_bars(bar_window: BarWindow, window: Window) -> Coverage:
    """Take each day's finest bars that cover it, or else its daily bar."""
    asset, at, ends_at, days, longest = window
    near = _if_fine_enough(bar_window.daily[: len(days) + 2], longest)  # Sources' days differ.
    daily = {day_between(asset, bar.opens_at, bar.closes_at): bar for bar in near}
    intraday = [_if_fine_enough(series, longest) for series in bar_window.intraday]
    pause = min(_LONGEST_PAUSE.get(asset, THIN_TRADING), longest or DAY)
    selected: list[Bar] = []
    numbers: list[int] = []
    extremes: list[float] = []
    for day in days:
        on, (opens, closes), number, trades = day
        whole, is_missing = daily.get(on), False
        if not (intraday or longest):
            if whole:
                selected.append(whole)
                numbers.append(number)
                extremes += whole.open, whole.close
                continue
            if not trades and day is not days[-1]:
                continue
        since = at if opens < at else opens
        bars, summary = _finest(intraday, since, closes, pause)
        if summary:
            extremes += summary.extremes
        elif bars or whole or trades or day is days[-1]:
            if whole:  # Finer bars that start at the signal still show what came first.
                bars = [*_until_pause(bars, since, pause), whole] if opens < at else [whole]
            elif is_missing := _is_due(day, window, bar_window, intraday, pause):
                bars = _until_pause(bars, since, pause)
            extremes += _opens_and_closes(bars)
        if longest and bars and not ends_within(bars[-1], ends_at):
            bars = bars[:-1]
        selected += bars
        numbers += [number] * len(bars)
        if is_missing:
            return Coverage(selected, numbers, day, extremes)
    return Coverage(selected, numbers, None, extremes)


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


def _if_fine_enough(series: list[Bar], longest: timedelta | None) -> list[Bar]:
    """The first bar alone may be a short one, at the end of a session."""
    for bar in series[:2]:
        if longest and bar.closes_at - bar.opens_at > longest:
            return []
    return series


def _finest(
    intraday: Sequence[list[Bar]], opens: datetime, closes: datetime, pause: timedelta
) -> tuple[list[Bar], _Summary | None]:
    """The finest bars that cover these hours, with their summary, or else the finest of any."""
    partial: list[Bar] = []
    for series in intraday:
        first = bisect_right(series, opens, key=CLOSES_AT)
        if first == len(series) or series[first].opens_at >= closes:
            continue
        bars = series[first : bisect_left(series, closes, first, key=OPENS_AT)]
        if (
            series[-1].closes_at >= closes
            and bars[0].opens_at - opens <= pause >= closes - bars[-1].closes_at
            and (summary := _summaries.of(bars)).longest_pause <= pause
        ):
            return bars, summary
        partial = partial or bars
    return partial, None


def _is_due(
    day: Day, window: Window, bar_window: BarWindow, intraday: Sequence[list[Bar]], pause: timedelta
) -> bool:
    """Whether the day must have bars."""
    opens, closes = max(day.hours.opens, window.starts_at), day.hours.closes
    closed = [day_of(window.asset, bar) for bar in bar_window.before[-1:]]  # It may end early.
    if day.trades and day.date not in closed and closes - opens > min(pause, THIN_TRADING):
        return True
    is_over = any(series and series[-1].closes_at >= closes for series in intraday)
    return day is window.days[-1] and not is_over  # However short it is, it must be over.


def _until_pause(bars: list[Bar], reached: datetime, pause: timedelta) -> list[Bar]:
    for count, bar in enumerate(bars):
        if bar.opens_at - reached > pause:
            return bars[:count]
        reached = bar.closes_at
    return bars


def _opens_and_closes(bars: Sequence[Bar]) -> list[float]:
    return [bar.open for bar in bars] + [bar.close for bar in bars]
