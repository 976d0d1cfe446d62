from datetime import timedelta

import pytest

from shared.render.notice_card import notice_card
from shared.render.recommendation_card import recommendation_card
from tests.builders import NOW, a_context, a_regime, a_signal, known, recommended, unknown
from tests.discord_publisher.builders import a_notice, facts, saying


def warnings(made, now=NOW):
    return [line.text for line in recommendation_card(made, now).warnings]


def test_a_card_says_how_old_its_facts_are_when_it_expires_and_who_made_it():
    made = recommended(a_signal(fired_at=NOW - timedelta(minutes=10), timeframe="15m"))

    expected = {
        "Alert": "12m old, fired Tue Mar 10 10:50 ET on the 15m chart",
        "Quote": "100.00 at Tue Mar 10 11:00 ET, 2m old (test)",
        "Regime": "Neutral, DEFCON GREEN, VIX 16",
        "Expires": "Tue Mar 10 15:00 ET",
        "Made by": "rules, with no model",
    }
    assert facts(made, NOW + timedelta(minutes=2)).items() >= expected.items()


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        (unknown(), "unavailable"),
        (
            known(1.08425, status="stale", at=NOW - timedelta(hours=19)),
            "STALE: 1.08425 at Mon Mar 9 16:00 ET, 19h old (test)",
        ),
    ],
)
def test_a_quote_that_is_old_or_missing_is_not_shown_as_fresh(quote, shown):
    assert facts(recommended(context=a_context(quote=quote)))["Quote"] == shown


@pytest.mark.parametrize(("seconds", "shown"), [(900, "100.00"), (901, "STALE: 100.00")])
def test_a_quote_goes_stale_once_its_card_is_delayed_for_15_minutes(seconds, shown):
    assert facts(recommended(), NOW + timedelta(seconds=seconds))["Quote"].startswith(shown)


@pytest.mark.parametrize(
    ("regime", "shown"),
    [
        (
            a_regime("URSA_MAJOR", "RED", status="stale"),
            "STALE: Strongly bearish, DEFCON RED, as of Tue Mar 10 11:00 ET",
        ),
        (a_regime(status="unavailable", at=None), "NOT MEASURED: taken as Neutral, DEFCON GREEN"),
    ],
)
def test_an_uncertain_regime_is_flagged(regime, shown):
    assert facts(recommended(context=a_context(regime=regime)))["Regime"] == shown


def test_the_market_is_closed_in_the_evening_but_not_for_crypto():
    evening = NOW + timedelta(hours=6)

    assert warnings(recommended(at=evening), evening) == ["The market is closed, so prices may gap"]
    assert not warnings(recommended(a_signal(asset="crypto"), at=evening), evening)


def test_a_card_from_before_the_open_says_so_after_it():
    made = recommended(context=a_context(market_closed=True))

    assert warnings(made) == ["The market was closed when the committee ran"]


def test_a_signal_with_no_score_shows_none_and_a_score_of_zero_shows_zero():
    ict = recommended(a_signal(alert_type="ict", score=None, confidence=0.82))

    assert (facts(ict).get("Score"), facts(ict)["Confidence"]) == (None, "0.82")
    assert facts(recommended(a_signal(score=0)))["Score"] == "0"


def test_text_cannot_add_a_line_to_the_setup():
    assert facts(saying("100\nStop: 1"))["Entry"] == "100 Stop: 1"


def test_two_notices_of_one_topic_and_time_can_be_told_apart():
    assert notice_card(a_notice("one")).footer != notice_card(a_notice("two")).footer
