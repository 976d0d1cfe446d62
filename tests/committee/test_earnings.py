from datetime import date, timedelta

import pytest

from services.committee.revisions import with_revision_summary
from shared.events.contexts import EarningsOutlook, Objection
from shared.events.options import Chain
from shared.render.recommendation_card import recommendation_card
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_contract, known, unknown
from tests.committee.builders import analyse, call, due, long, recommend, said
from tests.context.reports import a_lesson, a_move

MOVES = known((a_move(90, -9.4), a_move(181, 1.2), a_move(272, 5.9)), source="SEC EDGAR")
SIGNAL = long(price=100, stop=97, targets=(106,))


def straddle(call=2.7, put=2.6, expiry=date(2026, 3, 20), **fields):
    legs = [("call", call), ("put", put)]
    contracts = [
        a_contract(right, 100, mid - 0.05, mid + 0.05, expiry=expiry) for right, mid in legs
    ]
    return known(Chain(contracts=tuple(contracts)), **fields)


def reporting(days=8, **fields):
    outlook = EarningsOutlook(on=due(days).date, **{"moves": MOVES, "chain": straddle()} | fields)
    listed = (due(days),) if days <= 30 else ()
    return {"ticker_events": known(listed), "next_earnings": due(days), "earnings": outlook}


def test_the_card_sets_past_moves_beside_the_expected_move():
    made = recommend(SIGNAL, **reporting())

    section = next(
        each for each in recommendation_card(made, NOW).sections if each.name == "Earnings"
    )
    assert [line.text for line in section.lines] == [
        "In 3 past reports it moved 5.5% on average, and 9.4% at most.",
        "Close to close: Dec 2025 -9.4%, Sep 2025 +1.2%, Jun 2025 +5.9% "
        "(SEC EDGAR, closes from test).",
        "Options price in ±5.30 (5.3%) by Mar 20, the first quoted expiry after the report. "
        "That is for all 10 days, not the report's day alone.",
        "2 of 3 past reports moved it, one way or the other, by more than the 3% to the stop.",
    ]


def test_risk_holds_past_moves_against_the_stop_and_the_call_stays():
    made, without = (
        recommend(SIGNAL, **reporting()),
        recommend(SIGNAL, **reporting() | {"earnings": None}),
    )

    assert "2 of 3 past reports moved it, one way or the other, by more than the 3%" in (
        made.seats.risk.analysis
    )
    assert call(made) == call(without)
    assert "Earnings" not in [each.name for each in recommendation_card(without, NOW).sections]


def test_what_cannot_be_had_is_said_with_its_cause():
    made = recommend(
        SIGNAL, **reporting(moves=unknown("set SEC_USER_AGENT"), chain=unknown("no file"))
    )

    assert made.earnings == (
        "Due Mar 18. Past moves are unknown: set SEC_USER_AGENT.",
        "No expected move: no file.",
    )


def test_a_straddle_quoted_at_another_price_is_no_expected_move():
    made = recommend(SIGNAL, **reporting(chain=straddle(call=6, put=1)))

    assert made.earnings[-1].startswith("No expected move")


def test_stale_moves_and_quotes_say_so():
    moves = known(MOVES.value, status="stale", note="the latest report is missing")

    made = recommend(SIGNAL, **reporting(moves=moves, chain=straddle(status="stale")))

    assert made.earnings[1] == "Stale: the latest report is missing."
    assert "(stale quotes, Tue Mar 10 11:00 ET)" in made.earnings[3]
    assert "past reports (stale)" in made.seats.risk.analysis


def test_an_estimated_date_may_lie_past_the_expiry_that_was_priced():
    guess = due(8, "AMD earnings (estimated, by 2026-03-24)")

    made = recommend(SIGNAL, **reporting() | {"next_earnings": guess})

    assert made.earnings[0].startswith("Due Mar 18 (estimated).")
    assert made.earnings[-1].endswith("later than estimated, this may leave it out.")


def test_a_report_of_today_is_not_taken_to_be_still_to_come():
    made = recommend(SIGNAL, **reporting(0))

    assert made.earnings[0].startswith("Due Mar 10, today: it may be out already.")


def test_a_revision_says_that_the_moves_have_come():
    first = recommend(SIGNAL, **reporting(moves=unknown("EDGAR is still being read")))

    second = with_revision_summary(
        first, recommend(SIGNAL, **reporting()), Objection(by=TRADER, text="Again."), None
    )

    assert second.change.why.endswith("What else differs: the past earnings moves.")


@pytest.mark.parametrize(("expiry_days", "is_shown"), [(38, True), (31, False)])
def test_a_distant_report_is_shown_only_if_the_option_spans_it(expiry_days, is_shown):
    chain = straddle(expiry=NOW.date() + timedelta(expiry_days))

    made = recommend(SIGNAL, chain=chain, **reporting(35))

    assert made.options.structure
    assert bool(made.earnings) == is_shown


def test_a_model_may_cite_the_moves_but_not_what_a_model_once_predicted():
    taught = ("expect 13.7% again", "expect a ten percent drop", "read the guidance")
    lesson = a_lesson(60, predicted="up 13.7%", lessons=taught)
    facts = reporting(lessons=(lesson,))

    cited = said(analyse(SIGNAL, **facts))

    assert "5.5% on average" in cited["earnings_moves"]
    assert "Dec 2025 -9.4%" in cited["earnings_moves"]
    assert "(5.3%) by Mar 20" in cited["earnings_priced_in"]
    assert "13.7%" not in cited["lesson_1"]
    assert recommend(SIGNAL, **facts).earnings[-1].endswith("“read the guidance”")
