"""Means, rates and differences with 95% intervals, for trades that overlap in time.

Trades that are open together ride the same market, so the unit of evidence is a block of time as
long as their hold, and not a trade. `docs/dev/testing.md` gives the method.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from operator import mul, sub
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from shared.trading.hours import new_york_date
from shared.trading.student_t import critical_t, p_value

DEFAULT_BLOCK_DAYS = 14  # Ten sessions, for results that state no hold.
MIN_BLOCKS = 4
MIN_TRADES = 10
ALPHA = 0.05
UNSEEN_RESULT_R = 3.0  # From a stop to a target at 2R.

# A trade that starts late in a block runs on into the next. So blocks show only a part of what
# overlap adds to the variance: two thirds if every trade lasts a whole block, and more if not.
_SPILLOVER = 1.5
_MAX_SHARE_OUTLASTING = 0.2  # Of the trades, by weight, that may be held longer than a block.
_TINY = 1e-12  # A variance that is only rounding.

Sign = Literal["positive", "negative", "unclear", "too few"]


class Rate(msgspec.Struct, frozen=True):
    """A share from 0 to 1. It has no interval if there are too few trades or blocks."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class Mean(msgspec.Struct, frozen=True):
    """A mean, or a difference of two. It has no interval if there are too few trades or blocks."""

    count: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    sign: Sign = "too few"  # Positive or negative only if the whole interval is.
    blocks: int = 0  # Independent ones: uneven blocks count for less than their number.
    p_value: float | None = None  # Against a true mean of zero.

    @property
    def has_too_few_blocks(self) -> bool:
        """There are enough trades, but in too few blocks."""
        return self.count >= MIN_TRADES and 0 < self.blocks < MIN_BLOCKS

    @property
    def is_borderline(self) -> bool:
        """Its interval excludes zero, but not after the adjustment for multiple tests."""
        return self.sign == "unclear" and self.p_value is not None and self.p_value < ALPHA


class Sample(NamedTuple):
    """Trade results, summed by day."""

    counts: dict[int, int]
    totals: dict[int, float]
    squares: float
    cubes: float
    days: int  # How many had a trade.
    block_days: int

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def total(self) -> float:
        return math.fsum(self.totals.values())


class Blocks(NamedTuple):
    """Trade results, summed by block. Two that are compared have the same blocks."""

    counts: Sequence[int]
    totals: Sequence[float]
    size: int
    total: float
    squares: float
    cubes: float
    days: int  # How many had a trade.


def day_of(at: datetime) -> int:
    return new_york_date(at).toordinal()


def sample_of(days: Sequence[int], values: Sequence[float], holds: Iterable[float] = ()) -> Sample:
    """`holds` has each trade's hold, in calendar days."""
    counts = Counter(days)
    totals = dict.fromkeys(counts, 0.0)
    for day, value in zip(days, values, strict=True):
        totals[day] += value
    squares = list(map(mul, values, values))
    cubes = sum(map(mul, squares, values))
    return Sample(counts, totals, sum(squares), cubes, len(counts), block_length(Counter(holds)))


def block_length(holds: Mapping[float, int]) -> int:
    """The days in a block, in whole weeks, given the number of trades with each hold in days.

    It covers all but the longest few holds, so that one stray trade of a year does not leave
    thousands of short ones without an interval. A trade's weight is the square root of its hold,
    because that is how much it adds to the error that overlap causes.
    """
    weights = {days: count * math.sqrt(days) for days, count in holds.items()}
    allowed = _MAX_SHARE_OUTLASTING * sum(weights.values())
    for days in sorted(weights, reverse=True):
        if (allowed := allowed - weights[days]) < 0:
            return 7 * math.ceil(days / 7)
    return DEFAULT_BLOCK_DAYS


def block_starts(days: Sequence[int], length: int) -> list[int]:
    """The first day of each block, from sorted days. A trade starts it, so a burst stays in one."""
    starts, index = [], 0
    while index < len(days):
        starts.append(days[index])
        index = bisect_left(days, days[index] + length, index)
    return starts


def mean(sample: Sample, swing: float = UNSEEN_RESULT_R) -> Mean:
    """`swing` is the assumed distance from the mean of an outcome not yet seen."""
    return estimate(_in_blocks(sample), swing)


def difference(first: Sample, second: Sample, swing: float = UNSEEN_RESULT_R) -> Mean:
    """The difference of two means, for groups that share no trade but may share days."""
    return estimate(_in_blocks(first, second), swing)


def rate(hits: Sample | Blocks) -> Rate:
    found = estimate([hits] if isinstance(hits, Blocks) else _in_blocks(hits), swing=1)
    if found.low is None or found.high is None:
        return Rate(found.value)
    return Rate(found.value, max(found.low, 0.0), min(found.high, 1.0))


