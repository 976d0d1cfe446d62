"""Seeded records for `tune`, whose true edge is known.

Prices are fair games that share a market factor, so open trades win and lose together. The regime
and the evidence come from earlier prices, as the desk's do, and the real gates judge each alert.
"""

import dataclasses
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec.structs import replace

from services.gatekeeper.decide import add_admission, day_so_far, judge_signal
from services.replay.record import Record
from shared.config.rules import Rules, StrategyRules
from shared.config.settings import read_settings
from shared.events.outcomes import Grade, Levels, SignalGraded
from shared.events.recommendations import Evidence, EvidencePoint
from shared.events.verdicts import SignalAdmitted
from shared.market.source import Bar
from tests.builders import a_regime, a_signal, recommended
from tests.replay.past import WARM_UP_DAYS, Past, sessions
from tests.replay.runs import backtest

BIASES = ("URSA_MAJOR", "URSA_MINOR", "NEUTRAL", "TORO_MINOR", "TORO_MAJOR")
REGIMES = {"bearish": BIASES[:2], "neutral": BIASES[2:3], "bullish": BIASES[3:]}
_STEPS = 20  # In a hold.
_STEP_R = 0.32  # As with the default stop of 1.5 ATRs, in a hold of ten bars.
_OVERSHOOT_R = 0.58 * _STEP_R  # On average. An exit is at the step's price, to keep the game fair.
_OPEN = datetime(2019, 1, 7, 15, tzinfo=UTC)  # A Monday.
_LEVELS = Levels(entry=100, stop=99, targets=(102,), source="card")


@dataclasses.dataclass(frozen=True)
class World:
    alerts: int = 2000
    days: int = 500
    hold: float = 10  # Sessions.
    strategies: int = 3
    tickers: int = 30
    correlation: float = 0.5
    shorts: float = 0.5
    target_r: float = 2  # As the desk's default levels have it.
    drift_r: float = 0.0  # What a long makes in a whole hold, and a short loses.
    least_score: int = 60  # The default gate passes 60.
    edge_r: float = 0.0  # Of the first strategy, while `regime` holds.
    regime: str = "bullish"
    call: str | None = None  # What the default weights make of those alerts: mostly TAKE or PASS.

    @property
    def rules(self):
        hold = f"{self.hold}d" if self.hold >= 1 else f"{round(self.hold * 390)}m"
        entry = StrategyRules(hold=hold, against_bias=True)
        return Rules(strategies={f"s{n}": entry for n in range(self.strategies)})


