"""A backtest stores what the live workers store, to the byte, given the same alerts and bars."""

import json
from datetime import datetime, timedelta
from itertools import cycle

import msgspec
import pytest

from shared.events.alerts import SignalReceived
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import CardExpired
from shared.events.lessons import LessonLearned
from shared.events.lookups import VolatilityRecorded
from shared.events.outcomes import BaselineMeasured, GradePending, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import BreakerStored, SignalRejected, Verdict
from shared.events.whales import WhaleEvent, WhaleExpired, WhaleMerged
from tests.auditor.bars import BELL, QUIET, daily
from tests.auditor.option_trades import EXPIRY, a_folder, hours
from tests.options.binomial import tree_chain
from tests.replay.past import WARM_UP_DAYS, made_up_past
from tests.replay.runs import backtest, live_events, only

IN_ORDER = (Verdict, RecommendationMade, SignalGraded, LessonLearned)
IN_ANY_ORDER = (WhaleEvent, CardExpired, BaselineMeasured, EntryDeadLettered)

RULES = """
[gates]
daily_cap = 6
[risk]
account_size = 50000
[strategies.dip]
hold = "3d"
style = "reversion"
against_bias = true
daily_cap = 1
[strategies.scalp]
hold = "2h"
sides = ["long"]
"""


@pytest.fixture
def both_ways(redis_url, namespace, make_settings):
    async def both_ways(file, bars, **variables):
        settings = make_settings(COMMITTEE_MARKET_DATA=bars, **variables)
        run = await backtest(file, settings)
        live = await live_events(file, settings, redis_url, namespace, run.ended_at)
        for kind in IN_ORDER:
            assert encoded(only(kind, run.events)) == encoded(only(kind, live))
        for kind in IN_ANY_ORDER:
            ours, theirs = (encoded(only(kind, each)) for each in (run.events, live))
            assert sorted(ours, key=str) == sorted(theirs, key=str)
        volatility = only(VolatilityRecorded, run.events)  # None is needed after the last alert.
        assert volatility == only(VolatilityRecorded, live)[: len(volatility)]
        assert why_ungraded(run.events) == why_ungraded(live)
        return run.events

    return both_ways


def encoded(events):
    """Without a card's lessons: they name tickers and dates, so a backtest's models get none."""
    found = json.loads(msgspec.json.encode(events))
    for each in found:
        each.get("context", {}).get("hindsight", {}).pop("notes", None)
    return found


def why_ungraded(events):
    graded = {each.subject for each in only(SignalGraded, events)}
    return {e.subject: e.reason for e in only(GradePending, events) if e.subject not in graded}


def varied_past(bars_a_day):
    past = made_up_past(days=5, a_day=14, tickers=4, bars_a_day=bars_a_day)
    kinds = [
        {"score": 90},
        {"strategy": "dip", "score": 85, "timeframe": "1D"},
        {},
        {"strategy": "scalp", "score": 95, "timeframe": "30"},
        {"score": 90, "price": None},
        {"alert_type": "whale"},
        {"score": 95, "timeframe": "60"},
    ]
    for number, (alert, kind) in enumerate(zip(past.alerts, cycle(kinds))):
        step = alert["price"] * (0.01 if alert["direction"] == "LONG" else -0.01)
        levels = {"stop": alert["price"] - step, "target": alert["price"] + 2 * step}
        alert |= (levels if number % 3 else {}) | kind
    first, whale = past.alerts[0], past.alerts[5]
    past.alerts.extend(
        [
            first,  # A resend.
            later(first, 300),
            later(whale, 120),
            later(first, 10) | {"ticker": "NOBARS"},
            later(first, 20) | {"direction": "EXIT"},
            {
                "alert_type": "circuit_breaker",
                "trigger": "spy_down_1pct",
                "timenow": whale["timenow"],
            },
        ]
    )
    panic = (WARM_UP_DAYS + 3) * bars_a_day - 1
    past.bars["VIX"][panic] = past.bars["VIX"][panic]._replace(high=50, close=50)
    return past


def later(alert, seconds):
    at = datetime.fromisoformat(alert["timenow"]) + timedelta(seconds=seconds)
    return alert | {"timenow": at.isoformat()}


@pytest.mark.parametrize("bars_a_day", [1, 13], ids=["daily bars", "half-hour bars"])
async def test_varied_alerts_get_the_same_verdicts_calls_and_grades(
    both_ways, tmp_path, bars_a_day
):
    past = varied_past(bars_a_day)
    (rules := tmp_path / "rules.toml").write_text(RULES)

    events = await both_ways(*past.save(tmp_path), COMMITTEE_RULES=rules)

    gates = {each.gate for each in only(SignalRejected, events)}
    assert gates >= {"score", "sides", "duplicate", "daily_cap", "strategy_cap", "defcon"}
    assert len(only(SignalReceived, events)) == len(past.alerts) - 3
    cards = only(RecommendationMade, events)
    assert {each.signal.strategy_name for each in cards} > {"dip", "scalp"}
    assert len({each.action for each in cards}) > 1
    assert any(each.context.hindsight.on_ticker for each in cards)
    for kind in BreakerStored, WhaleMerged, WhaleExpired, BaselineMeasured, GradePending:
        assert only(kind, events)


async def test_a_chain_gives_the_same_structure_volatility_and_option_grade(both_ways, tmp_path):
    bars = daily(QUIET, QUIET, (100, 104.5, 99.5, 104.1), (104,) * 4)
    times = [(BELL, 100, 0.3), (hours(1).closes, 100, 0.35), (hours(2).closes, 104.1, 0.25)]
    chains = [
        (at, tree_chain(price, at, [EXPIRY], range(90, 112), iv, spread=0.04))
        for at, price, iv in times
    ]
    alert = {"ticker": "ACME", "side": "buy", "score": 80, "price": 100, "stop": 98, "target": 104}
    lines = (json.dumps(alert | {"timenow": str(at)}) + "\n" for at, *_ in times[:2])
    (file := tmp_path / "alerts.jsonl").write_text("".join(lines))

    events = await both_ways(file, a_folder(tmp_path, bars, *chains))

    assert all(each.options.candidates for each in only(RecommendationMade, events))
    assert len([each for each in only(SignalGraded, events) if each.option]) == 2
    assert only(VolatilityRecorded, events)
