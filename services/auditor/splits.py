"""Rescales bars to the prices at the signal's time, so that a split is not read as a move."""

from collections.abc import Sequence
from typing import NamedTuple

from services.auditor.coverage import Coverage
from services.auditor.levels_and_start import GradingInputs
from shared.formats.numbers import show_price
from shared.formats.times import show_date
from shared.market.bars import rescaled
from shared.market.source import Bar, BarWindow
from shared.trading.splits import MIN_SPLIT_RATIO, is_like_a_split

_RATIOS = (5 / 4, 4 / 3, 3 / 2, 2, 5 / 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100)
_RATIO_TOLERANCE = 1.02
_PRICE_TOLERANCE = 1.15  # How far from the bars a real price can be, as it is after hours.
_LEVEL_TOLERANCE = 1.4  # An entry or a stop is not a price that traded.


class Aligned(NamedTuple):
    before: Sequence[Bar]  # For the ATR.
    bars: Sequence[Bar]  # Up to the first one that cannot be trusted.
    problem: str | None = None  # Why they go no further.
    factor: float = 1  # What both were multiplied by.


def align(
    inputs: GradingInputs, bar_window: BarWindow, for_atr: Sequence[Bar], coverage: Coverage
) -> Aligned:
    """`coverage` has at least one bar."""
    bars = coverage.bars
    signal, before, factor = inputs.signal, bar_window.before, 1.0
    may_hide_splits = signal.asset == "stock" and not bar_window.knows_splits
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
        if len(fitting) != 1 or not (may_hide_splits and inputs.price and before):
            problem = (
                f"the signal's {show_price(anchor)} does not fit the bars of its time, which are "
                f"near {show_price(bars[0].open)}: they may be adjusted, or another ticker's"
            )
            return Aligned(for_atr, [], problem)
        [factor] = fitting
        for_atr, bars = rescaled(for_atr, factor), rescaled(bars, factor)
    if not may_hide_splits:
        return Aligned(for_atr, bars)

    last, for_atr = anchor, for_atr and _without_splits(for_atr, anchor)
    for count, bar in enumerate(bars[:1] if coverage.is_calm else bars):
        if bar.opens_at >= inputs.starts_at and is_like_a_split(last, bar.open):
            problem = (
                f"price leaps from {show_price(last)} to {show_price(bar.open)} on "
                f"{show_date(bar.opens_at)}, as in a split: it needs split-adjusted bars"
            )
            return Aligned(for_atr, bars[:count], problem, factor)
        last = bar.close
    return Aligned(for_atr, bars, None, factor)


def _is_within(price: float, near: Sequence[float], tolerance: float) -> bool:
    return min(near) / tolerance <= price <= max(near) * tolerance


def _without_splits(before: Sequence[Bar], price: float) -> Sequence[Bar]:
    """Remove split gaps from the earlier bars, since one would inflate the ATR for months."""
    bars = before
    for index in reversed(range(len(bars))):
        close = bars[index].close
        is_gap = close > price * MIN_SPLIT_RATIO or price > close * MIN_SPLIT_RATIO
        if is_gap and is_like_a_split(close, price):
            bars = [*rescaled(bars[: index + 1], price / close), *bars[index + 1 :]]
        price = bars[index].open
    return bars
