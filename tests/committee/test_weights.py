"""The trader's own weights: the call that they make, and cards that stay truthful under them."""

import pytest

from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from shared.config.rules import Rules
from shared.config.rules_file import overlay
from shared.config.weights import CONCERN_COSTS, POINT_WEIGHTS
from shared.core.errors import UserError
from shared.trading.call import features, make_call
from shared.trading.strategies import stamp, strategy_for
from tests.builders import NOW, a_context, a_regime, built
from tests.committee.builders import DOWNTREND, UPTREND, call, long, short, texts
from tests.committee.random_inputs import RandomInputs


def card(tables, signal=None, **facts):
    context = a_context(**{"technicals": UPTREND} | facts)
    rules = overlay(Rules(), tables)
    return build_recommendation(prepare(built(signal or long(score=85), context), rules, NOW))


@pytest.mark.parametrize(
    ("weights", "action"),
    [
        ({}, "TAKE"),
        ({"take_edge": 6.5}, "WATCHING"),
        ({"moving_average": 0}, "WATCHING"),
        ({"moving_average": -1.5}, "PASS"),
        ({"any_alert": -7}, "PASS"),
        ({"moving_average": 0.7, "strong_alert": 0, "take_edge": 2.1}, "TAKE"),
    ],
)
def test_the_weights_decide_the_call(weights, action):
    assert card({"weights": weights}).action == action


def test_a_strategy_can_do_badly_in_one_regime_alone():
    dip = {"weights": {"in_neutral": -9}}
    tables = {"weights": {"strong_alert": 5}, "strategies": {"dip": dip}}
    signal = long(score=85, alert_type="custom", strategy="dip")

    made = card(tables, signal, regime=a_regime("NEUTRAL"))

    assert call(made) == ("PASS", "LOW")  # The desk's 5 and the averages' 3, less 9.
    assert made.seats.ursa.analysis == (
        "The regime is NEUTRAL, which your weights count against this long."
    )
    assert card(tables, signal, regime=a_regime("URSA_MINOR")).action == "TAKE"
    assert card(tables, regime=a_regime("NEUTRAL")).action == "TAKE"


@pytest.mark.parametrize("alert_type", ["custom", "sniper"])
def test_a_strategys_weights_change_nothing_else_about_it(alert_type):
    custom = {"min_score": 90, "hold": "2d", "daily_cap": 1, "weights": {"volume": 3}}
    rules = overlay(Rules(), {"strategies": {"custom": custom}})
    weighted = overlay(rules, {"strategies": {"dip": {"weights": {"rsi": 2}}}})
    signal = long(alert_type=alert_type, strategy="Dip")

    before, after = strategy_for(signal, rules), strategy_for(signal, weighted)

    assert after.weights == {**before.weights, "rsi": 2}
    assert (after.name, after.gates) == (before.name, before.gates)
    assert after.own.daily_cap == before.own.daily_cap
    assert stamp(signal, after) == stamp(signal, before)


def test_a_regimes_weight_counts_in_full_when_it_is_stale_and_the_card_says_that_it_is():
    weights = {"in_neutral": 4, "moving_average": 0}

    made = card({"weights": weights}, long(score=None), regime=a_regime("NEUTRAL", status="stale"))

    assert made.action == "TAKE"
    assert made.seats.toro.analysis.startswith("The regime is NEUTRAL (stale), which your weights")


def test_a_negative_weight_moves_a_fact_to_the_other_seat_and_says_why():
    made = card({"weights": {"moving_average": -2}}, short(score=None), technicals=DOWNTREND)

    assert "is below the 20-day" in made.seats.toro.analysis
    assert made.seats.toro.analysis.endswith("which your weights count against this short.")
    assert made.seats.ursa.analysis == "No fact that your weights count argues for a fall in AMD."
    assert "TORO has the downtrend (by your weights)" in made.seats.pivot.synthesis


def test_a_fact_that_weighs_nothing_is_neither_cited_nor_denied():
    made = card({"weights": {"moving_average": 0, "strong_alert": 4}}, technicals=DOWNTREND)

    assert made.seats.ursa.analysis == "No fact that your weights count argues for a fall in AMD."
    assert "URSA has no answer that your weights count" in made.seats.pivot.synthesis


def test_a_concern_that_costs_nothing_is_listed_but_is_no_objection():
    signal = long(score=85, entry=100, stop=96, targets=(105,))

    made = card({"weights": {"thin_reward": 0}}, signal)

    assert "which is thin" in made.seats.risk.analysis
    assert "thin reward" not in made.seats.pivot.synthesis
    assert "thin reward" in card({}, signal).seats.pivot.synthesis


def test_no_weight_lifts_a_veto():
    assert card({"weights": {"any_alert": 20}}, regime=a_regime(defcon="RED")).action == "PASS"


def test_a_recorded_card_gives_the_call_that_any_other_weights_would_have_made():
    for seed in range(150):
        print(f"{seed=}")
        dice = RandomInputs(seed)
        signal, facts = dice.signal(), dice.facts()
        weights = {name: dice.choice([0, dice.uniform(-5, 5)]) for name in POINT_WEIGHTS}
        weights |= {name: dice.between(0, 5) for name in CONCERN_COSTS}
        weights["take_edge"] = dice.between(0.1, 8)

        record, made = (
            card({}, signal, **facts).evidence,
            card({"weights": weights}, signal, **facts),
        )

        assert made.evidence == record
        assert make_call(record, weights)[:2] == call(made)
        assert all(text.isprintable() for text in texts(made))
        edge = sum(weights[name] * each for name, each in features(record, weights).items())
        assert edge == pytest.approx(make_call(record, weights).edge, abs=1e-8)


@pytest.mark.parametrize(
    ("weights", "problem"),
    [
        ({"rsi": 21}, "rsi must be a number from -20 to 20, not 21"),
        ({"rsi": float("nan")}, "rsi must be a number from -20 to 20, not nan"),
        ({"rsi": "high"}, "rsi must be a number from -20 to 20"),
        ({"thin_reward": -1}, "thin_reward must be a number from 0 to 20"),
        ({"take_edge": 0}, "take_edge must be a number over 0"),
        ({"through_stop": 1}, "unknown key .* through_stop$"),
        ({"brekout": 1}, "did you mean .*breakout"),
        (3, "must be a table of keys"),
    ],
)
def test_a_bad_weight_is_named(weights, problem):
    for tables in ({"weights": weights}, {"strategies": {"dip": {"weights": weights}}}):
        with pytest.raises(UserError, match=problem):
            overlay(Rules(), tables)
