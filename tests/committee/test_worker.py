from services.committee.worker import worker
from shared.config.rules import RiskRules, Rules
from shared.events.notices import SignalExpired
from shared.events.recommendations import RecommendationMade
from tests.builders import built
from tests.committee.builders import long
from tests.support import arrival, drained, rewind, stored


async def test_a_context_becomes_one_recommendation_even_after_a_rewind(bus, start, clock):
    context = built(long())
    clock.advance(seconds=5)
    await bus.append(context)

    await start(bus, worker(Rules(risk=RiskRules(account_size=25_000))))
    (made,) = await arrival(bus, RecommendationMade)
    await rewind(bus)
    await drained(bus)

    assert (made.at, made.expires_at, made.made_by) == (clock(), context.expires_at, "rules")
    assert (made.signal, made.context, made.plan.shares) == (context.signal, context.context, 12)
    assert await stored(bus, RecommendationMade) == [made]


async def test_a_signal_that_expired_in_a_backlog_gets_no_recommendation(bus, start, clock):
    context = built()
    await bus.append(context)
    clock.now = context.expires_at

    await start(bus, worker(Rules()))
    (expired,) = await arrival(bus, SignalExpired)

    assert (expired.signal, expired.stage) == (context.signal, "committee")
    assert await stored(bus, RecommendationMade) == []
