"""Both SDKs, against a loopback server."""

import base64
import json
from dataclasses import replace

import pytest

from shared.config.llm import LlmSettings
from shared.events.model_calls import CallFinished, ProviderPaused
from shared.events.recommendations import Usage
from shared.llm.key_check import look_up_model
from shared.llm.openai_api import provider_parameters
from tests.fakes import models as fake
from tests.fakes.models import KEY, Fault, Raw, Reply, in_turn
from tests.llm.questions import GOOD, PRICED, QUESTION, View, a_step, card_client
from tests.support import stored

JPEG = b"\xff\xd8\xff a picture"


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


@pytest.fixture
async def ask(replica, provider):
    return await replica(provider, PRICED)


async def test_a_reply_is_held_to_the_schema_and_priced(ask, server, provider):
    answer = await ask()

    assert (answer.model, answer.reply, answer.failure) == (f"{provider}:small", View(**GOOD), None)
    assert answer.usage == Usage(
        calls=1, input_tokens=1000, output_tokens=100, usd=0.003, prices=("own",)
    )
    [asked] = server.requests
    assert (asked.provider, asked.model) == (provider, "small")
    assert (asked.system, asked.user) == (QUESTION.prompt.text, QUESTION.user)
    assert asked.headers["Authorization"] == f"Bearer {KEY}"
    assert asked.body["max_tokens"] == 4500
    assert asked.schema["required"] == ["analysis", "conviction"]
    assert asked.schema["additionalProperties"] is False


async def test_each_failure_is_an_answer_with_its_cause(ask, server, real_bus, capsys):
    failures = [
        (fake.RATE_LIMITED, 2, "is limiting our rate (HTTP 429)"),
        (fake.OVERLOADED, 2, "is overloaded (HTTP 529)"),
        (fake.ERROR_IN_A_200, 2, "failed (HTTP 502)"),
        (Fault(200), 2, "an error in place of a reply"),
        (fake.HANG_UP, 2, "connection to the provider broke"),
        (Fault(429, retry_after="3600"), 1, "HTTP 429"),
        (Raw(b"", 429, {"retry-after-ms": "3600000"}), 1, "HTTP 429"),
        (Fault(402, "In-flight budget exhausted", retry_after="0"), 2, "limiting our spending"),
        (fake.REFUSAL, 1, "refused to answer"),
        (fake.CUT_OFF, 1, "cut off"),
        (Reply(GOOD, end="max_tokens"), 1, "cut off"),
        (fake.NONSENSE, 1, "not JSON"),
        (Reply(GOOD | {"conviction": "SOME"}), 1, "no usable conviction"),
        (Reply(GOOD | {"analysis": f"Bad key {KEY}."}), 1, "quotes the API key"),
        (Raw(b"<html>Sign in to the wifi"), 1, "not a model's reply"),
        (Raw(b'{"choices": [], "content": null}'), 1, "not a model's reply"),
        (Raw(b"\xff" * 9), 1, "not a model's reply"),
        (Raw(b"", 307, {"location": "/v1/messages"}), 1, "_BASE_URL"),
        (Raw(b"404 page not found", 404), 1, "_BASE_URL"),
        (Fault(404, "model: small"), 1, "no such model"),
        (Fault(400, "small is not a valid model ID"), 1, "no such model"),
        (
            Fault(403, "Project does not have access to model", "model_not_found"),
            1,
            "no such model",
        ),
        (Fault(403, "Your input was flagged"), 1, "moderation"),
        (Fault(403, "Request blocked: prompt injection patterns detected"), 1, "moderation"),
        (Fault(400, "the request exceeds the available context size"), 1, "too long"),
        (Fault(400, "response_format is not supported"), 2, "JSON schema"),
        (fake.GEMINI_RATE_LIMIT, 2, "is limiting our rate"),
        (Fault(400), 2, "rejected the request (HTTP 400)"),
    ]
    for reply, requests, cause in failures:
        server.script, server.requests = in_turn(reply), []

        answer = await ask()

        assert answer.reply is None, reply
        assert cause in answer.failure, reply
        assert answer.usage.calls == len(server.requests) == requests, reply
    assert await stored(real_bus, ProviderPaused) == []
    assert "hunter2" not in repr(await stored(real_bus)) + repr(capsys.readouterr())


async def test_a_hang_ends_at_the_deadline_and_keeps_its_reservation(ask, server, real_bus):
    server.script = in_turn(fake.HANG)

    answer = await ask(seconds=0.5)

    [call] = await stored(real_bus, CallFinished)
    assert (answer.failure, call.outcome, call.usd) == ("no reply within 0.5 s", "timeout", None)
    assert call.spent.usd == answer.usage.usd > 4500 * 10 / 1e6


