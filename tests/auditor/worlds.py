"""Seeded markets with a drift, and strategies that may have a planted edge in them."""

import math
import random
from statistics import fmean, stdev

from services.auditor.baseline import entries_window, measure, plan_entries
from shared.market.bars import closed_after
from shared.market.source import Bar, BarWindow
from tests.auditor.bars import a_long, graded
from tests.replay.past import sessions

SWING = 0.01  # A day's standard deviation.
DRIFT = 0.002  # A day's. It is steep, so that every long looks good.
HOLD = 5
STRATEGIES = {
    "dip": lambda closes, dice: closes[-1] < closes[-4] * 0.99,
    "breakout": lambda closes, dice: closes[-1] > max(closes[-11:-1]) * 1.005,
    "random": lambda closes, dice: dice.random() < 0.2,
}


def a_world(seed, strategy, days, edge=0.0, rest=1):
    """Bars, and the days on which the strategy fired. `edge` is added to the hold's daily drift.

    It fires at most once in `rest` days. Prices and signals do not share their dice.
    """
    dice, picks = random.Random(seed), random.Random(f"picks {seed}")
    bars, closes, fired = [], [100.0], []
    for day, hours in enumerate(sessions(days + 30)):
        drift = DRIFT + (edge if fired and day - fired[-1] <= HOLD else 0)
        path = [closes[-1]]
        for _ in range(4):
            path.append(path[-1] * math.exp(dice.gauss(drift / 4, SWING / 2)))
        bars.append(Bar(*hours, path[0], max(path), min(path), path[-1]))
        closes.append(path[-1])
        is_rested = not fired or day - fired[-1] >= rest
        if 10 <= day < days and is_rested and STRATEGIES[strategy](closes, picks):
            fired.append(day)
    return bars, fired


def results(bars, fired, name):
    """Each signal's R, and that of its random entries."""
    for day in fired:
        at, price = bars[day].closes_at, bars[day].close
        levels = {"price": price, "stop": price * 0.98, "targets": (price * 1.04,)}
        signal = a_long(id=f"{name}-{day}", fired_at=at, hold=f"{HOLD}d", **levels)
        now = bars[day + 29].closes_at
        grade = graded(signal, bars[day : day + HOLD + 1], now=now, knows_splits=True)
        window = entries_window(entries := plan_entries(signal, grade))
        after = BarWindow([], closed_after(bars, window.starts_at, now))
        yield grade.r, measure(entries, window, after, now).r


def study(strategy, worlds, days, **options):
    """The mean R of signals, of random entries, and the standard error of their difference."""
    found = [list(results(*a_world(n, strategy, days, **options), n)) for n in range(worlds)]
    pairs = [pair for world in found for pair in world]
    own, baseline = (fmean(column) for column in zip(*pairs, strict=True))
    spread = [sum(r - other - (own - baseline) for r, other in world) for world in found]
    return own, baseline, stdev(spread) * math.sqrt(worlds) / len(pairs)
