"""Conviction is the strength of the evidence, and only a gap that bears on the trade limits it."""

import pytest

from services.projector.log_lines import recommendation_line
from shared.events.recommendations import Completeness
from shared.render.recommendation_card import recommendation_card
from shared.views.regime import NEVER_MEASURED
from tests.builders import NOW, a_regime, known, unknown
from tests.committee.builders import (
    DOWNTREND,
    NO_PRICES,
    UPTREND,
    YESTERDAYS_CLOSE,
    call,
    due,
    long,
    recommend,
    strong,
)

BULL, BEAR = a_regime("TORO_MAJOR"), a_regime("URSA_MAJOR")
LEVELS = {"score": 85, "price": 100, "stop": 96, "targets": (108,)}


def data_line(made):
    card = recommendation_card(made, NOW)
    return next(line.text for line in card.figures if line.label == "Data")


@pytest.mark.parametrize(
    ("score", "trend", "regime", "expected"),
    [
        (85, UPTREND, BULL, ("TAKE", "HIGH")),
        (None, UPTREND, BULL, ("TAKE", "MEDIUM")),
        (85, DOWNTREND, BULL, ("WATCHING", "MEDIUM")),
        (None, UPTREND, BEAR, ("WATCHING", "LOW")),
        (None, DOWNTREND, BULL, ("PASS", "LOW")),
        (85, DOWNTREND, BEAR, ("PASS", "MEDIUM")),
        (None, DOWNTREND, BEAR, ("PASS", "HIGH")),
    ],
)
def test_conviction_says_how_one_sided_the_evidence_is(score, trend, regime, expected):
    assert call(recommend(long(score=score), technicals=trend, regime=regime)) == expected


def test_gaps_that_do_not_bear_on_the_trade_are_counted_and_cost_nothing():
    facts = dict.fromkeys(("sector", "macro_events", "breakers", "book"), unknown())

    made = strong(regime=BULL, exposure=None, **facts)

    assert call(made) == ("TAKE", "HIGH")
    assert made.completeness == Completeness(known=4, total=8)
    assert "surer" not in made.seats.pivot.synthesis
    assert data_line(made) == "4 of 8 facts"
    assert recommendation_line(made)["data_completeness"] == 0.5


@pytest.mark.parametrize(
    ("ticker", "hold", "bears"),
    [("AMD", "6w", True), ("AMD", "5d", True), ("AMD", "3d", False), ("SPY", "6w", False)],
)
def test_an_unknown_earnings_date_bears_on_a_long_hold_in_a_company(ticker, hold, bears):
    made = strong(long(ticker, hold=hold, **LEVELS), regime=BULL, ticker_events=unknown())

    assert call(made) == ("TAKE", "MEDIUM" if bears else "HIGH")
    assert made.completeness.key_gaps == (("earnings dates",) if bears else ())
    assert ("surer with better data on the earnings dates" in made.seats.pivot.synthesis) == bears


def test_an_unknown_earnings_date_is_nothing_to_a_day_trade():
    made = strong(long(hold="50m", **LEVELS), ticker_events=unknown())

    assert made.completeness.key_gaps == ()
    assert "earnings" not in made.seats.risk.analysis.lower()


def test_a_known_earnings_date_is_no_gap_though_the_calendar_has_a_bad_row():
    events = known((due(25),), note="line 4 has no date")

    assert call(strong(regime=BULL, ticker_events=events)) == ("TAKE", "HIGH")


def test_an_unknown_earnings_date_does_not_weaken_a_pass():
    made = recommend(long(score=None), technicals=DOWNTREND, regime=BEAR, ticker_events=unknown())

    assert call(made) == ("PASS", "HIGH")


@pytest.mark.parametrize("hold", ["50m", "6w"])
def test_no_quote_bears_on_any_trade(hold):
    made = strong(long(hold=hold, **LEVELS), regime=BULL, quote=unknown())

    assert (made.completeness.key_gaps, call(made)) == (("quote",), ("TAKE", "MEDIUM"))
    assert data_line(made) == "7 of 8 facts"
    assert recommendation_card(made, NOW).warnings[-1].text == "Not known: quote"


@pytest.mark.parametrize(("hold", "gaps"), [("50m", ("quote",)), ("3d", ())])
def test_a_stale_quote_beside_a_fresh_alert_bears_only_on_an_intraday_trade(hold, gaps):
    quote = known(100.0, at=YESTERDAYS_CLOSE, status="stale")

    assert strong(long(hold=hold, **LEVELS), quote=quote).completeness.key_gaps == gaps


def test_with_no_market_price_at_all_conviction_is_low():
    assert call(strong(long(**LEVELS), regime=BULL, **NO_PRICES)) == ("TAKE", "LOW")


@pytest.mark.parametrize(("ticker", "gaps"), [("AMD", ("market regime",)), ("GLD", ())])
def test_an_unknown_regime_bears_on_what_follows_equities(ticker, gaps):
    assert strong(long(ticker), regime=NEVER_MEASURED).completeness.key_gaps == gaps
