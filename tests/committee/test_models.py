"""Seats filled by models: the real SDKs, against a loopback server."""

import random
import re
import shutil
from datetime import timedelta
from io import StringIO
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from services.committee.worker import run
from services.discord_publisher.terminal import render
from services.projector.log_lines import recommendation_line
from shared.events.alerts import SCREENSHOT_UNREAD, WhaleEvidence
from shared.events.contexts import Objection
from shared.events.limits import Limit
from shared.events.model_calls import CallFinished
from shared.events.notices import SignalExpired
from shared.events.recommendations import RecommendationMade
from shared.formats.names import plain_text
from shared.llm.client import Models
from shared.render.recommendation_card import recommendation_card
from shared.store.images import Images
from shared.views.seat_points import fact_text
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_context, built, known
from tests.committee.builders import UPTREND, call, due, held, holding, long, strong, texts, took
from tests.committee.scripts import argues, citable, point, says, seat_of
from tests.desk.pictures import SCREENSHOT
from tests.discord_publisher.builders import as_read, body_of, section
from tests.fakes.discord import broken_limits
from tests.fakes.models import (
    BAD_KEY,
    CUT_OFF,
    HANG,
    NONSENSE,
    REFUSAL,
    Fault,
    fake_models,
)
from tests.support import QUICK, arrival, drained, eventually, rewind, stop, stored

RELEASED_PROMPTS = Path(__file__).parent / "released_prompts"


@pytest.fixture
async def server():
    async with fake_models(says()) as server:
        yield server


@pytest.fixture
def start_committee(real_bus, server, make_settings, start):
    async def start_committee(**variables):
        settings = make_settings(**server.env | {"COMMITTEE_LLM": "openai:small"} | variables)
        async with Models(settings):  # An SDK takes seconds to load, which no wait should cover.
            return await start(run(real_bus, settings, QUICK))

    return start_committee


@pytest.fixture
def card_from_models(real_bus, server, start_committee):
    """The card for a long that the rules would take, with models that reply from this script."""

    async def card_from_models(script=None, signal=None, variables=None, **facts):
        server.script = script or says()
        context = a_context(**{"technicals": UPTREND} | facts)
        await real_bus.append(built(signal or long(score=85), context))
        await start_committee(**variables or {})
        (made,) = await arrival(real_bus, RecommendationMade)
        return made

    return card_from_models


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def shown(server, seat):
    return [asked.user for asked in server.requests if seat_of(asked) == seat]


def seat_result(made, seat):
    return next(each for each in made.seat_results if each.seat == seat)


@pytest.mark.parametrize("model", ["openai:small", "anthropic:small"])
async def test_four_calls_fill_the_seats_and_code_keeps_the_plan(card_from_models, server, model):
    made, by_rules = await card_from_models(variables={"COMMITTEE_LLM": model}), strong()

    assert [seat_of(asked) for asked in server.requests][3:] == ["PIVOT"]
    assert (made.made_by, made.usage.calls, call(made)) == ("models", 4, ("TAKE", "HIGH"))
    (said,) = made.seats.toro.points
    assert made.seats.toro.analysis == f"{said.facts[0].text} (Opinion: Price holds its trend.)"
    assert f"[alert] {said.facts[0].text}" in shown(server, "TORO")[0]
    assert made.seats.pivot.synthesis.endswith("differ on the trend, and TORO is right.)")
    assert (made.plan, made.options) == (by_rules.plan, by_rules.options)
    assert texts(made)[-4:] == texts(by_rules)[-4:]
    assert {(each.model, each.failure, each.removed) for each in made.seat_results} == {
        (model, None, 0)
    }
    assert "holds its trend" in shown(server, "PIVOT")[0]


async def test_the_first_three_seats_are_asked_before_any_has_answered(
    real_bus, server, start_committee
):
    server.script = lambda _: HANG
    await real_bus.append(built(long()))

    await start_committee()

    await eventually(lambda: len(server.requests) == 3)
    assert {seat_of(asked) for asked in server.requests} == {"TORO", "URSA", "RISK"}


@pytest.mark.parametrize("risk", [argues(point("You hold NVDA and took MRVL.")), REFUSAL])
async def test_only_risk_sees_the_positions(card_from_models, server, risk):
    book = holding(held("NVDA"), same_sector=(held("NVDA"),), sector_pct=80)

    made = await card_from_models(says(RISK=risk), takes=(took("MRVL", "BULLISH"),), **book)

    for ticker in "NVDA", "MRVL":
        assert [seat_of(asked) for asked in server.requests if ticker in asked.user] == ["RISK"]
        assert ticker in made.seats.risk.analysis


