from datetime import timedelta

import pytest

from services.committee.rules_seats.reasons import reasons_of
from shared.events.alerts import Breaker
from shared.events.contexts import Fact
from shared.events.regime import Reading
from tests.builders import NOW, a_regime, known
from tests.committee.builders import (
    DOWNTREND,
    NO_PRICES,
    UPTREND,
    YESTERDAYS_CLOSE,
    analyse,
    bars,
    long,
    recommend,
    short,
    texts,
)

PANIC = {
    "regime": a_regime("URSA_MAJOR", "YELLOW", vix=31.44),
    "breakers": known((Breaker(trigger="vix_spike", fired_at=NOW),)),
}


def weights(signal=None, **facts):
    """The weight for a rise and the weight for a fall."""
    points = reasons_of(analyse(signal or long(score=None), **facts))
    return tuple(sum(p.weight for p in points if p.side == side) for side in ("BULLISH", "BEARISH"))


@pytest.mark.parametrize(
    ("alert", "weight"),
    [
        ({"score": 80}, 3),
        ({"score": 79.9}, 2),
        ({"score": 60}, 1),
        ({"score": 59}, 0),
        ({"score": None, "confidence": 0.85, "alert_type": "ict"}, 3),
        ({"score": None, "confidence": 0.7, "alert_type": "ict"}, 1),
        ({"score": 5, "alert_type": "scout_early_warning"}, 2),
        ({"score": 90, "confidence": 0.9, "alert_type": "sniper"}, 3),
    ],
)
def test_an_alert_earns_its_best_point_for_its_own_side(alert, weight):
    assert weights(long(**alert)) == (weight, 0)
    assert weights(short(**alert)) == (0, weight)


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"regime": a_regime("TORO_MAJOR")}, (2, 0)),
        ({"regime": a_regime("URSA_MINOR")}, (0, 1)),
        ({"regime": a_regime(vix=14.9)}, (1, 0)),
        ({"regime": a_regime(vix=20)}, (0, 0)),
        ({"regime": a_regime(vix=25)}, (0, 1)),
        ({"regime": a_regime(defcon="ORANGE")}, (0, 2)),
        ({"regime": a_regime(defcon="RED")}, (0, 3)),
        ({"technicals": UPTREND}, (3, 0)),
        ({"technicals": bars(averages=(101, 102, 90))}, (1, 2)),
        ({"technicals": bars(averages=(99, None, None))}, (1, 0)),
        ({"technicals": bars(averages=(94, 90, 80))}, (3, 2)),
        ({"technicals": bars(averages=(110, 115, 120))}, (4, 3)),
    ],
)
def test_each_fact_weighs_for_the_side_it_favours(facts, expected):
    assert weights(**facts) == expected


def test_toro_argues_for_a_rise_even_when_the_alert_is_a_short():
    seats = recommend(short(score=82), technicals=UPTREND).seats

    assert seats.toro.analysis == (
        "The quote of 100.00 is above the 20-day (98.00), 50-day (95.00) and 200-day (90.00) "
        "averages."
    )
    assert seats.ursa.analysis == "The alert scores 82 out of 100."


def test_a_seat_with_many_facts_cites_them_all_in_three_sentences():
    ursa = recommend(short(), technicals=DOWNTREND, **PANIC).seats.ursa

    assert ursa.analysis.count(". ") == 2
    assert ursa.conviction == "HIGH"
    for fact in ("75", "110.00", "URSA_MAJOR", "YELLOW", "31.4", "vix_spike"):
        assert fact in ursa.analysis


def test_a_seat_with_no_facts_says_so_and_says_when_it_could_not_look():
    assert recommend().seats.ursa.analysis == "No known fact argues for a fall in AMD."
    assert "no price history" in recommend(**NO_PRICES).seats.ursa.analysis


@pytest.mark.parametrize(
    ("ticker", "asset", "against"),
    [
        ("EURUSD", "forex", 0),
        ("BTCUSD", "crypto", 0),
        ("CL1!", "future", 0),
        ("SQQQ", "stock", 0),
        ("VIX", "index", 0),
        ("MES1!", "future", 6),
        ("SPX", "index", 6),
    ],
)
def test_the_equity_regime_applies_only_to_equities(ticker, asset, against):
    assert weights(long(ticker, asset=asset, score=None), **PANIC) == (0, against)


@pytest.mark.parametrize("easing", ["spy_up_2pct", "spy_recovery"])
def test_a_later_breaker_eases_an_earlier_one_unless_that_still_holds(easing):
    earlier = {"trigger": "spy_down_2pct", "fired_at": NOW - timedelta(hours=1)}
    eased = Breaker(trigger=easing, fired_at=NOW)

    assert weights(breakers=known((eased, Breaker(**earlier)))) == (1, 0)
    assert weights(breakers=known((eased, Breaker(**earlier, active=True)))) == (0, 2)


def test_an_unavailable_fact_is_not_cited_even_if_it_carries_a_value():
    dead = Fact(source="test", status="unavailable", value=UPTREND.value)
    regime = a_regime("TORO_MAJOR", vix=12, status="unavailable")

    assert weights(technicals=dead, regime=regime) == (0, 0)


def test_a_pinned_bias_counts_though_the_regime_was_never_measured():
    regime = a_regime("TORO_MAJOR", status="unavailable", bias_source="pin")

    assert "Your pinned bias is strongly bullish" in recommend(regime=regime).seats.toro.analysis


def test_a_stale_fact_is_labelled_and_loses_weight_only_if_it_helps_the_trade():
    regime = a_regime("TORO_MAJOR", "YELLOW", status="stale")

    assert weights(regime=regime) == (1, 1)
    assert recommend(regime=regime).seats.ursa.analysis == "DEFCON is YELLOW (stale)."


def test_a_pin_does_not_freshen_an_old_vix():
    pinned = a_regime(vix=12, bias_source="pin", defcon_source="pin")
    made = recommend(regime=pinned, readings=(Reading(source="upstream", status="stale", vix=12),))

    assert "VIX is calm at 12 (stale)" in made.seats.toro.analysis


@pytest.mark.parametrize("status", ["ok", "stale"])
def test_yesterdays_price_always_carries_its_date(status):
    made = recommend(quote=known(100.0, at=YESTERDAYS_CLOSE, status=status), technicals=UPTREND)

    mentions = [text for text in texts(made) if "100.00" in text]
    assert len(mentions) >= 2
    assert all("Mon Mar 9 16:00 ET" in text for text in mentions)


def test_the_alerts_price_is_used_when_it_is_newer_than_the_quote():
    made = recommend(long(price=101), quote=known(99.0, at=YESTERDAYS_CLOSE))

    assert "The alert's price of 101.00 is above" in made.seats.toro.analysis


def test_a_senders_text_is_quoted_on_one_short_line():
    made = recommend(long(strategy="gap\nand\x1b[2J go" + "!" * 500))

    assert made.seats.toro.analysis.startswith('The alert ("gap and\ufffd[2J go!')
    assert made.seats.toro.analysis.endswith('…") scores 75 out of 100.')


def test_an_ict_alert_is_called_by_its_model():
    ict = long(alert_type="ict", score=None, confidence=0.9, metadata={"ict_model": "CHOCH"})

    assert 'alert ("CHOCH") has 90% confidence' in recommend(ict).seats.toro.analysis
