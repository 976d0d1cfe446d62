"""Seeded markets whose true mean R is known, and the graded signals of a desk that trades them.

Prices move in steps of a quarter of an R. At each step a ticker follows the market or goes its own
way, so trades that are open together win and lose together. With no drift a price is a fair game,
and the true mean of every row and every comparison is exactly zero.
A trade with a longer hold takes as many steps, each of them slower, and so has a wider stop.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import structs

from shared.trading.confidence_intervals import day_of
from shared.views.scorecard_signals import Idea, SignalPath

STEP_R = 0.25
HOLD = 10  # Sessions, unless a strategy has another.
RANDOM_ENTRIES = 5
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
    holds: tuple[float, ...] = (HOLD,)  # Each strategy's, in sessions.
    shares: tuple[float, ...] | None = None  # Each strategy's share of the signals, if uneven.
    tickers: int = 1
    rise: float = 0.0  # The share of steps that go up for every ticker, with a signal or without.


class Trades(NamedTuple):
    """Arrays with one item for each trade."""

    start: np.ndarray  # A session.
    end: np.ndarray  # In sessions, with a fraction.
    r: np.ndarray
    won: np.ndarray
    trend: np.ndarray  # The market's last month, in deviations.
    strategy: np.ndarray
    side: np.ndarray
    random_r: np.ndarray  # From entries in the ten sessions after its hold, like the auditor's.


def trades(world, rng, random_entries=RANDOM_ENTRIES):
    starts = np.repeat(np.arange(world.days), _arrivals(world, rng))
    count, steps = len(starts), HOLD * world.steps
    strategy = rng.choice(len(world.holds), count, p=world.shares)
    side = np.where(rng.random(count) < world.shorts, -1, 1)
    tick = min(*world.holds, HOLD) / steps  # The market's own step, in sessions.
    stride = np.round(np.array(world.holds) / steps / tick).astype(int)[strategy]
    length = round((world.days + 2 * max(world.holds) + HOLD + 3) / tick)
    level = np.append(0, rng.choice((-1, 1), length).cumsum())
    sizes = _sizes(world, length, rng) if world.storms else np.ones(length)

    def play(first, drift):
        times = first[:, None] + stride[:, None] * np.arange(steps)
        market = np.sign(level[times + stride[:, None]] - level[times])
        luck, follows, rises, helped = rng.random((4, *times.shape), np.float32)
        own = (follows >= world.correlation**0.5) | (market == 0)
        moves = np.where(own, np.where(luck < 0.5, -1, 1), market)
        moves[rises < world.rise] = 1
        moves *= side[:, None]
        moves[helped < drift] = 1
        path = (moves * sizes[times]).cumsum(axis=1) * STEP_R
        is_over = (path <= -world.stop_r) | (path >= world.target_r)
        is_over[:, -1] = True
        last = np.arange(count), is_over.argmax(axis=1)
        return times[last] * tick, path[last]

    first = ((starts + rng.random(count)) / tick).astype(int)
    end, r = play(first, world.drift)
    waits = rng.integers(1, HOLD + 1, (random_entries, count)) / tick
    later = first + stride * steps + waits.astype(int)
    random_r = np.mean([play(each, 0)[1] for each in later], axis=0)
    month = round(20 / tick)
    trend = (level[first] - level[np.maximum(first - month, 0)]) / month**0.5
    return Trades(starts, end, r, r >= world.target_r, trend, strategy, side, random_r)


@cache
def truth(world):
    """The mean R, and the shares that won and that made money, from 200,000 unrelated trades."""
    unrelated = replace(
        world, days=2000, arrivals="steady", correlation=0, holds=(HOLD,), shares=None
    )
    runs = [trades(unrelated, np.random.default_rng(seed), random_entries=1) for seed in range(20)]
    mean_r, *rates = np.mean([(run.r, run.won, run.r > 0) for run in runs], axis=(0, 2)).tolist()
    return mean_r if world.drift or world.rise else 0.0, *rates


def ideas(world, seed, days=None):
    """After `days`, or the last day, when some are still open. No choice has any skill."""
    days = days or world.days
    rng = np.random.default_rng(seed)
    columns = [each.tolist() for each in trades(world, rng)]
    biases = _regimes(("URSA_MINOR", "NEUTRAL", "TORO_MINOR"), world.days, rng)
    defcons = _regimes(("GREEN", "GREEN", "YELLOW", "ORANGE"), world.days, rng)
    draws = rng.random((len(columns[0]), 8)).tolist()
    found = []
    for trade, draw in zip(map(Trades, *columns), draws, strict=True):
        if trade.start >= days:
            break
        is_graded, hold = trade.end < days, world.holds[trade.strategy]
        result = "WIN" if trade.won else "LOSS" if trade.r <= -1 else "EXPIRED"
        signal_path = SignalPath(
            alert_type=_pick(
                draw[0], "cta_scanner", "cta_scanner", "sniper", "scout", "exhaustion"
            ),
            strategy=f"S{trade.strategy}",
            side="long" if trade.side > 0 else "short",
            hold=f"{hold}d" if hold >= 1 else f"{round(hold * 390)}m",
            hold_days=hold * 7 / 5,
            **_choices(draw),
        )
        bias, defcon = biases[trade.start], defcons[trade.start]
        if world.follows_trend:
            bias, signal_path = _by_trend(signal_path, trade.trend + draw[6] - 0.5)
        at, ticker = _time(trade.start), f"T{int(draw[7] ** 2 * world.tickers)}"
        # Each has a timeframe of its own, so that none is a repeat.
        idea = Idea(at, day_of(at), signal_path, ticker, bias, defcon, timeframe=f"{len(found)}m")
        idea.revision, idea.slip_r = int(signal_path.is_admitted), (draw[6] - 0.5) / 5
        if is_graded:
            idea.result, idea.r, idea.ended_at = result, trade.r, _time(int(trade.end))
        if trade.start + 2 * hold + HOLD < days - 1:
            idea.random_r = trade.random_r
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


def _pick(draw, *names):
    return names[int(draw * len(names))]


def _choices(draw):
    if gate := _pick(draw[1], *[""] * 7, "score", "score", "age", "daily_cap", "bias_alignment"):
        return {"gate": gate}
    return {
        "is_admitted": True,
        "action": _pick(draw[2], "TAKE", "TAKE", "PASS", "WATCHING"),
        "conviction": _pick(draw[3], "HIGH", "MEDIUM", "MEDIUM", "LOW"),
        "made_by": _pick(draw[4], "rules", "models"),
        "answer": _pick(draw[5], "TAKE", "TAKE", "PASS", "UNANSWERED"),
    }


def _by_trend(signal_path, trend):
    if trend < -0.5:
        no_card = dict.fromkeys(("action", "conviction", "made_by", "answer"), "")
        stopped = structs.replace(signal_path, gate="bias_alignment", is_admitted=False, **no_card)
        return "URSA_MINOR", stopped
    action = signal_path.action and ("TAKE" if trend > 0.5 else "WATCHING")
    return "TORO_MINOR" if trend > 0.5 else "NEUTRAL", structs.replace(signal_path, action=action)


@cache
def _time(session):
    day = _MONDAY + timedelta(weeks=session // 5, days=session % 5)
    return datetime.combine(day, time(15), UTC)
