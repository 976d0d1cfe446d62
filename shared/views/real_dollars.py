"""The scorecard's real dollars: trades with a card against those without, and costly habits."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from shared.trading.confidence_intervals import (
    ALPHA,
    Mean,
    Sample,
    adjust_for_multiple_tests,
    difference,
    mean,
    rate,
    sample_of,
)
from shared.views import habits
from shared.views.habits import Results
from shared.views.real_trades import PlanExit, RealTrade
from shared.views.scorecard import Fills, Habit, RealDollars


def score_real_trades(
    trades: Sequence[RealTrade], plans: Mapping[str, PlanExit], since: datetime | None = None
) -> tuple[Fills, RealDollars]:
    """Of the `trades` (oldest first) that were opened at `since` or later.

    `plans` has the graded cards, by signal id.
    """

    def in_period(results: Results) -> Results:
        return [each for each in results if each[0].opened.at >= since] if since else results

    every = in_period([(each, each.profit_usd) for each in trades])
    carded = [each for each in every if each[0].signal_id]
    others = [each for each in every if not each[0].signal_id]
    found = {
        "past_stop": _habit(in_period(habits.held_past_the_stop(trades, plans))),
        "after_loss": _habit(*map(in_period, habits.after_a_loss(trades))),
        "oversizing": _habit(*map(in_period, habits.oversized(trades))),
        "cutting_winners": _habit(in_period(habits.cut_winners(trades, plans))),
    }
    totals, edge = [_totals(each) for each in (every, carded, others)], _compare(carded, others)
    # As with R, comparisons are a family of their own, so that a good year proves no habit.
    means = adjust_for_multiple_tests((each.mean_usd for each in totals), ALPHA)
    compared = adjust_for_multiple_tests([edge, *(each.usd for each in found.values())], ALPHA)
    whole, with_card, without = (replace(each, mean_usd=means[each.mean_usd]) for each in totals)
    judged = {name: replace(each, usd=compared[each.usd]) for name, each in found.items()}
    return whole, RealDollars(with_card, without, compared[edge], judged)


def _totals(results: Results) -> Fills:
    closed = _closed(results)
    sample = _sample(closed)
    wins = Counter(trade.opened.day for trade, usd in closed if usd > 0)
    hits = sample._replace(
        totals={day: wins[day] for day in sample.counts}, squares=wins.total(), cubes=wins.total()
    )
    return Fills(
        closed=len(closed),
        open=len(results) - len(closed),
        win_rate=rate(hits),
        mean_usd=mean(sample, 2 * max((abs(usd) for _, usd in closed), default=0)),
        total_usd=round(sample.total, 2),
    )


def _habit(results: Results, compared_with: Results | None = None) -> Habit:
    """With nothing to compare with, each result is already a difference."""
    closed = _closed(results)
    if compared_with is None:
        usd = mean(_sample(closed), _swing(closed))
    else:
        usd = _compare(closed, compared_with)
    cost_usd = None if usd.value is None else round(-usd.value * len(closed), 2) + 0.0
    return Habit(len(closed), len(results) - len(closed), usd, cost_usd)


def _compare(first: Results, second: Results) -> Mean:
    first, second = _closed(first), _closed(second)
    return difference(_sample(first), _sample(second), _swing(first + second))


def _closed(results: Results) -> Results:
    return [each for each in results if each[0].closed]


def _sample(closed: Results) -> Sample:
    days = [trade.opened.day for trade, _ in closed]
    holds = (trade.closed.day - trade.opened.day + 1 for trade, _ in closed if trade.closed)
    return sample_of(days, [usd for _, usd in closed], holds)


def _swing(results: Results) -> float:
    """How far off a result that has not been seen yet is taken to be: twice the typical one."""
    return 2 * math.hypot(*(usd for _, usd in results)) / math.sqrt(len(results) or 1)