def record_of(world, seed):
    rng = np.random.default_rng(seed)
    per_day, count = _STEPS / world.hold, world.alerts
    warm_up = max(round(20 * per_day), 4 * _STEPS)
    length = warm_up + round(world.days * per_day) + _STEPS + 1
    market, own = rng.normal(size=length), rng.normal(size=(world.tickers, length))
    moves = world.correlation**0.5 * market + (1 - world.correlation) ** 0.5 * own
    prices = (_STEP_R * moves + world.drift_r / _STEPS).cumsum(axis=1)  # In R.

    steps = np.sort(rng.integers(warm_up, length - _STEPS - 1, count))
    tickers, strategies = (rng.integers(0, n, count) for n in (world.tickers, world.strategies))
    if world.tickers == world.strategies:  # Each has its own.
        tickers = strategies
    sides = np.where(rng.random(count) < world.shorts, -1, 1)
    paths = prices[tickers[:, None], steps[:, None] + np.arange(_STEPS + 1)]
    paths = (paths[:, 1:] - paths[:, :1]) * sides[:, None]
    is_over = (paths <= _OVERSHOOT_R - 1) | (paths >= world.target_r - _OVERSHOOT_R)
    is_over[:, -1] = True
    lasts = is_over.argmax(axis=1)
    r = paths[np.arange(count), lasts]

    month, level = round(20 * per_day), market.cumsum()
    opens = np.maximum(steps - (steps - warm_up) % max(round(per_day), 1), month)
    trend = (level[opens] - level[opens - month]) / month**0.5
    biases = np.array(BIASES)[np.digitize(trend, (-1, -0.43, 0.43, 1))]
    has_edge = (strategies == 0) & np.isin(biases, REGIMES[world.regime])
    r[has_edge & (rng.random(count) < world.edge_r / world.target_r)] = world.target_r
    pasts = [prices[tickers, steps] - prices[tickers, steps - n] for n in (10, 30, 80)]
    averages = np.sign(pasts).sum(axis=0) * sides

    def time_of(step):
        day, part = divmod((step - warm_up) / per_day, 1)
        return _OPEN + timedelta(days=day // 5 * 7 + day % 5, hours=5 * part)

    rules, events, day, card = world.rules, [], None, recommended()
    for n, draws in enumerate(rng.random((count, 8)).tolist()):
        at, regime = time_of(int(steps[n])), a_regime(str(biases[n]))
        signal = a_signal(
            f"T{tickers[n]}",
            "BULLISH" if sides[n] > 0 else "BEARISH",
            id=f"sig_{n}",
            alert_type="custom",
            strategy=f"s{strategies[n]}",
            score=round(world.least_score + draws[0] * (95 - world.least_score)),
            fired_at=at,
        )
        if day is None or day.now.date() != at.date():
            day = day_so_far(at, regime, [], rules)
        day = day._replace(now=at, regime=regime)
        events.append(verdict := judge_signal(signal, day, rules))
        signal = verdict.signal
        if isinstance(verdict, SignalAdmitted):
            add_admission(verdict, day, rules)
            call = world.call if strategies[n] == 0 and has_edge[n] else None
            evidence = _evidence(signal, regime.bias, float(averages[n]), draws[1:], call)
            events.append(replace(card, at=at, signal=signal, evidence=evidence))
        ends, result = time_of(int(steps[n] + lasts[n] + 1)), "WIN" if r[n] > 0 else "LOSS"
        grade = Grade(result=result, r=float(r[n]), levels=_LEVELS, known_at=ends)
        events.append(SignalGraded(at=ends, signal=signal, grade=grade))
    return Record(events, rules)


def _evidence(signal, bias, averages, draws, call):
    side = 1 if signal.direction == "BULLISH" else -1
    grade = "strong" if signal.score >= 80 else "good" if signal.score >= 70 else "fair"
    points = {f"{grade}_alert": 1, "any_alert": 1, f"in_{bias.lower()}": 1, "in_green": 1}
    points["moving_average"] = {None: averages, "TAKE": 3, "PASS": -3}[call]
    if bias != "NEUTRAL":
        points[f"{bias[5:].lower()}_bias"] = side if bias.startswith("TORO") else -side
    for name, draw in zip(("rsi", "breakout", "volume", "relative_strength"), draws, strict=False):
        if draw < 0.4:
            points[name] = 1 if draw < 0.22 else -1
    kinds = ("thin_reward", "target_behind_level", "chasing")
    concerns = tuple(kind for kind, draw in zip(kinds, draws[4:], strict=True) if draw < 0.1)
    return Evidence(
        points=tuple(EvidencePoint(*each) for each in points.items()), concerns=concerns
    )


async def backtest_of(world, seed, folder):
    """The record of a real backtest with no edge, on daily bars. Alerts fire at the close."""
    rng, hours = np.random.default_rng(seed), sessions(WARM_UP_DAYS + world.days + 30)
    shape = (len(hours), 13)
    market, own = rng.normal(size=shape), rng.normal(size=(world.tickers, *shape))
    moves = world.correlation**0.5 * market + (1 - world.correlation) ** 0.5 * own
    names, bars = [f"Z{chr(65 + n // 26)}{chr(65 + n % 26)}" for n in range(world.tickers)], {}
    for name, steps in (*zip(names, 0.004 * moves, strict=True), ("SPY", 0.002 * market)):
        days = (200 * (1 + steps).cumprod()).reshape(shape).round(2).tolist()
        bars[name] = [
            Bar(*span, day[0], max(day), min(day), day[-1])
            for span, day in zip(hours, days, strict=True)
        ]
    alerts = [
        {
            "ticker": (ticker := names[rng.integers(world.tickers)]),
            "strategy": f"s{rng.integers(world.strategies)}",
            "direction": "SHORT" if rng.random() < world.shorts else "LONG",
            "score": int(rng.integers(world.least_score, 96)),
            "price": bars[ticker][day].close,
            "timenow": (hours[day].closes + timedelta(seconds=1 + n % 50)).isoformat(),
        }
        for n, day in enumerate(WARM_UP_DAYS + rng.integers(world.days, size=world.alerts))
    ]
    file, bars_folder = Past(bars, alerts).save(folder)
    env = {"COMMITTEE_DATA_DIR": str(folder), "COMMITTEE_MARKET_DATA": str(bars_folder)}
    settings = read_settings(env).checked().with_rules(world.rules)
    return Record((await backtest(file, settings)).events, world.rules)


def regraded(record, new_r):
    def change(event):
        is_trade = isinstance(event, SignalGraded) and event.grade.r is not None
        return replace(event, grade=replace(event.grade, r=new_r(event))) if is_trade else event

    return Record([change(each) for each in record.events])


def with_edge(record, world, seed):
    """Plant the world's edge in a record that has none, by turning some trades into winners."""
    rng, biases = np.random.default_rng(seed), {v.subject: v.regime.bias for v in record.verdicts}

    def new_r(event):
        has_edge = event.signal.strategy == "s0" and biases[event.subject] in REGIMES[world.regime]
        wins = has_edge and rng.random() < world.edge_r / world.target_r
        return world.target_r if wins else event.grade.r

    return regraded(record, new_r)


def finds_edge(world, tuning):
    """It says `better`, and proposes a change for the strategy that has the edge."""
    strategy = "s0" if world.strategies > 1 else None
    return any(each.strategy == strategy for each in tuning.changes)
