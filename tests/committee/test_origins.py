"""Signals that come from the trader: reviews and confirmed whales."""

from datetime import timedelta

import pytest

from shared.events.alerts import Override, WhaleEvidence
from shared.events.base import Requester
from tests.builders import NOW, a_regime, unknown
from tests.committee.builders import NOTHING_SET_UP, long, recommend, texts

TRADER = Requester(surface="cli", user_id="nick")


def test_a_review_of_a_blocked_side_is_a_pass_that_was_never_admitted():
    signal = long(override=Override(by=TRADER, of="sig_rejected"))

    made = recommend(signal, regime=a_regime(defcon="RED"))

    assert made.action == "PASS"
    assert "DEFCON RED blocks longs, and your review skipped the gates." in made.seats.risk.analysis
    assert not any("admitted" in text or "now blocks" in text for text in texts(made))


def test_the_price_of_an_old_alert_that_is_reopened_is_not_shown_as_current():
    override, fired_at = Override(by=TRADER, of="sig_rejected"), NOW - timedelta(hours=3)

    made = recommend(long(price=101, fired_at=fired_at, override=override), quote=unknown())

    assert "The alert is 3h old." in made.seats.risk.analysis
    assert "alert's price of 101.00 (Tue Mar 10 08:00 ET)" in made.seats.toro.analysis


@pytest.mark.parametrize("facts", [{}, {"technicals": unknown()}, NOTHING_SET_UP])
def test_the_traders_own_idea_is_never_called_an_alert(facts):
    made = recommend(long(alert_type="custom", score=None, override=Override(by=TRADER)), **facts)

    assert "You asked for this review, so no gate was applied." in made.seats.risk.analysis
    assert [text for text in texts(made) if "alert" in text] == []


@pytest.mark.parametrize("confidence", [None, 0.7, 0.9])
def test_a_whale_is_cited_as_confirmed_by_the_trader_alone(confidence):
    whale = WhaleEvidence(
        alert_id="w1",
        fired_at=NOW - timedelta(minutes=12),
        confirmed_at=NOW,
        image="0" * 64 + ".png",
        description="9,000 calls swept",
    )

    made = recommend(
        long(alert_type="whale_flow_confirmed", score=None, confidence=confidence, whale=whale)
    )

    assert (
        "whale alert fired Tue Mar 10 10:48 ET and you confirmed it 12m later, "
        "with a screenshot that the rules cannot read."
    ) in made.seats.toro.analysis
    assert not any("9,000" in text for text in texts(made))