async def test_pivot_hears_no_word_of_a_seat_that_saw_the_positions(card_from_models, server):
    def script(asked):
        if seat_of(asked) != "RISK":
            return says(PIVOT={"marks": [{"point": "risk_1", "fault": "contradicts"}]})(asked)
        leak = point("The chipmaker in your account leans this way.", "stop")
        return says(RISK=argues(leak, point("Too much.", "target_1", citable(asked)[-1])))(asked)

    made = await card_from_models(script, **holding(held("NVDA")))

    assert shown(server, "PIVOT")[0].endswith("RISK, who rates the danger LOW:\nIt points to stop.")
    assert made.seats.risk.points[1].is_private
    assert "The chipmaker in your account" in made.seats.risk.analysis
    ids = {seat_of(asked): set(citable(asked)) for asked in server.requests}
    assert ids["TORO"] == ids["URSA"] == ids["PIVOT"] < ids["RISK"]


NO_EVENT_RISK = "The spread expires before earnings, so there is no event risk."


async def test_pivot_reviews_risk_when_there_is_no_position_to_hide(card_from_models, server):
    script = says(
        RISK=argues(point("The stop is fair.", "stop"), point(NO_EVENT_RISK, "earnings_vs_hold")),
        PIVOT={"marks": [{"point": "risk_2", "fault": "contradicts"}]},
    )

    made = await card_from_models(script, ticker_events=known((due(1),)))

    assert NO_EVENT_RISK in shown(server, "PIVOT")[0]
    assert "FOR RISK ALONE" not in shown(server, "RISK")[0]
    assert "no event risk" not in msgspec.json.encode(made).decode()


async def test_an_unreviewed_opinion_says_so_and_cannot_hide_a_concern(card_from_models):
    script = says(RISK=argues(point(NO_EVENT_RISK, "stop")))

    made = await card_from_models(script, ticker_events=known((due(1),)), **holding(held("AMD")))

    card = render(recommendation_card(made, NOW), StringIO())
    assert card.count("Opinion, not reviewed:") == 1
    assert f"(Opinion, not reviewed: {NO_EVENT_RISK})" in made.seats.risk.analysis
    assert "Earnings are tomorrow" in made.seats.risk.analysis
    assert made.action == "WATCHING"


async def test_no_opinion_counts_as_reviewed_when_pivot_fails(card_from_models):
    made = await card_from_models(says(PIVOT=REFUSAL))

    assert "(Opinion, not reviewed: Price holds its trend.)" in made.seats.toro.analysis


async def test_no_seat_is_shown_the_senders_position_or_account(card_from_models, server):
    sent = {"position_size": 731, "equity": "48213", "marketPosition": "hodl", "adx": 27.5}

    await card_from_models(signal=long(score=85, metadata=sent))

    prompts = " ".join(asked.user for asked in server.requests)
    assert "ADX as 27.5" in prompts
    assert not re.search("731|48,?213|hodl", prompts)


async def test_a_seat_cannot_cite_a_private_fact_by_guessing_its_id(card_from_models):
    made = await card_from_models(says(TORO=argues(point("Add to it.", "size"))))

    assert made.seats.toro == strong().seats.toro


async def test_a_point_that_cites_nothing_is_dropped_and_lowers_its_seats_conviction(
    card_from_models, server
):
    invented = {"facts": [], "inference": "An analyst upgrade is driving the move."}

    made = await card_from_models(says(TORO=argues(invented, point("The trend is up."))))

    assert [each.inference for each in made.seats.toro.points] == ["The trend is up."]
    assert (made.seats.toro.conviction, seat_result(made, "TORO").removed) == ("MEDIUM", 1)
    assert "upgrade" not in shown(server, "PIVOT")[0] + msgspec.json.encode(made).decode()


async def test_a_seat_with_no_point_left_falls_back_to_the_rules_and_says_so(card_from_models):
    uncited = [point("It falls.", "rumour")]
    script = says(URSA={"points": uncited}, PIVOT={"synthesis": uncited, "action": "PASS"})

    made = await card_from_models(script)

    assert (made.seats.ursa, made.seats.pivot) == (strong().seats.ursa, strong().seats.pivot)
    flag = "⚠ Rules replaced the model for URSA: it made no point that cites a fact"
    assert ("", flag) in section(made, "Committee")
    assert (made.made_by, made.usage.calls) == ("mixed", 4)


