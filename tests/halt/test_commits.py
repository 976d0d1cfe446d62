"""The switch, and the three commits that rest on it."""

import asyncio
from datetime import timedelta

import pytest

from services.approvals import worker as approvals
from services.committee import worker as committee
from services.gatekeeper import worker as gatekeeper
from services.projector.log_lines import audit_line
from services.replay.record import Record
from services.replay.whatif import what_if
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus import transact
from shared.config.rules import GateRules, Rules
from shared.core.errors import UserError
from shared.events.alerts import Breaker, BreakerReceived, Override
from shared.events.control import HaltEvent
from shared.events.decisions import CardExpired, DecisionAnswered, DecisionMade
from shared.events.model_calls import CallReserved
from shared.events.notices import NoticeRequested
from shared.events.recommendations import RecommendationMade
from shared.events.requests import RevisionRequested
from shared.events.verdicts import SignalAdmitted, Verdict, rejections_trail
from shared.views.card import card_view
from shared.views.recommendation_text import seat_warnings, show_models_used
from tests.approvals.cards import TRADER, click
from tests.builders import NOW, a_signal, built, received, recommended
from tests.fakes.models import fake_models
from tests.fakes.redis_proxy import commits
from tests.llm.questions import GOOD, card_client
from tests.support import QUICK, arrival, drained, rewind, stored


def halt_just_before(kind, proxy, bus):
    """Land a halt after a step has read all that it reads, as it is about to commit `kind`."""
    overtaken = []

    async def overtake(command):
        if not overtaken and commits(kind, command):
            overtaken.append(command)
            await halt_switch.halt(bus, Caller(TRADER))

    proxy.intercept = overtake
    return overtaken


async def settled(bus, *requests):
    await bus.append(*requests)
    return await transact(
        bus,
        lambda transaction: approvals.settle_card(
            transaction, "sig_SPY", Rules(), expect_quote=False
        ),
    )


async def test_many_hands_on_the_switch_store_it_once_with_one_notice_each_way(bus):
    halts = await asyncio.gather(
        *(halt_switch.halt(bus, Caller(TRADER), " CPI\nday ") for _ in range(5))
    )
    resumes = await asyncio.gather(*(halt_switch.resume(bus, Caller(TRADER)) for _ in range(5)))

    assert sum(each.changed for each in halts) == sum(each.changed for each in resumes) == 1
    assert sum("Already halted" in each.reply and "(CPI day)" in each.reply for each in halts) == 4
    assert len(await stored(bus, HaltEvent)) == 2
    titles = [notice.title for notice in await stored(bus, NoticeRequested)]
    assert titles == ["The desk is halted", "The desk has resumed"]


async def test_a_slow_replicas_resume_does_not_lift_a_later_halt(bus):
    await halt_switch.halt(bus, Caller(TRADER, request_id="first"))
    await halt_switch.resume(bus, Caller(TRADER, request_id="second"))
    assert (await halt_switch.resume(bus, Caller(TRADER, request_id="second"))).reply.startswith(
        "Resumed"
    )
    await halt_switch.halt(bus, Caller(TRADER, request_id="third"))

    await halt_switch.resume(bus, Caller(TRADER, request_id="second"))

    assert (await halt_switch.read_halt(bus)).request_id == "third"


@pytest.mark.parametrize("reason", ["x" * 501, 7])
async def test_a_reason_that_cannot_be_kept_says_that_nothing_was_halted(real_bus, reason):
    with pytest.raises(UserError, match="500 characters, so nothing was halted"):
        await halt_switch.halt(real_bus, Caller(TRADER), reason)

    assert await stored(real_bus) == []


async def test_a_halt_rejects_every_idea_keeps_breakers_and_uses_up_nothing(real_bus, start):
    await halt_switch.halt(real_bus, Caller(TRADER))
    await start(real_bus, gatekeeper.worker(Rules()))
    await real_bus.append(
        received(),
        received(a_signal(id="review_1", override=Override(by=TRADER, of="sig_SPY"))),
        received(a_signal("TSLA", alert_type="whale_hunter")),
        BreakerReceived(at=NOW, signal_id="b1", breaker=Breaker(trigger="vix", fired_at=NOW)),
    )
    await arrival(real_bus, Verdict, 4)

    await halt_switch.resume(real_bus, Caller(TRADER))
    await real_bus.append(received(a_signal(id="again")))
    await arrival(real_bus, Verdict, 5)
    await rewind(real_bus)
    await drained(real_bus)

    verdicts = [getattr(v, "gate", type(v).__name__) for v in await stored(real_bus, Verdict)]
    assert verdicts == ["halted", "halted", "halted", "BreakerStored", "SignalAdmitted"]
    [to_review] = await real_bus.trail(rejections_trail("SPY", "BEARISH"))
    assert to_review.subject == "sig_SPY"


