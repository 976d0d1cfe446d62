import pytest

from tests.fakes.models import OVERLOADED, Fault, Reply, in_turn
from tests.llm.questions import GOOD, QUESTION, View


def sent(server):
    return [(asked.effort, asked.body["max_tokens"] - 500) for asked in server.requests]


@pytest.mark.parametrize(("provider", "lowest"), [("anthropic", "low"), ("openai", "none")])
async def test_effort_is_low_unless_set_and_a_seat_may_have_its_own(
    replica, server, provider, lowest
):
    await (await replica(provider))()
    ask = await replica(provider, COMMITTEE_LLM_EFFORT="High", COMMITTEE_LLM_EFFORT_RISK="none")
    await ask()
    await ask(QUESTION._replace(agent="RISK"))

    assert sent(server) == [("low", 4000), ("high", 16_000), (lowest, 4000)]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_the_highest_effort_is_sent_without_streaming(replica, server, provider):
    answer = await (await replica(provider, COMMITTEE_LLM_EFFORT="max"))()

    assert (answer.reply, sent(server)) == (View(**GOOD), [("max", 32_000)])


async def test_a_local_model_is_sent_no_effort_unless_one_is_set(replica, server):
    await (await replica(OPENAI_API_KEY=""))()
    await (await replica(OPENAI_API_KEY="", COMMITTEE_LLM_EFFORT="none"))()

    assert sent(server) == [(None, 4000), ("none", 4000)]


@pytest.mark.parametrize("model", ["anthropic:claude-haiku-4-5", "openai:gpt-4o"])
async def test_a_model_that_takes_no_effort_answers_and_is_not_sent_one_again(
    replica, server, model
):
    server.script = in_turn(OVERLOADED, GOOD)
    ask = await replica(COMMITTEE_LLM=model)

    assert [(await ask()).reply for _ in range(2)] == [View(**GOOD)] * 2
    assert [effort for effort, _ in sent(server)] == ["low", None, None, None]


@pytest.mark.parametrize("fault", [Fault(500, "unsupported: reasoning_effort"), Fault(422)])
async def test_a_gateway_may_refuse_the_effort_in_any_words(replica, server, fault):
    server.script = lambda asked: fault if asked.effort else GOOD

    assert (await (await replica())()).reply == View(**GOOD)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_thinking_that_uses_up_the_limit_gets_more_and_keeps_it(replica, server, provider):
    server.script = in_turn(Reply(GOOD, thinking=6000))
    ask = await replica(provider)

    first, second = await ask(), await ask()

    assert first.reply == second.reply == View(**GOOD)
    assert first.usage.output_tokens == 4500 + 6100
    assert [tokens for _, tokens in sent(server)] == [4000, 12_000, 12_000]


async def test_more_thinking_is_within_the_cap(replica, server):
    server.script = in_turn(Reply(GOOD, thinking=6000))

    answer = await (await replica(rules="[llm]\ndaily_usd = 0.5"))()

    assert (answer.failure, len(server.requests)) == ("the reply was cut off", 1)


async def test_a_reply_that_rambles_to_the_limit_is_not_retried(replica, server):
    server.script = in_turn(Reply("up and " * 2000, end="max_tokens", tokens=(1000, 4500)))

    assert (await (await replica())()).usage.calls == 1