async def test_an_inference_that_pivot_marks_is_withheld_and_its_facts_stay(card_from_models):
    marks = {"toro_2": "goes_beyond", "ursa_1": "contradicts", "toro_3": "contradicts"}
    script = says(
        TORO=argues(point("The trend is up."), point("An upgrade is driving the move.", "stop")),
        URSA=argues(point("Price is below its long average.", "price_vs_200d")),
        PIVOT={"marks": [{"point": name, "fault": fault} for name, fault in marks.items()]},
    )

    made = await card_from_models(script)

    _, opinion, fact, mark, *_ = (text for _, text in section(made, "Committee"))
    assert (opinion, made.seats.toro.conviction) == ("Opinion: The trend is up.", "MEDIUM")
    assert fact == made.seats.toro.points[1].facts[0].text
    assert mark == "⚠ Opinion withheld: PIVOT says that it goes beyond the facts cited"
    assert made.seats.ursa == strong().seats.ursa
    assert "none of its points follows" in seat_result(made, "URSA").failure
    assert not re.search("upgrade|long average", msgspec.json.encode(made).decode())
    assert recommendation_line(made)["marked"] == {"TORO": 1, "URSA": 1}


@pytest.mark.parametrize("own", [[], ["The move has room to run."]])
async def test_pivot_cannot_repeat_an_opinion_that_it_withheld(card_from_models, own):
    repeat = point("This move is driven by analysts' upgrades.", "stop")
    script = says(
        TORO=argues(point("The trend is up."), point("An upgrade is driving the move.", "stop")),
        PIVOT={
            "marks": [{"point": "toro_2", "fault": "goes_beyond"}],
            "synthesis": [repeat, *map(point, own)],
            "disagreement": repeat,
            "invalidation": repeat,
        },
    )

    made = await card_from_models(script)

    assert "upgrade" not in msgspec.json.encode(made).decode()
    assert [each.inference for each in made.seats.pivot.points] == own
    assert own or made.seats.pivot == strong().seats.pivot


async def test_pivots_pass_stands_when_its_only_point_rebuts_a_withheld_opinion(card_from_models):
    script = says(
        TORO=argues(point("The trend is up."), point("An upgrade is driving the move.", "stop")),
        PIVOT={
            "action": "PASS",
            "marks": [{"point": "toro_2", "fault": "goes_beyond"}],
            "synthesis": [point("Nothing shows that an upgrade is driving the move.", "stop")],
        },
    )

    assert (await card_from_models(script)).action == "PASS"


async def test_the_rules_invalidation_leads_and_states_the_stop_once(card_from_models):
    made = await card_from_models(says(PIVOT={"invalidation": point("It must hold.", "stop")}))

    assert " ".join(text for _, text in section(made, "Invalidation")) == (
        f"{strong().seats.pivot.invalidation} Opinion: It must hold."
    )


async def test_an_invalidation_that_is_only_a_figure_leaves_the_rules_own(card_from_models):
    made = await card_from_models(says(PIVOT={"invalidation": point("91.37", "target_1")}))

    assert made.seats.pivot.invalidation == strong().seats.pivot.invalidation


async def test_a_concern_is_printed_once_whether_or_not_risk_cites_it(card_from_models):
    script = says(RISK=argues(point("A gap could jump the stop.", "earnings_vs_hold")))

    made = await card_from_models(script, ticker_events=known((due(1),)), **holding(held("AMD")))

    assert made.seats.risk.analysis.count("Earnings are tomorrow") == 1
    assert "already hold AMD" in made.seats.risk.analysis.partition("From the rules:")[2]


NOUNS = (
    *("The stop", "The target", "The entry", "The maximum loss", "The maximum gain", "RSI", "VIX"),
    *("Implied volatility", "The 200-day average", "Earnings", "Expiry", "CPI", "The premium"),
)
WRONG = (
    *("913.57", "$7,391", "83.9%", "7.31x", "Aug 23", "2031-08-23", "8/23", "Saturday", "９１３"),
    *("seventy dollars", "the twenty-ninth", "late September", "a fortnight away", "73rd"),
)
FORMS = ("{} is {}.", "{} ({}) matters.", "Mind this: {}, at {}, is close.", "It is weak. {}: {}")


