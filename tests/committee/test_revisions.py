from datetime import timedelta

import pytest
from msgspec.structs import replace

from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from services.committee.model_seats.debate import DebateResult
from services.committee.revisions import with_revision_summary
from services.committee.worker import run, worker
from shared.config.rules import Rules
from shared.events.contexts import Objection
from shared.events.limits import Limit
from shared.events.options import Chain
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.views.recommendation_text import differences
from tests.approvals.cards import TRADER, click, settled
from tests.builders import NOW, a_context, built, known, unknown
from tests.committee.builders import UPTREND, due, long, strong
from tests.committee.option_builders import card, quoted
from tests.committee.scripts import says
from tests.discord_publisher.builders import section
from tests.fakes.models import fake_models
from tests.support import QUICK, arrival, stored

FIRST = strong()
ONE_CALL = {"kinds": "long", "min_days": 30, "min_delta": 0.5, "max_delta": 0.6}
OBJECTION = Objection(by=TRADER, text="This looks like a bull trap.")
PAST_LIMIT = Limit(name="daily_loss", status="passed", used=900, limit=750, text="you lost $900")


def again(**facts):
    context = built(long(score=85), a_context(technicals=UPTREND, **facts))
    return replace(context, revision=2, objection=OBJECTION)


def taken():
    request = click("TAKE", signal_id=FIRST.subject)
    return [request, *settled(FIRST, request)]


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({}, ["The call is still TAKE.", "cannot weigh an objection", "is the same."]),
        ({"quote": known(94.0)}, ["changed from TAKE to", "Price went from 100.00 to 94.00."]),
        ({"limits": (PAST_LIMIT,)}, ["from TAKE to WATCHING", "differs: the loss limits."]),
    ],
)
async def test_a_revision_says_whether_the_call_changed_and_why(bus, start, facts, said):
    await bus.append(FIRST, again(**facts))

    await start(bus, worker(Rules()))

    _, made = await arrival(bus, RecommendationMade, 2)
    assert (made.revision, made.change.objection, made.change.was) == (2, OBJECTION, "TAKE")
    assert [words for words in said if words not in made.change.why] == []


@pytest.mark.parametrize(
    ("changed", "named"),
    [({"shares": 7}, "size"), ({"stop": 96.0}, "stop"), ({"risk_usd": 90.0}, "risk budget")],
)
def test_a_revision_names_the_term_that_changed(changed, named):
    new = replace(FIRST, plan=replace(FIRST.plan, **changed))

    why = with_revision_summary(FIRST, new, OBJECTION, None).change.why

    assert why.endswith(f"What else differs: the {named}.")


def test_dearer_options_are_a_change_even_if_the_stock_has_not_moved():
    rules = {"risk": {"account_size": 70_000}, "options": ONE_CALL}
    old, new = (card(contracts=quoted(each), rules=rules) for each in (0.25, 0.28))

    why = with_revision_summary(old, new, OBJECTION, None).change.why

    was, now = "2 × Apr 17 100 call at 3.44", "1 × Apr 17 100 call at 3.83"
    assert f"The option trade was {was}, and is now {now}." in why
    assert "Implied volatility was 25%, and is now 28%." in why
    assert differences(old, new) == [f"Options: was {was}, now {now}."]


def test_the_same_quotes_at_another_time_are_no_change():
    earlier = known(Chain(contracts=quoted()), at=NOW - timedelta(minutes=1))

    assert differences(card(chain=earlier), card()) == []


def test_a_new_size_is_shown_in_whole_figures():
    rules = ({"risk": {"account_size": size}, "options": ONE_CALL} for size in (70_000, 40_000))
    old, new = (card(rules=each) for each in rules)

    assert differences(old, new) == [
        "Risk budget: was $700.00, now $400.00.",
        "Shares: was 35, now 20.",
        "Options: was 2 × Apr 17 100 call at 3.44, now 1 × Apr 17 100 call at 3.44.",
    ]


@pytest.mark.parametrize(
    ("facts", "name"), [({"next_earnings": due(35)}, "calendar"), ({"quote": unknown()}, "quote")]
)
def test_a_moved_earnings_date_or_a_lost_quote_is_not_called_the_same(facts, name):
    assert (
        name
        in with_revision_summary(card(), card(**facts), OBJECTION, None).change.why.split(
            "differs"
        )[1]
    )


def test_an_hour_later_the_alerts_price_is_not_shown_as_current():
    context = replace(built(long(price=100), a_context(quote=unknown())), revision=2)

    made = build_recommendation(prepare(context, Rules(), NOW + timedelta(hours=1)))

    assert "The alert is 60m old" in made.seats.risk.analysis


async def test_models_get_the_objection_and_pivot_answers_it(real_bus, start, make_settings):
    await real_bus.append(FIRST, again())

    async with fake_models(says(PIVOT={"action": "PASS"})) as server:
        settings = make_settings(COMMITTEE_LLM="openai:small", **server.env)
        await start(run(real_bus, settings, QUICK))
        _, made = await arrival(real_bus, RecommendationMade, 2)

    assert [OBJECTION.text in asked.user for asked in server.requests] == [True] * 4
    assert made.change.why.startswith("The call changed from TAKE to PASS.")
    assert [text for _, text in section(made, "Revision 2")[-2:]] == [
        "You objected to the earlier call, TAKE with MEDIUM conviction.",
        "Opinion: You are worried, which is not an argument.",
    ]


@pytest.mark.parametrize(("events", "word"), [(taken(), "taken"), (taken()[:1], "answered")])
async def test_a_card_taken_during_a_revision_is_not_replaced(bus, start, events, word):
    async def slow_debate(step, analysis, by_rules, previous):
        await bus.append(*events)
        return DebateResult(by_rules)

    await bus.append(FIRST, again())

    await start(bus, worker(Rules(), slow_debate))

    (dropped,) = await arrival(bus, RevisionDropped)
    assert dropped.reason == f"the card was {word} first"
    assert await stored(bus, RecommendationMade) == [FIRST]


async def test_a_card_that_has_expired_is_not_replaced(bus, start, clock):
    await bus.append(FIRST, again())
    clock.now = FIRST.expires_at

    await start(bus, worker(Rules()))

    (dropped,) = await arrival(bus, RevisionDropped)
    assert dropped.reason == "the card expired first"
