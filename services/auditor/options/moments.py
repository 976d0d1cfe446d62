"""When a graded trade was entered and exited, and where price was at other times, from its bars."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from services.auditor.levels_and_start import GradingInputs
from shared.events.outcomes import Grade
from shared.market.source import Bar

_EXACT_ENOUGH = timedelta(minutes=5)  # From a time to the nearest open or close of a bar.
_TOLERANCE = 1.1


class Moment(NamedTuple):
    """The underlying traded at this price, at some time from `earliest` to `latest`."""

    price: float
    earliest: datetime
    latest: datetime

    @property
    def at(self) -> datetime:
        return self.earliest + (self.latest - self.earliest) / 2

    def distance(self, at: datetime) -> timedelta:
        return max(self.earliest - at, at - self.latest, timedelta())


def entry_and_exit(
    inputs: GradingInputs, grade: Grade, bars: Sequence[Bar]
) -> tuple[Moment, Moment]:
    """Of a grade that was filled, from the bars that it was graded on."""
    if not ((at := grade.filled_at) and grade.fill and grade.exit):
        raise ValueError("the trade has no prices")
    if at == inputs.starts_at and inputs.price == grade.levels.entry:
        entry = Moment(grade.fill, at, at)
    else:
        first = next((bar for bar in bars if bar.opens_at == at), None) or _last(bars, at)
        entry = _within(first, grade.fill, at)
    bar = next(bar for bar in bars if bar.closes_at == grade.exited_at)
    if grade.result == "EXPIRED":
        return entry, Moment(grade.exit, bar.closes_at, bar.closes_at)
    return entry, _within(bar, grade.exit, entry.at)


def price_at(bars: Sequence[Bar], at: datetime) -> float | None:
    """None unless a bar opened or closed within a few minutes of that time."""
    index = bisect_left(bars, at, key=lambda bar: bar.closes_at)
    edges = []
    for bar in bars[max(index - 1, 0) : index + 1]:
        length = bar.closes_at - bar.opens_at
        if bar.opens_at <= at <= bar.closes_at and length <= _EXACT_ENOUGH:
            return bar.open + (bar.close - bar.open) * ((at - bar.opens_at) / length)
        edges += [(abs(at - bar.opens_at), bar.open), (abs(at - bar.closes_at), bar.close)]
    return min(edges)[1] if edges and min(edges)[0] <= _EXACT_ENOUGH else None


def could_trade_at(bars: Sequence[Bar], price: float, at: datetime) -> bool:
    """Whether a price fits the bars of its time. One from after a split does not."""
    bar = _last(bars, at)
    return bar.low / _TOLERANCE <= price <= bar.high * _TOLERANCE


def _last(bars: Sequence[Bar], at: datetime) -> Bar:
    """The last bar that had opened by then, or else the first."""
    return next((bar for bar in reversed(bars) if bar.opens_at <= at), bars[0])


def _within(bar: Bar, price: float, not_before: datetime) -> Moment:
    """A trade at a bar's open, as after a gap, has a known time. Any other does not."""
    if price == bar.open and bar.opens_at >= not_before:
        return Moment(price, bar.opens_at, bar.opens_at)
    return Moment(price, max(bar.opens_at, not_before), bar.closes_at)
