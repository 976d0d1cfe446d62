"""When a trade is likely to reach its target, if its price is a random walk with no drift."""

import math
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from shared.options.crush import Report
from shared.trading.hours import add_trading_time, sessions_from, trading_time_between

_MINUTE = timedelta(minutes=1)
_REFLECTIONS = range(-6, 7)
_SURELY_OVER = 4  # Times the squared range, a variance by which one level has been reached.


class Trade(NamedTuple):
    """The plan for the underlying."""

    entry: float
    stop: float
    targets: tuple[float, ...]  # Nearest first.
    starts: datetime  # Now, or the next open.
    ends: datetime

    @property
    def target(self) -> float:
        return self.targets[0]

    @property
    def sign(self) -> int:
        return 1 if self.target > self.entry else -1


class Movement(NamedTuple):
    """How much the options expect the price to move, as the variance of its logarithm."""

    per_minute: float  # Of trading time, without earnings.
    report: Report | None = None

    def between(self, start: datetime, end: datetime) -> float:
        jump = self.report.variance if self.report and start < self.report.out_by <= end else 0
        return self.per_minute * (trading_time_between("stock", start, end) / _MINUTE) + jump


class Odds(NamedTuple):
    """The chances of how the trade ends within its hold."""

    target: float
    stop: float

    @property
    def neither(self) -> float:
        return max(1 - self.target - self.stop, 0)


def odds_of(trade: Trade, movement: Movement) -> Odds:
    to_target, to_stop = _distance(trade, trade.target), _distance(trade, trade.stop)
    variance = movement.between(trade.starts, trade.ends)
    return Odds(_reaches(to_target, to_stop, variance), _reaches(to_stop, to_target, variance))


@lru_cache(maxsize=16)
def likely_time(trade: Trade, target: float, movement: Movement) -> datetime:
    """The median time taken by the paths that reach `target` before the stop, within the hold."""
    to_target, to_stop = _distance(trade, target), _distance(trade, trade.stop)
    low, high = 0.0, movement.between(trade.starts, trade.ends)
    if not (half := _reaches(to_target, to_stop, high) / 2):
        return trade.ends
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if _reaches(to_target, to_stop, middle) < half else (low, middle)

    start, report = trade.starts, movement.report
    if report and high > Movement(movement.per_minute).between(start, report.at):
        # Whether the report is out is unknown on its own day, so a move then is put after it.
        start, high = report.out_by, high - movement.between(start, report.out_by)
    minutes = max(math.ceil(high / movement.per_minute), 1)
    return min(add_trading_time("stock", start, minutes * _MINUTE), trade.ends)


@lru_cache(maxsize=64)
def decayed_until(starts: datetime, ends: datetime, settles: datetime) -> datetime:
    """The calendar time at which an option has used the share of its life that the hold does.

    The pricer counts every minute alike, but an option decays mostly while the market is open. The
    result is before the next open, so that no dividend or report comes in between.
    """
    if not (life := trading_time_between("stock", starts, settles)):
        return ends
    decayed = starts + (settles - starts) * (trading_time_between("stock", starts, ends) / life)
    next_open = next(each.opens for each in sessions_from("stock", ends) if each.opens >= ends)
    return max(ends, min(decayed, next_open - _MINUTE))


def gap_price(trade: Trade, movement: Movement, exit_at: datetime) -> float | None:
    """Where a report before the exit would take the price, if that is past the stop."""
    if (report := movement.report) is None or exit_at < report.at:
        return None
    price = round(trade.entry * math.exp(-trade.sign * math.sqrt(report.variance)), 2)
    return price if trade.sign * (trade.stop - price) > 0 else None


def _distance(trade: Trade, level: float) -> float:
    return abs(math.log(level / trade.entry))


def _reaches(level: float, other: float, variance: float) -> float:
    """The chance of reaching one level before the other, by the method of images."""
    if variance <= 0:
        return 0.0
    scale = math.sqrt(2 * min(variance, _SURELY_OVER * (level + other) ** 2))
    images = [level + 2 * n * (level + other) for n in _REFLECTIONS]
    return sum([math.copysign(math.erfc(abs(each) / scale), each) for each in images])
