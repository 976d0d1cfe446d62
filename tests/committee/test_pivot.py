import pytest

from tests.builders import a_regime, known
from tests.committee.builders import (
    DOWNTREND,
    NO_PRICES,
    NOTHING_SET_UP,
    UPTREND,
    YESTERDAYS_CLOSE,
    call,
    due,
    held,
    holding,
    long,
    recommend,
    short,
    strong,
)

SNIPER = long(alert_type="sniper", score=None, price=100, stop=98, targets=(103, 106))
BULL_MARKET = a_regime("TORO_MAJOR")


def test_a_strong_aligned_alert_is_a_take():
    made = strong(regime=BULL_MARKET)

    assert call(made) == ("TAKE", "HIGH")
    assert made.seats.pivot.synthesis == (
        "Take the long. TORO has a strong alert, the uptrend and a bullish market bias, "
        "and URSA has no answer in the known facts."
    )
    assert made.seats.pivot.invalidation == (
        "A trade at or below 97.00 kills the long. "
        "A close below the 20-day average (98.00) is the early warning. "
        "Time is up after 10 sessions (Mar 24)."
    )


def test_a_middling_alert_against_the_trend_is_a_pass():
    made = recommend(short(score=64), technicals=UPTREND)

    assert call(made) == ("PASS", "MEDIUM")
    assert "TORO has the uptrend; URSA has only a middling alert." in made.seats.pivot.synthesis


def test_a_real_disagreement_is_named_and_watched():
    made = recommend(long(score=85), technicals=DOWNTREND, regime=BULL_MARKET)

    assert call(made) == ("WATCHING", "MEDIUM")
    assert "but URSA answers with the downtrend" in made.seats.pivot.synthesis


def test_a_newcomers_first_alert_gets_its_levels_and_an_honest_call():
    made = recommend(SNIPER, **NOTHING_SET_UP)

    assert call(made) == ("WATCHING", "LOW")
    assert "All TORO has is a pre-qualified setup." in made.seats.pivot.synthesis
    assert made.seats.pivot.invalidation.startswith("A trade at or below 98.00 kills the long. T")


def test_no_weight_of_evidence_makes_a_take_without_levels():
    made = strong(regime=BULL_MARKET, **NO_PRICES)

    assert made.seats.pivot.action == "WATCHING"
    assert made.seats.pivot.synthesis.startswith("Not yet: there are no levels to trade.")


@pytest.mark.parametrize(("price", "why"), [(98.0, "through the stop"), (103.0, "the target")])
def test_a_plan_that_price_has_moved_past_is_a_pass(price, why):
    made = strong(SNIPER, quote=known(price), regime=BULL_MARKET)

    assert call(made) == ("PASS", "HIGH")
    assert why in made.seats.pivot.synthesis
    assert made.seats.pivot.invalidation.startswith("Already invalid")


def test_a_quote_through_the_stop_of_an_alert_with_no_price_is_a_pass():
    assert call(strong(long(score=85, stop=101))) == ("PASS", "HIGH")


def test_yesterdays_quote_does_not_stop_out_todays_alert():
    made = strong(SNIPER, quote=known(97.5, at=YESTERDAYS_CLOSE, status="stale"))

    assert made.seats.pivot.action == "TAKE"


def test_levels_built_on_a_stale_quote_are_only_watched():
    made = strong(quote=known(100.0, at=YESTERDAYS_CLOSE, status="stale"), regime=BULL_MARKET)

    assert made.seats.pivot.synthesis.startswith("Not yet: there is no current price.")


def test_price_that_has_run_is_not_chased():
    made = strong(long(score=85, price=100, stop=98, targets=(104,)), quote=known(102.0))

    assert made.seats.pivot.action == "WATCHING"
    assert "Wait for it to come back to 100.00." in made.seats.pivot.synthesis


def test_a_plan_that_risks_more_than_it_can_make_is_not_taken():
    made = strong(long(score=85, price=100, stop=96, targets=(102,)), regime=BULL_MARKET)

    assert made.seats.pivot.synthesis.startswith("Not yet: the plan risks more than it can make.")


@pytest.mark.parametrize(("days", "action"), [(0, "WATCHING"), (3, "WATCHING"), (4, "TAKE")])
def test_imminent_earnings_block_a_take(days, action):
    assert strong(ticker_events=known((due(days),))).seats.pivot.action == action


def test_a_side_that_defcon_now_blocks_is_a_pass():
    made = strong(regime=a_regime("TORO_MAJOR", "RED"))

    assert call(made) == ("PASS", "HIGH")
    assert made.seats.pivot.synthesis.startswith("Pass: DEFCON RED now blocks longs.")


def test_defcon_does_not_block_what_the_gate_exempts():
    euro = long("EURUSD", asset="forex", alert_type="ict", score=None, confidence=0.9)

    assert strong(euro, regime=a_regime(defcon="RED")).seats.pivot.action == "TAKE"


def test_small_concerns_add_up_to_prevent_a_take():
    amd = held("AMD")
    overlap = holding(amd, same_ticker=(amd,))
    cpi = known((due(1, "CPI", "economic"),))

    assert strong(SNIPER, **overlap).seats.pivot.action == "TAKE"
    pivot = strong(SNIPER, macro_events=cpi, **overlap).seats.pivot
    assert pivot.action == "WATCHING"
    assert 'RISK objects to the AMD you already hold and "CPI" on Mar 11.' in pivot.synthesis