async def test_no_typed_figure_reaches_a_surface_and_every_true_point_survives(
    real_bus, server, start_committee, data
):
    rng, true_points = random.Random(21), []

    def misquote():
        return rng.choice(FORMS).format(rng.choice(NOUNS), rng.choice(WRONG))

    def script(asked):
        if (seat := seat_of(asked)) == "SCREENSHOT":
            return {"description": f"Call sweeps. {misquote()}"}
        first, *others = rng.sample(citable(asked), 6)
        true_points.append((seat, first, words := f"This weighs on the view of {seat}."))
        wrong = [point(misquote(), each) for each in others]
        points = [point(words, first), *wrong[:2]]
        fields = ("disagreement", "invalidation", "answer_to_objection")
        rest = dict(zip(fields, wrong[2:], strict=True))
        return says(**{seat: {"points": points, "synthesis": points} | rest})(asked)

    server.script = script
    context = a_context(technicals=UPTREND, ticker_events=known((due(9),)), **holding(held("AMD")))
    first = built(a_whale(data), context)
    await start_committee(COMMITTEE_LLM_PIVOT="anthropic:small")
    for revision in range(1, 13):
        objection = Objection(text="Why?", by=TRADER) if revision > 1 else None
        true_points.clear()
        await real_bus.append(replace(first, revision=revision, objection=objection))
        *_, made = await arrival(real_bus, RecommendationMade, revision)

        card = recommendation_card(made, NOW)  # The desk and the assistant print its lines.
        rows = [*card.reasons, *(line for each in card.sections for line in each.lines)]
        lines = [line.text for line in rows]
        body = body_of(card)
        stored_text = msgspec.json.encode([made, recommendation_line(made)]).decode()
        surfaces = [*lines, as_read(str(body)), render(card, StringIO()), stored_text]
        surfaces.append(shown(server, "PIVOT")[-1])
        assert [each for each in WRONG if each in "\n".join(surfaces)] == []
        assert (made.made_by, made.usage.calls, broken_limits(body)) == ("models", 5, [])
        for seat, fact, words in true_points:
            said, *others = (
                each
                for each in getattr(made.seats, seat.lower()).points
                if each.facts[0].id != "held"
            )
            assert (said.facts[0].id, said.inference) == (fact, words)
            label = "Opinion, not reviewed" if seat == "RISK" else "Opinion"
            at = lines.index(f"{label}: {words}")
            line = rows[at]
            is_elsewhere = line.detail or line.label  # Its fact has been stated already.
            assert is_elsewhere or lines[at - 1] == plain_text(fact_text(said.facts[0]))
            assert len(others) >= 2  # A point that only misquotes still shows its facts.


@pytest.mark.parametrize("failure", [REFUSAL, CUT_OFF, NONSENSE, Fault(500), BAD_KEY, HANG])
async def test_a_failure_is_never_an_opinion(card_from_models, data, failure):
    (data / "rules.toml").write_text(f"[llm]\ndeadline_seconds = {0.5 if failure is HANG else 60}")

    made = await card_from_models(lambda _: failure)

    assert (made.seats, made.made_by) == (strong().seats, "rules")
    assert [each.seat for each in made.seat_results if each.failure] == [
        "TORO",
        "URSA",
        "RISK",
        "PIVOT",
    ]


async def test_pivot_cannot_take_past_a_loss_limit_and_is_not_told_the_loss(
    card_from_models, server
):
    lost = Limit(name="daily_loss", status="passed", used=5340, limit=1500, text="you lost $5,340")

    made = await card_from_models(limits=(lost,))

    assert made.seats.pivot.synthesis.startswith("Held to WATCHING: you are past your daily loss")
    assert "You lost $5,340" in made.seats.risk.analysis
    assert not re.search("5,340|loss limit", shown(server, "PIVOT")[0])


async def test_pivot_cannot_take_what_the_rules_block(card_from_models, server):
    made = await card_from_models(ticker_events=known((due(1),)))

    assert call(made) == ("WATCHING", "MEDIUM")
    assert made.seats.pivot.synthesis.startswith("Held to WATCHING: with earnings on Mar 11")
    assert "Earnings are tomorrow" in made.seats.risk.analysis
    assert "no bolder than WATCHING" in shown(server, "PIVOT")[0]


@pytest.mark.parametrize("action", ["TAKE", "WATCHING"])
async def test_pivot_must_pass_on_a_plan_that_is_through_its_stop(card_from_models, action):
    made = await card_from_models(says(PIVOT={"action": action}), long(score=85, stop=101))

    assert call(made) == ("PASS", "HIGH")
    assert made.seats.pivot.synthesis.startswith("Held to PASS: price is already through the stop.")


@pytest.mark.parametrize("pivot", [{}, REFUSAL])
async def test_pivot_cannot_take_what_risk_calls_dangerous(card_from_models, pivot):
    made = await card_from_models(says(RISK={"danger": "HIGH"}, PIVOT=pivot))

    assert made.action == "WATCHING"
    assert "RISK rates the danger high" in made.seats.pivot.synthesis


