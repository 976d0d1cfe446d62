"""Concerns from the chart: a level in the target's way, and a stop inside the noise."""

import math
from collections.abc import Iterator

from services.committee.analysis.concerns import Concern
from services.committee.analysis.sizing import stop_distance
from services.committee.evaluation import Evaluation, stale_label
from shared.events.charts import Level
from shared.events.recommendations import Plan
from shared.formats.numbers import show_price
from shared.trading.holding import show_hold
from shared.trading.levels import sessions_a_bar
from shared.trading.timeframes import show_timeframe

# A level matters if several swings turned there, or if its one swing has held for long.
LEVEL_TOUCHES = 2
LEVEL_BARS = 20
LEVEL_REACH_PCT = 75  # Of the way to the first target. A level past that leaves most of the gain.
# In ATRs, for each square root of the hold's bars. A random walk moves this far against a trade
# about seven times in ten.
NOISE_ATRS = 0.25
TIGHT_STOP_ATRS = 0.5  # However short the hold, one ordinary bar can reach this.


def obstacle_concerns(evaluation: Evaluation, plan: Plan) -> Iterator[Concern]:
    yield from _level_in_the_way(evaluation, plan)
    yield from _stop_in_noise(evaluation, plan)


def _level_in_the_way(evaluation: Evaluation, plan: Plan) -> Iterator[Concern]:
    if (chart := evaluation.chart) is None:
        return
    sign, target, mark = evaluation.sign, plan.targets[0], evaluation.latest
    name, levels = ("resistance", chart.resistance) if sign > 0 else ("support", chart.support)
    start = max(sign * plan.entry, sign * (mark.price if mark else plan.entry))
    end = sign * (plan.entry + (target - plan.entry) * LEVEL_REACH_PCT / 100)
    in_the_way = (each for each in levels if start < sign * each.price <= end and _matters(each))
    if (level := next(in_the_way, None)) is None:
        return
    place = f"{name} at {show_price(evaluation.rounded(level.price))}"
    bars = show_timeframe(chart.timeframe)
    why = f"where {level.touches} {bars} swings turned"
    if level.touches < LEVEL_TOUCHES:
        why = f"unbroken for {level.bars_ago} bars of the {bars} chart"
    text = f"the target of {show_price(target)} is behind {place}, {why}"
    text += stale_label(evaluation.is_chart_stale)
    yield Concern("target_behind_level", text, f"the {place}")


def _matters(level: Level) -> bool:
    return level.touches >= LEVEL_TOUCHES or level.bars_ago >= LEVEL_BARS


def _stop_in_noise(evaluation: Evaluation, plan: Plan) -> Iterator[Concern]:
    if (atr := evaluation.atr) is None:
        return
    signal, distance = evaluation.signal, float(stop_distance(plan))
    bars = evaluation.hold_sessions / sessions_a_bar(signal.asset, evaluation.timeframe)
    if distance < atr * max(NOISE_ATRS * math.sqrt(bars), TIGHT_STOP_ATRS * min(bars, 1)):
        text = (
            f"the stop is {show_price(distance)} away, inside the noise for a hold of "
            f"{show_hold(evaluation.hold)}, given {evaluation.atr_text}"
        )
        yield Concern("stop_in_noise", text, "a stop inside the noise")
