"""Seeded markets whose true mean R is known, and the graded signals of a desk that trades them.

Prices move in steps of a quarter of an R. At each step a ticker follows the market or goes its own
way, so trades that are open together win and lose together. With no drift a price is a fair game,
and the true mean of every row and every comparison is exactly zero.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

import numpy as np
from msgspec import structs

from shared.trading.confidence_intervals import day_of
from shared.views.scorecard_signals import Idea, SignalPath

STEP_R = 0.25
HOLD = 10  # Sessions.
_MONDAY = date(2024, 1, 1)


@dataclass(frozen=True)
class World:
    days: int = 60
    arrivals: str = "steady"  # Five a day; or `busy`, `sparse` or `bursty`.
    shorts: float = 0.0  # The share of trades.
    correlation: float = 0.6  # Of two tickers' moves.
    steps: int = 8  # In a session. With 8 a trade lasts about four sessions, with 2 about nine.
    target_r: float = 2.0
    stop_r: float = 1.0  # Both far away, and every trade lasts the full ten sessions.
    storms: bool = False  # Calm and wild months, and gaps through the stop.
    follows_trend: bool = False  # The gates and the calls go by the market's last month.
    drift: float = 0.0  # The share of steps that go the trade's way, whatever the market does.


def trades(world, rng):
    """Each trade's first and last session, its R, whether it won, and the market's trend."""
    starts = np.repeat(np.arange(world.days), _arrivals(world, rng))
    length, shape = (world.days + HOLD + 1) * world.steps, (len(starts), HOLD * world.steps)
    first = starts * world.steps + rng.integers(world.steps, size=len(starts))
    times = first[:, None] + np.arange(shape[1])
    follows = rng.random(shape) < world.correlation**0.5
    market = rng.choice((-1, 1), length)
    moves = np.where(follows, market[times], rng.choice((-1, 1), shape))
    moves *= np.where(rng.random((len(starts), 1)) < world.shorts, -1, 1)
    moves[rng.random(shape) < world.drift] = 1
    if world.storms:
        moves *= _sizes(world, length, rng)[times]
    path = moves.cumsum(axis=1) * STEP_R
    is_over = (path <= -world.stop_r) | (path >= world.target_r)
    is_over[:, -1] = True
    rows, last = np.arange(len(starts)), is_over.argmax(axis=1)
    r = path[rows, last]
    month, level = 20 * world.steps, np.append(0, market.cumsum())
    trend = (level[first] - level[np.maximum(first - month, 0)]) / month**0.5  # In deviations.
    return starts, times[rows, last] // world.steps, r, r >= world.target_r, trend


@cache
def truth(world):
    """The mean R and the win rate in the long run, from 200,000 unrelated trades."""
    unrelated = replace(world, days=2000, arrivals="steady", correlation=0)
    runs = [trades(unrelated, np.random.default_rng(seed))[2:4] for seed in range(20)]
    mean_r, win_rate = np.mean(runs, axis=(0, 2))
    return (float(mean_r) if world.drift else 0.0), float(win_rate)


def ideas(world, seed, days=None):
    """After `days`, or the last day, when some are still open. No choice has any skill."""
    days = days or world.days
    rng = np.random.default_rng(seed)
    starts, ends, rs, wins, trends = (each.tolist() for each in trades(world, rng))
    biases = _regimes(("URSA_MINOR", "NEUTRAL", "TORO_MINOR"), world.days, rng)
    defcons = _regimes(("GREEN", "GREEN", "YELLOW", "ORANGE"), world.days, rng)
    draws = rng.random((len(starts), 7)).tolist()
    found = []
    for start, end, r, won, trend, draw in zip(starts, ends, rs, wins, trends, draws, strict=True):
        if start >= days:
            break
        is_graded = end < days
        result = "WIN" if won else "LOSS" if r <= -1 else "EXPIRED"
        signal_path = _signal_path(
            biases[start], defcons[start], result if is_graded else "PENDING", draw
        )
        if world.follows_trend:
            signal_path = _by_trend(signal_path, trend + draw[6] - 0.5)
        at = datetime.combine(_date(start), time(15), UTC)
        idea = Idea(at, day_of(at), signal_path)
        idea.revision, idea.slip_r = int(signal_path.is_admitted), (draw[6] - 0.5) / 5
        if is_graded:
            idea.r, idea.ended = r, _date(end)
        found.append(idea)
    return found


def _arrivals(world, rng):
    if world.arrivals == "bursty":  # Runs of about three days, with a trickle between them.
        is_on = np.convolve(rng.random(world.days) < 0.07, np.ones(3), "same") > 0
        return rng.poisson(np.where(is_on, rng.lognormal(2.5, 0.8, world.days), 0.3))
    if world.arrivals == "sparse":
        return rng.poisson(0.4, world.days)
    return np.full(world.days, {"steady": 5, "busy": 20}[world.arrivals])


def _sizes(world, length, rng):
    """How far each step goes: often nowhere in a calm month, and now and then a whole R or two."""
    activity = np.repeat(_regimes((0.25, 0.5, 1), length // world.steps, rng), world.steps)
    gaps = np.where(rng.random(length) < 0.01, rng.integers(4, 9, length), 1)
    return gaps * (rng.random(length) < activity)


def _regimes(names, days, rng):
    """One for each day. Each lasts about a month."""
    changes = (rng.random(days) < 0.05).cumsum()
    return rng.choice(names, days + 1)[changes].tolist()


def _signal_path(bias, defcon, result, draw):
    def pick(n, *names):
        return names[int(draw[n] * len(names))]

    kind = pick(0, "cta_scanner", "cta_scanner", "sniper", "scout", "exhaustion")
    if gate := pick(1, *[""] * 7, "score", "score", "age", "daily_cap", "bias_alignment"):
        return SignalPath(kind, bias, defcon, gate, result=result)
    return SignalPath(
        kind,
        bias,
        defcon,
        is_admitted=True,
        action=pick(2, "TAKE", "TAKE", "PASS", "WATCHING"),
        conviction=pick(3, "HIGH", "MEDIUM", "MEDIUM", "LOW"),
        made_by=pick(4, "rules", "models"),
        answer=pick(5, "TAKE", "TAKE", "PASS", "UNANSWERED"),
        result=result,
    )


def _by_trend(signal_path, trend):
    if trend < -0.5:
        return SignalPath(
            signal_path.alert_type,
            "URSA_MINOR",
            signal_path.defcon,
            "bias_alignment",
            result=signal_path.result,
        )
    action = signal_path.action and ("TAKE" if trend > 0.5 else "WATCHING")
    return structs.replace(
        signal_path, bias="TORO_MINOR" if trend > 0.5 else "NEUTRAL", action=action
    )


def _date(session):
    return _MONDAY + timedelta(weeks=session // 5, days=session % 5)
