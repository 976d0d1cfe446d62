"""Events, daily measures and the invalidation follow the hold. It is Tuesday, 11:00 in New York."""

from datetime import timedelta

import pytest

from services.committee.analysis.prepare import prepare
from services.committee.rules_seats.reasons import reasons_of
from shared.config.rules import Rules
from tests.builders import NOW, a_context, built, known, unknown
from tests.committee.builders import UPTREND, analyse, due, long, said, strong


def held_for(hold, **fields):
    return long(hold=hold, **{"score": 85, "price": 100, "stop": 96, "targets": (108,)} | fields)


def objections(hold, **facts):
    return [each.kind for each in analyse(held_for(hold), **facts).concerns if each.kind != "note"]


@pytest.mark.parametrize(
    ("hold", "days", "expected"),
    [
        ("50m", 0, []),
        ("5h", 0, []),  # To the close exactly.
        ("6h", 0, ["earnings_imminent"]),
        ("1d", 1, ["earnings_imminent"]),
        ("1d", 2, []),
        ("3d", 6, []),
        ("10d", 14, ["event_near"]),
        ("10d", 15, []),
        ("6w", 35, ["event_near"]),
        ("6w", 44, []),
    ],
)
def test_earnings_count_only_if_the_hold_can_span_them(hold, days, expected):
    assert objections(hold, next_earnings=due(days)) == expected


def test_a_day_trade_is_told_to_be_out_before_tonights_report():
    made = strong(held_for("50m"), ticker_events=known((due(0),)))

    assert made.action == "TAKE"
    assert "Earnings are today (Mar 10): be out by the close." in made.seats.risk.analysis


def test_an_intraday_hold_that_runs_past_the_close_says_so():
    assert "The hold runs past the close" in strong(held_for("6h")).seats.risk.analysis
    assert "past the close" not in strong(held_for("2h")).seats.risk.analysis


@pytest.mark.parametrize(
    ("hold", "days", "counts"), [("50m", 0, True), ("50m", 1, False), ("3d", 1, True)]
)
def test_a_release_counts_only_inside_the_hold(hold, days, counts):
    cpi = known((due(days, "CPI", "economic"),))

    assert objections(hold, macro_events=cpi) == (["macro_imminent"] if counts else [])


def test_a_release_that_came_out_before_the_close_is_not_inside_the_hold():
    context = a_context(macro_events=known((due(0, "CPI", "economic"),)))
    evening = NOW + timedelta(hours=5)

    analysis = prepare(built(held_for("3d", fired_at=evening), context), Rules(), evening)

    assert not any("CPI" in each.text for each in analysis.concerns)


@pytest.mark.parametrize(("hold", "expected"), [("3d", []), ("6w", ["event_near"])])
def test_a_company_event_counts_only_inside_the_hold(hold, expected):
    assert objections(hold, ticker_events=known((due(33, "FDA decision", "fda"),))) == expected


@pytest.mark.parametrize(("hold", "weight"), [("50m", 1.5), ("3d", 3)])
def test_daily_averages_count_half_in_an_intraday_trade(hold, weight):
    points = reasons_of(analyse(held_for(hold, score=None), technicals=UPTREND))

    assert [each.weight for each in points] == [weight]


@pytest.mark.parametrize(
    ("hold", "rest"),
    [
        ("50m", "Time is up after 50 trading minutes."),
        ("6w", "Time is up after 6 weeks (Apr 22)."),
    ],
)
def test_the_invalidation_names_the_time_limit(hold, rest):
    text = strong(held_for(hold)).seats.pivot.invalidation

    assert text == f"A trade at or below 96.00 kills the long. {rest}"  # No word of the 20-day.


def test_models_are_given_the_strategy_its_hold_and_the_gaps_that_bear():
    signal = held_for("6w", declared="dip", style="reversion")
    analysis = analyse(signal, ticker_events=unknown(), book=unknown(), exposure=None)

    facts = said(analysis)

    assert facts["strategy"] == '"dip" is a reversion strategy.'
    assert facts["hold"].startswith("The hold is 6 weeks, until Wed Apr 22")
    assert facts["data_earnings_dates"].endswith("unavailable, which bears on this trade.")
