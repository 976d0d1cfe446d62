"""Rescales bars to the prices at the signal's time, so that a split is not read as a move."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from services.auditor.coverage import Coverage
from services.auditor.levels_and_start import GradingInputs
from shared.formats.numbers import show_price
from shared.formats.times import show_date
from shared.market.bars import rescaled
from shared.market.roll_up import roll_up
from shared.market.source import Bar, BarWindow
from shared.market.usual_day import small_split
from shared.trading.splits import SMALL_SPLIT_GAP, is_like_a_split

_RATIOS = (5 / 4, 4 / 3, 3 / 2, 2, 5 / 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100)
_RATIO_TOLERANCE = 1.02
_PRICE_TOLERANCE = 1.15  # How far from the bars a real price can be, as it is after hours.
_LEVEL_TOLERANCE = 1.4  # An entry or a stop is not a price that traded.
_REMEDY = 'it needs split-adjusted files, each with a first line of "Split-adjusted: yes"'


class Aligned(NamedTuple):
    before: Sequence[Bar]  # For the ATR.
    bars: Sequence[Bar]  # Up to the first one that cannot be trusted.
    problem: str | None = None  # Why they go no further.
    factor: float = 1  # What both were multiplied by.
    doubts: tuple[tuple[int, str], ...] = ()  # Each bar whose gap may be a split, and a note.


def align(
    inputs: GradingInputs, bar_window: BarWindow, for_atr: Sequence[Bar], coverage: Coverage
) -> Aligned:
    """`coverage` has at least one bar."""
    bars = coverage.bars
    signal, before, factor = inputs.signal, bar_window.before, 1.0
    may_be_rescaled = signal.asset == "stock" and not bar_window.knows_splits
    level = inputs.levels.entry if inputs.levels else signal.entry or signal.price or signal.stop
    anchor = inputs.price or level or bars[0].open

    near = [bars[0].open, *(bar.close for bar in before[-1:])]
    for bar in bar_window.daily[:1]:
        near += (bar.low, bar.high) if bar.opens_at < inputs.starts_at else ()
    # With no earlier bar, a gap after the signal cannot be told from a difference in scale.
    has_traded = inputs.price and not inputs.price_may_be_an_order
    tolerance = _PRICE_TOLERANCE if has_traded and before else _LEVEL_TOLERANCE
    if min(near) > 0 and not _is_within(anchor, near, tolerance):
        factors = [each for ratio in _RATIOS for each in (ratio, 1 / ratio)]
        fitting = [each for each in factors if _is_within(anchor / each, near, _RATIO_TOLERANCE)]
        if len(fitting) != 1 or not (may_be_rescaled and inputs.price and before):
            problem = (
                f"the signal's {show_price(anchor)} does not fit the bars of its time, which are "
                f"near {show_price(bars[0].open)}: they may be adjusted, or another ticker's"
            )
            return Aligned(for_atr, [], problem)
        [factor] = fitting
        for_atr, bars = rescaled(for_atr, factor), rescaled(bars, factor)
    if not (signal.asset == "stock" and bar_window.may_hide_splits):
        return Aligned(for_atr, bars, None, factor)

    last, for_atr = anchor, for_atr and _without_splits(for_atr, anchor)
    small = dict(small_splits(bar_window, coverage, inputs.starts_at))
    doubts: tuple[tuple[int, str], ...] = ()
    for count, bar in enumerate(bars[:1] if coverage.is_calm and not small else bars):
        is_split = bar.opens_at >= inputs.starts_at and is_like_a_split(last, bar.open)
        if is_split or count in small:
            leap = (
                f"leaps from {show_price(last)} to {show_price(bar.open)} on "
                f"{show_date(bar.opens_at)}"
            )
            if is_split or small[count] == "likely":
                problem = f"price {leap}, as in a split: {_REMEDY}"
                return Aligned(for_atr, bars[:count], problem, factor, doubts)
            doubts += ((count, f"Price {leap}. If that was a split, this grade is wrong."),)
        last = bar.close
    return Aligned(for_atr, bars, None, factor, doubts)


def small_splits(
    bar_window: BarWindow, coverage: Coverage, since: datetime
) -> Iterator[tuple[int, str]]:
    """The index of each bar that opens on what may be a split under 3-for-2, and how likely."""
    bars, numbers, index = coverage.bars, coverage.day_numbers, 0
    while index < len(bars):
        bar, last = bars[index], bars[index - 1 : index] if index else bar_window.before[-1:]
        if last and last[0].close > bar.open * SMALL_SPLIT_GAP and bar.opens_at >= since:
            days = bar_window.daily or roll_up(bar_window.intraday[-1], "stock")
            earlier = [day for day in days if day.closes_at <= bar.opens_at]
            whole = [day for day in days if day.opens_at <= bar.opens_at < day.closes_at]
            if found := small_split([*bar_window.before, *earlier], (*whole, bar)[0]):
                yield index, found if whole else "possible"
        index = bisect_right(numbers, numbers[index], index)  # The next day's first bar.


def _is_within(price: float, near: Sequence[float], tolerance: float) -> bool:
    return min(near) / tolerance <= price <= max(near) * tolerance


def _is_small_split(bars: Sequence[Bar], index: int) -> bool:
    return index < len(bars) and small_split(bars[:index], bars[index]) == "likely"


def _without_splits(before: Sequence[Bar], price: float) -> Sequence[Bar]:
    """Remove split gaps from the earlier bars, since one would inflate the ATR for months."""
    bars = before
    for index in reversed(range(len(bars))):
        close = bars[index].close
        is_gap = close > price * SMALL_SPLIT_GAP or price > close * SMALL_SPLIT_GAP
        if is_gap and (is_like_a_split(close, price) or _is_small_split(before, index + 1)):
            bars = [*rescaled(bars[: index + 1], price / close), *bars[index + 1 :]]
        price = bars[index].open
    return bars
