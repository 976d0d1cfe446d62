import asyncio
from datetime import timedelta

import pytest

from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.core.errors import Outage
from shared.events.model_calls import CallEvent, CallFinished, CallReserved, ProviderPaused, Spent
from shared.events.notices import NoticeRequested
from shared.llm.messages import total
from shared.views.model_spending import describe_call_event
from tests.fakes.models import (
    BAD_KEY,
    BAD_KEYS,
    HANG,
    NO_CREDIT,
    NO_CREDITS,
    OVERLOADED,
    Fault,
    Reply,
    in_turn,
)
from tests.llm.questions import GOOD, PRICED, QUESTION, card_client
from tests.support import eventually, stop, stored


async def at_once(*asks):
    return await asyncio.gather(*(ask() for ask in asks))


async def test_replicas_and_retries_together_keep_to_the_call_cap(replica, server, real_bus):
    server.script = in_turn(OVERLOADED)
    replicas = [await replica(rules="[llm]\ndaily_calls = 15") for _ in range(3)]

    answers = await at_once(*replicas * 10)

    assert len(server.requests) == total(answer.usage for answer in answers).calls == 15
    assert len({call.call_id for call in await stored(real_bus, CallReserved)}) == 15
    assert all(answer.failure for answer in answers)
    [notice] = await stored(real_bus, NoticeRequested)
    assert "cap of 15 calls a day" in notice.text


async def test_the_cap_and_its_notice_start_again_at_the_traders_midnight(replica, real_bus, clock):
    ask = await replica(rules="[gates]\nday_timezone = 'America/New_York'\n[llm]\ndaily_calls = 1")
    answered = []

    for hours in (0, 0, 12, 1, 0):  # From 11:00 in New York.
        clock.advance(hours=hours)
        answered.append((await ask()).reply is not None)

    assert answered == [True, False, False, True, False]
    assert len(await stored(real_bus, NoticeRequested)) == 2


async def test_the_dollar_cap_is_never_exceeded_even_by_the_costliest_replies(
    replica, server, real_bus
):
    server.script = in_turn(Reply(GOOD, tokens=(1000, 4500)))  # $0.047 each.
    replicas = [await replica(rules=f"[llm]\ndaily_usd = 0.2\n{PRICED}") for _ in range(2)]

    answers = await at_once(*replicas * 5)

    assert max(call.spent.usd for call in await stored(real_bus, CallEvent)) <= 0.2
    assert (len(server.requests), total(answer.usage for answer in answers).usd) == (4, 0.188)
    [notice] = await stored(real_bus, NoticeRequested)
    assert "daily_usd" in notice.text


async def test_a_burst_waits_for_worst_cases_to_settle_and_is_not_refused(replica, real_bus):
    ask = await replica(rules=f"[llm]\ndaily_usd = 0.13\n{PRICED}")  # Room for two worst cases.

    answers = await at_once(*[ask] * 6)

    assert [answer.failure for answer in answers] == [None] * 6
    assert (await stored(real_bus, CallEvent))[-1].spent == Spent(
        calls=6, usd=0.018, prices=("own",)
    )
    assert await stored(real_bus, NoticeRequested) == []


async def test_a_call_lost_in_a_crash_stays_counted(replica, server):
    server.script = in_turn(HANG, GOOD)
    ask = await replica(rules=f"[llm]\ndaily_usd = 0.06\n{PRICED}")
    doomed = asyncio.create_task(ask())
    await eventually(lambda: server.requests)

    await stop(doomed)

    assert (await ask()).failure == "a call could pass the cap of $0.06 a day"


@pytest.mark.parametrize("tokens", [None, (0, 0)])
async def test_a_reply_with_no_token_count_is_not_taken_to_be_free(
    replica, server, real_bus, tokens
):
    server.script = in_turn(Reply(GOOD, tokens=tokens))

    answer = await (await replica(rules=PRICED))()

    [reserved] = await stored(real_bus, CallReserved)
    assert answer.usage.usd == reserved.counted_usd > 0


async def test_no_request_is_sent_if_redis_cannot_store_its_reservation(
    server, settings_for, tmp_path
):
    async with EmbeddedServer(tmp_path) as redis, Bus(redis.url) as bus:
        await bus.connection.call("CONFIG", "SET", "maxmemory", "1")

        async with card_client(bus, settings_for()) as ask:
            with pytest.raises(Outage):
                await ask()
    assert server.requests == []


@pytest.mark.parametrize(
    ("provider", "fault", "cause"),
    [
        ("anthropic", BAD_KEY, "refused ANTHROPIC_API_KEY"),
        ("anthropic", Fault(400, "Your credit balance is too low to access the API"), "no credit"),
        ("openai", Fault(403), "refused OPENAI_API_KEY"),
        ("openai", Fault(429, "You exceeded your quota", "insufficient_quota"), "no credit"),
        ("openai", NO_CREDIT, "no credit"),
        ("openai", Fault(200, code=402, retry_after=None), "no credit"),
        ("openai", Fault(403, "Budget limit exceeded"), "no credit"),
        *(("openai", each, "refused OPENAI_API_KEY") for each in BAD_KEYS.values()),
        *(("openai", each, "no credit") for each in NO_CREDITS.values()),
    ],
)
async def test_three_seats_rejected_at_once_give_one_notice_and_a_lasting_pause(
    replica, server, real_bus, provider, fault, cause
):
    server.script = in_turn(fault)
    await at_once(*[await replica(provider)] * 3)
    asked = len(server.requests)

    after_a_restart = await (await replica(provider))()

    assert len(server.requests) == asked <= 3
    assert f"{cause}, so calls are paused until Tue Mar 10 " in after_a_restart.failure
    [notice], [_] = await stored(real_bus, NoticeRequested), await stored(real_bus, ProviderPaused)
    assert cause in notice.text
    assert "hunter2" not in repr(await stored(real_bus))


async def test_a_failed_retry_sends_no_notice_but_a_new_outage_does(
    replica, server, real_bus, clock
):
    server.script = in_turn(NO_CREDIT, NO_CREDIT, GOOD, NO_CREDIT)
    ask, notices = await replica(), []

    for _ in range(4):
        await ask()
        notices.append(len(await stored(real_bus, NoticeRequested)))
        clock.advance(minutes=15)

    assert notices == [1, 1, 1, 2]
    pauses = await stored(real_bus, ProviderPaused)
    assert [pause.until - pause.at for pause in pauses] == [timedelta(minutes=15)] * 3


async def test_a_pause_spares_the_other_provider_and_a_new_key(replica, server):
    server.script = in_turn(BAD_KEY, GOOD)
    ask = await replica(COMMITTEE_LLM_PIVOT="anthropic:large")
    await ask()

    assert (await ask()).reply is None
    assert (await ask(QUESTION._replace(agent="PIVOT"))).reply
    assert (await (await replica(OPENAI_API_KEY="sk-new"))()).reply


async def test_a_trail_records_each_call(replica, real_bus):
    await (await replica(rules=PRICED))()

    reserved, finished, _ = await real_bus.trail("sig_SPY")

    assert isinstance(finished, CallFinished)
    assert describe_call_event(reserved) == "TORO, openai:small: call 1 of the day"
    assert describe_call_event(finished).endswith(" s, 1,100 tokens, $0.0030 at your prices")