def adjust_for_multiple_tests(family: Iterable[Mean], alpha: float) -> dict[Mean, Mean]:
    """Each mean, marked unclear if it fails the Benjamini-Hochberg procedure."""
    means = list(family)
    ranked = sorted(each.p_value for each in means if each.p_value is not None)
    passed = (p for rank, p in enumerate(ranked, 1) if p <= alpha * rank / len(ranked))
    cutoff = max(passed, default=0)
    return {
        each: replace(each, sign="unclear") if (each.p_value or 0) > cutoff else each
        for each in means
    }


def round_statistic(value: float) -> float:
    return round(value, 4) + 0.0  # Adding zero turns -0.0 into 0.0.


def estimate(groups: Sequence[Blocks], swing: float = UNSEEN_RESULT_R) -> Mean:
    """The mean of one group, or the first's less the second's."""
    sizes = [group.size for group in groups]
    if not min(sizes):
        return Mean(sum(sizes))
    terms = list(zip((1, -1), groups, strict=False))
    value = sum(sign * group.total / group.size for sign, group in terms)
    blocks = min(round(each.size**2 / sum(map(mul, each.counts, each.counts))) for each in groups)
    if blocks < MIN_BLOCKS or min(sizes) < MIN_TRADES:
        return Mean(sum(sizes), round_statistic(value), blocks=blocks)

    moves = _jackknife(groups[0])
    if len(groups) > 1:
        moves = list(map(sub, moves, _jackknife(groups[1])))
    if_independent, slope, bend = _moments(terms)
    from_overlap = max(math.hypot(*moves) ** 2 - if_independent, 0)
    variance = if_independent + _SPILLOVER * from_overlap
    days = min(group.days for group in groups)

    def t_at(offset: float) -> float:
        """A score test of a true value this far away, as in Wilson's interval.

        A run of stops has little variance, and would have more if the true mean were higher. So
        the variance grows towards the long tail, and is at least what unseen results would give.
        """
        growth = max(1 + slope * offset - bend * offset**2, 1)
        unseen = abs(offset) * (swing - abs(offset)) / days
        return abs(offset) / math.sqrt(max(variance * growth, unseen, _TINY))

    def reach(slope: float) -> float:
        """The offset at which `t_at` is critical: the furthest that any of its variances gives."""
        square = critical_t(ALPHA, blocks - 1) ** 2
        plain = square * max(variance, _TINY)
        a, b = 1 + plain * bend, plain * slope
        grown = (b + math.sqrt(b * b + 4 * a * plain)) / (2 * a)
        return max(grown, math.sqrt(plain), square * swing / (days + square))

    low, high, p = value - reach(-slope), value + reach(slope), p_value(t_at(-value), blocks - 1)
    p = float(f"{p:.3g}")
    sign_: Sign = "unclear" if p >= ALPHA else "positive" if value > 0 else "negative"
    value, low, high = map(round_statistic, (value, low, high))
    return Mean(sum(sizes), value, low, high, sign_, blocks, p)


def _in_blocks(*samples: Sample) -> list[Blocks]:
    length = max(sample.block_days for sample in samples)
    starts = block_starts(sorted({day for sample in samples for day in sample.counts}), length)
    groups = []
    for each in samples:
        counts, totals = [0] * len(starts), [0.0] * len(starts)
        for day, count in each.counts.items():
            block = bisect_right(starts, day) - 1
            counts[block] += count
            totals[block] += each.totals[day]
        sums = each.size, each.total, each.squares, each.cubes
        groups.append(Blocks(counts, totals, *sums, each.days))
    return groups


def _jackknife(group: Blocks) -> list[float]:
    """How far the mean would fall without each block."""
    size, average = group.size, group.total / group.size
    blocks = zip(group.counts, group.totals, strict=True)
    return [(total - count * average) / (size - count) for count, total in blocks]


def _moments(terms: Iterable[tuple[int, Blocks]]) -> tuple[float, float, float]:
    """The value's variance if trades were independent, and how it would change with the value.

    It would follow a parabola, as p(1 - p) does: that of a bet with two outcomes and this skew.
    """
    variance = slope = bend = 0.0
    for sign, sample in terms:
        size, total = sample.size, sample.total
        average = total / size
        own = max(sample.squares - total * average, 0) / size**2
        cubed = sample.cubes - 3 * average * sample.squares + 2 * total * average**2
        variance += own
        slope += sign * cubed / size**3
        bend += own**2 / size
    return (variance, slope / variance**2, bend / variance**3) if variance > _TINY else (0, 0, 0)