async def test_a_busy_provider_gets_a_second_try_which_is_counted(ask, server):
    server.script = in_turn(fake.OVERLOADED, GOOD)

    answer = await ask()

    assert (answer.reply, answer.failure) == (View(**GOOD), None)
    assert (answer.usage.calls, answer.usage.usd) == (2, 0.003)


async def test_an_image_is_sent_with_its_type_and_a_text_only_model_is_not_paused(ask, server):
    blind = Fault(500, "image input is not supported - hint: you may need to provide the mmproj")
    server.script = lambda asked: blind if asked.images else GOOD

    answer = await ask(QUESTION._replace(images=(JPEG,)))

    [[image]] = [asked.images for asked in server.requests]
    assert "image/jpeg" in str(image)
    assert base64.b64encode(JPEG).decode() in str(image)
    assert answer.failure == "the model does not take this image"
    assert (await ask()).reply == View(**GOOD)


async def test_a_rate_limit_on_images_is_not_taken_for_no_image_support(ask, server):
    server.script = in_turn(Fault(429, "Rate limit reached on input-images per min"), GOOD)

    assert (await ask(QUESTION._replace(images=(JPEG,)))).reply == View(**GOOD)


async def test_a_host_that_fails_during_the_reply_gets_a_second_try(replica, server):
    choice = {"message": {"content": '{"analysis": "The'}, "finish_reason": "error"}
    server.script = in_turn(Raw(json.dumps({"choices": [choice]}).encode()), GOOD)

    answer = await (await replica("openai"))()

    assert (answer.reply, answer.usage.calls) == (View(**GOOD), 2)


async def test_doctor_presents_a_key_as_the_sdk_does(ask, server, settings_for, provider):
    await ask()

    status = await look_up_model(settings_for(provider).llm.providers[provider], "small")

    [asked], [probed] = server.requests, server.lookups
    assert status == 200
    for header in "Authorization", "x-api-key", "anthropic-version":
        assert probed.get(header) == asked.headers.get(header)


async def test_doctor_knows_a_key_that_is_refused_with_a_400(doctor, server):
    server.refusal = fake.BAD_KEYS["Gemini"]

    found = await doctor(**server.env, COMMITTEE_LLM="openai:small")

    assert "refuses OPENAI_API_KEY" in found["model"].text


@pytest.mark.parametrize("reply", [GOOD, fake.REFUSAL], ids=["reply", "failure"])
async def test_a_restart_repeats_no_call(replica, server, real_bus, reply):
    server.script = in_turn(reply, fake.NONSENSE)
    before, after = await replica(), await replica()

    first = await before(step=(step := a_step(real_bus, "same")))

    assert await after(step=a_step(real_bus, "same")) == first
    assert (len(server.requests), step.guards) == (1, {})


async def test_with_no_time_left_nothing_is_asked(replica, server):
    answer = await (await replica())(seconds=0)

    assert (answer.failure, answer.usage.calls) == ("no time was left to ask", 0)
    assert server.requests == []


async def test_a_missing_key_is_a_cause_and_not_a_crash(real_bus, settings_for, server):
    settings = settings_for()
    keyless = {"openai": replace(settings.llm.providers["openai"], key=None)}

    async with card_client(
        real_bus, replace(settings, llm=LlmSettings(settings.llm.models, keyless))
    ) as ask:
        assert (await ask()).failure == "OPENAI_API_KEY is not set"
    assert server.requests == []


async def test_a_server_that_is_down_costs_nothing(replica, provider):
    async with fake.fake_models() as gone:
        ask = await replica(provider, PRICED, **gone.env)

    answer = await ask()

    assert (answer.failure, answer.usage.usd) == ("the provider cannot be reached", 0)


def test_each_host_gets_the_parameters_that_it_supports():
    assert provider_parameters("https://api.openai.com/v1", 9, None) == {"max_completion_tokens": 9}
    assert provider_parameters("http://127.0.0.1:11434/v1", 9, None) == {"max_tokens": 9}
    assert provider_parameters("https://openrouter.ai/api/v1", 9, "low") == {
        "max_tokens": 9,
        "provider": {"require_parameters": True},
        "reasoning": {"effort": "low"},
    }


async def test_a_reply_in_parts_with_half_a_count_of_tokens_is_read(replica, server):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": json.dumps(GOOD)}]
    choice = {"message": {"content": parts}, "finish_reason": "stop"}
    body = {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": None}}
    server.script = in_turn(Raw(json.dumps(body).encode()))

    assert (await (await replica("openai"))()).reply == View(**GOOD)


async def test_thinking_that_shows_only_in_the_total_is_paid_for(replica, server):
    choice = {"message": {"content": json.dumps(GOOD)}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 3000}
    server.script = in_turn(Raw(json.dumps({"choices": [choice], "usage": usage}).encode()))
    ask = await replica("openai", PRICED)

    assert (await ask()).usage == Usage(
        calls=1, input_tokens=1000, output_tokens=2000, usd=0.022, prices=("own",)
    )
