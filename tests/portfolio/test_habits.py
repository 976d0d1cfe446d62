"""Real dollars and costly habits in the scorecard."""

from datetime import timedelta
from decimal import Decimal

import msgspec
import pytest
from msgspec.structs import replace

from shared.api.scorecard import read_scorecard
from shared.events.outcomes import SignalGraded
from shared.views.real_trades import PlanExit, plan_exit_of
from shared.views.scorecard_text import scorecard_lines, scorecard_post
from tests.builders import NOW
from tests.portfolio.traders import a_fill, changed, scored, trader
from tests.shared.graded import another, carded, each, graded, scorecard_of, stopped
from tests.shared.test_scorecard import BAD, GOOD
from tests.shared.test_scorecard_cuts import trade
from tests.shared.test_scorecard_options import a_record

HOUR = timedelta(hours=1)
LONG, SHORT = "AMD260417P00095000", "AMD260417P00100000"


def costly(real):
    return {name for name, habit in real.habits.items() if habit.usd.sign == "negative"}


def test_a_habit_is_seldom_claimed_of_a_trader_who_has_none():
    cards = [scored(*trader(seed))[1] for seed in range(60)]

    assert all(habit.usd.sign != "too few" for each in cards for habit in each.habits.values())
    assert sum(bool(costly(each)) for each in cards) <= 3


@pytest.mark.parametrize("habit", ["past_stop", "after_loss", "oversizing", "cutting_winners"])
def test_a_planted_habit_is_found_and_named_with_its_cost(habit):
    fills, real = scored(*trader(1, habit, days=250))

    assert habit in costly(real)
    card = replace(scorecard_of(), fills=fills, real_dollars=real)
    cost = f"It cost ${real.habits[habit].cost_usd:,.0f} over {real.habits[habit].trades} trades"
    assert cost in scorecard_post(card, 0)
    assert cost in " ".join(" ".join(scorecard_lines(card)).split())


def test_a_full_weekly_post_fits_discord_with_its_habits_and_caveats():
    fills, real = scored(*trader(1, "past_stop", days=250))
    real = replace(real, habits=dict.fromkeys(real.habits, real.habits["past_stop"]))
    stories = (carded, "TAKE", "PASS"), (carded, "PASS", "TAKE"), (stopped, "daily_cap")
    card = scorecard_of(
        *(event for n in range(6) for event in each(GOOD, trade, f"Strategy number {n}", 0)),
        *(event for story in stories for event in each(BAD, *story)),
        *a_record(),
    )

    post = scorecard_post(replace(card, fills=fills, real_dollars=real), 0)

    assert len(post) < 4096
    assert post.count("It cost $") == 4
    assert post.endswith("page has the rest.")


def test_fills_with_no_time_of_day_cannot_show_trading_straight_after_a_loss():
    fills, plans = trader(1, "after_loss", days=20)

    untimed = [replace(fill, has_time=False) for fill in fills]

    assert scored(fills, plans)[1].habits["after_loss"].trades > 0
    assert scored(untimed, plans)[1].habits["after_loss"].trades == 0


@pytest.mark.parametrize(
    ("habit", "closed_after", "debit", "cost"),
    [("past_stop", 9, 4, 300), ("past_stop", 9, 0.5, -400), ("cutting_winners", 1, 1, -300)],
)
def test_a_credit_spread_is_compared_with_its_price_at_the_stop(habit, closed_after, debit, cost):
    plan = PlanExit(NOW + 2 * HOUR, True, "AMD", True, 101, 107, 98, (LONG, SHORT), -2.5)
    later = NOW + closed_after * HOUR
    fills = [
        a_fill("a", LONG, 2, 1, order="in", signal_id="s"),
        a_fill("b", SHORT, -2, 2.5, order="in", signal_id="s"),
        a_fill("c", LONG, -2, 1, later, order="out"),
        a_fill("d", SHORT, 2, 1 + debit, later, order="out"),
    ]

    found = scored(fills, {"s": plan})[1].habits

    assert {name: each.cost_usd for name, each in found.items() if each.trades} == {habit: cost}


async def test_the_journal_is_split_by_card_and_meets_the_cards_grade(bus, clock):
    *trail, graded = carded(-1)  # A short at 100, with a stop of 103.
    grade = replace(graded.grade, fill=100, exit=103, exited_at=NOW + HOUR)
    fills = [
        a_fill("a", "SPY", -10, 100, signal_id=graded.subject, fees=Decimal(1)),
        a_fill("b", "SPY", 10, 108, NOW + 3 * HOUR),
        a_fill("c", "AMD", 5, 100, NOW + 24 * HOUR),
        a_fill("d", "AMD", -5, 110, NOW + 25 * HOUR),
        a_fill("e", "NVDA", 1, 100, NOW + 25 * HOUR),
    ]
    await bus.append(*trail, replace(graded, grade=grade), changed(*fills))
    clock.advance(days=3)

    card, recent = await read_scorecard(bus), await read_scorecard(bus, NOW + HOUR)

    real = card.real_dollars
    assert (card.fills.closed, card.fills.open, card.fills.total_usd) == (2, 1, -31)
    assert (real.with_card.total_usd, real.without_card.total_usd) == (-81, 50)
    assert real.habits["past_stop"].cost_usd == 50
    assert "Holding past the stop: 1 trade, too few" in "".join(scorecard_lines(card))
    assert recent.fills.total_usd == 50


def test_a_plans_exit_is_stored_the_same_after_it_is_read_back():
    event = msgspec.json.encode(graded(another(), -1, fill=100, exit=103))
    stored = msgspec.json.encode(plan_exit_of(msgspec.json.decode(event, type=SignalGraded)))

    assert msgspec.json.encode(msgspec.json.decode(stored, type=PlanExit)) == stored