async def test_pivot_may_always_be_more_cautious(card_from_models):
    assert call(await card_from_models(says(PIVOT={"action": "PASS"}))) == ("PASS", "HIGH")


async def test_each_seat_may_have_its_own_model_or_none(card_from_models, server):
    seats = {"COMMITTEE_LLM_PIVOT": "anthropic:large", "COMMITTEE_LLM_RISK": "rules"}

    made = await card_from_models(variables=seats)

    assert {seat_of(asked): asked.model for asked in server.requests} == {
        "TORO": "small",
        "URSA": "small",
        "PIVOT": "large",
    }
    assert (made.seats.risk, made.made_by) == (strong().seats.risk, "mixed")


async def test_the_traders_own_prompt_is_used_and_its_hash_recorded(card_from_models, server, data):
    (data / "prompts").mkdir()
    (data / "prompts" / "toro.md").write_text("You are TORO. Be brief.")

    made = await card_from_models()

    (asked,) = (each for each in server.requests if seat_of(each) == "TORO")
    assert "\n\nYou are TORO. Be brief.\n\n" in asked.system
    assert seat_result(made, "TORO").prompt_hash.endswith("+d48686bfbd70")


async def test_prompts_for_the_first_reply_format_still_work(card_from_models, server, data):
    shutil.copytree(RELEASED_PROMPTS, data / "prompts")

    made = await card_from_models()

    assert (made.made_by, made.usage.calls) == ("models", 4)
    for asked in server.requests:
        own = (RELEASED_PROMPTS / f"{seat_of(asked).lower()}.md").read_text().strip()
        _, reply_format = asked.system.split(own)
        assert all(f"`{field}`" in reply_format for field in asked.schema["required"])


async def test_a_restart_or_a_rewind_repeats_no_recorded_call(real_bus, server, start_committee):
    server.script = says(PIVOT=[HANG, {}])
    await real_bus.append(built(long()))
    first = await start_committee()
    await eventually(lambda: shown(server, "PIVOT"))

    await stop(first)
    await start_committee()
    await arrival(real_bus, RecommendationMade)
    await rewind(real_bus)
    await drained(real_bus)

    assert [seat_of(asked) for asked in server.requests][3:] == ["PIVOT", "PIVOT"]
    assert len(await stored(real_bus, RecommendationMade)) == 1


async def test_a_hung_model_does_not_make_a_short_lived_card_expire(
    real_bus, server, start_committee, clock, data
):
    (data / "rules.toml").write_text("[llm]\ndeadline_seconds = 3600")
    server.script = lambda _: HANG
    await real_bus.append(context := built())
    clock.now = context.expires_at - timedelta(seconds=1)

    await start_committee()

    (made,) = await arrival(real_bus, RecommendationMade)
    assert made.made_by == "rules"


async def test_a_signal_that_expired_in_a_backlog_makes_no_model_call(
    real_bus, start_committee, clock
):
    await real_bus.append(context := built())
    clock.now = context.expires_at

    await start_committee()

    await arrival(real_bus, SignalExpired)
    assert await stored(real_bus, CallFinished) == []


def a_whale(data):
    evidence = WhaleEvidence(
        alert_id="w1",
        fired_at=NOW,
        confirmed_at=NOW,
        image=Images(data).save(SCREENSHOT),
        description=f"{SCREENSHOT_UNREAD}The reply had no text.",
    )
    return long(alert_type="whale_flow_confirmed", whale=evidence)


async def test_a_whales_screenshot_is_described_to_every_seat(card_from_models, server, data):
    seen = {"description": "Call sweeps. The premium is $2.7M."}

    made = await card_from_models(says(SCREENSHOT=seen), a_whale(data))

    assert made.screenshot == "Call sweeps."
    assert made.signal.whale.description == "The reply had no text."
    assert {seat_of(asked) for asked in server.requests if asked.images} == {"SCREENSHOT"}
    assert all("Call sweeps." in shown(server, each.seat)[0] for each in made.seat_results)


async def test_a_model_that_takes_no_images_still_fills_its_seat(card_from_models, data):
    blind = Fault(400, "This model does not support image input")

    made = await card_from_models(says(SCREENSHOT=blind), a_whale(data))

    assert made.made_by == "models"
    assert "image" in made.screenshot
    assert made.signal.whale.description.startswith(SCREENSHOT_UNREAD)