async def test_a_halt_overtakes_an_admission(real_bus, proxy, proxied_bus, start):
    overtaken = halt_just_before(SignalAdmitted, proxy, real_bus)
    await start(proxied_bus, gatekeeper.worker(Rules()))

    await real_bus.append(received())

    [verdict] = await arrival(real_bus, Verdict)
    assert overtaken
    assert verdict.gate == "halted"


async def test_a_halt_overtakes_a_take_which_is_audited_and_can_be_made_later(
    real_bus, proxy, proxied_bus
):
    overtaken = halt_just_before(DecisionMade, proxy, real_bus)

    [refused] = await settled(proxied_bus, recommended(), click("TAKE"))
    await halt_switch.resume(real_bus, Caller(TRADER))
    [taken] = await settled(real_bus, click("TAKE"))

    assert overtaken
    assert audit_line(refused).items() >= {"refused_because": "halted", "accepted": False}.items()
    assert await stored(real_bus, DecisionAnswered) == [refused, taken]
    assert taken.snapshot


async def test_a_halt_overtakes_a_model_call(real_bus, proxy, proxied_bus, make_settings):
    overtaken = halt_just_before(CallReserved, proxy, real_bus)

    async with (
        fake_models(lambda _: GOOD) as server,
        card_client(proxied_bus, make_settings(**server.env, COMMITTEE_LLM="openai:small")) as ask,
    ):
        assert (await ask()).failure == "the desk is halted"
        assert overtaken
        assert server.requests == await stored(real_bus, CallReserved) == []

        await halt_switch.resume(real_bus, Caller(TRADER))
        assert (await ask()).reply


async def test_a_signal_that_was_already_in_gets_its_card_by_the_rules(
    real_bus, make_settings, start
):
    await real_bus.append(built())
    await halt_switch.halt(real_bus, Caller(TRADER))

    async with fake_models(lambda _: GOOD) as server:
        settings = make_settings(**server.env, COMMITTEE_LLM="openai:small")
        await start(committee.run(real_bus, settings, QUICK))
        [made] = await arrival(real_bus, RecommendationMade)

    assert (made.made_by, server.requests) == ("rules", [])
    assert show_models_used(made) == "rules, as no model answered"
    assert "the desk is halted" in str(seat_warnings(made, "TORO"))


async def test_while_halted_a_card_can_be_watched_and_passed_but_not_argued(real_bus):
    objection = RevisionRequested(
        at=NOW, request_id="o", by=TRADER, signal_id="sig_SPY", objection="Earnings"
    )
    await halt_switch.halt(real_bus, Caller(TRADER))

    [refused] = await settled(real_bus, recommended(), objection)
    await settled(real_bus, click("WATCHING"), click("PASS"))

    card = card_view(await real_bus.trail("sig_SPY"))
    assert (refused.cause, card.objections_left) == ("halted", 3)
    assert (card.watch.request.decision, card.outcome) == ("WATCHING", "PASS")


async def test_a_card_expires_while_halted(real_bus, start, clock):
    await real_bus.append(recommended())
    await halt_switch.halt(real_bus, Caller(TRADER))
    await start(real_bus, approvals.worker(Rules()))

    clock.advance(hours=4)

    [expired] = await arrival(real_bus, CardExpired)
    assert expired.at == NOW + timedelta(hours=4)


async def test_no_rules_undo_a_halt_even_at_one_and_the_same_instant(real_bus, start):
    await start(real_bus, gatekeeper.worker(Rules()))
    for count, throw in enumerate(
        (halt_switch.resume, halt_switch.halt, halt_switch.resume), start=1
    ):
        await throw(real_bus, Caller(TRADER))
        weak = a_signal(f"WEAK{count}", score=50)
        await real_bus.append(received(a_signal(f"T{count}")), received(weak))
        verdicts = await arrival(real_bus, Verdict, 2 * count)

    looser = what_if(Record(verdicts), Rules(gates=GateRules(min_score=40)), Rules())

    assert what_if(Record(verdicts), Rules(), Rules()).flips == []
    assert [flip.ticker for flip in looser.flips] == ["WEAK1", "WEAK3"]
