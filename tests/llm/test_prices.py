import pytest

from shared.events.model_calls import CallEvent
from shared.llm.messages import total
from shared.llm.prices import find_price
from shared.llm.results import Tokens
from shared.views.model_spending import show_spent
from shared.views.recommendation_text import show_usage
from tests.fakes.models import KEY, Reply, in_turn
from tests.llm.questions import GOOD, QUESTION
from tests.support import stored

FLAGSHIP = "claude-fable-5-2"  # $8 in and $40 out; $0.20 to read its cache and $10 to write it.
OLLAMA, GATEWAY = "http://127.0.0.1:11434/v1", "http://localhost:4000/v1"
OPENROUTER = "https://openrouter.ai/api/v1"


@pytest.mark.parametrize(
    ("model", "url", "key", "kind"),
    [
        ("gpt-6.3-astra", "", KEY, "list"),
        ("gpt-99", "", KEY, "assumed"),
        ("gemini-2.5-pro", "https://generativelanguage.googleapis.com/v1beta/openai/", KEY, "list"),
        ("anthropic/claude-sonnet-4.5", OPENROUTER, KEY, "list"),
        ("openrouter/auto", OPENROUTER, KEY, "assumed"),
        ("llama3.1:8b", "https://models.example.com/v1", "", "assumed"),
        ("llama3.1:8b", OLLAMA, "", "local"),
        ("deepseek-r1", OLLAMA, KEY, "local"),
        ("deepseek-r1:8b", "http://host.docker.internal:8080/v1", KEY, "local"),
        ("gpt-oss-20b", "http://192.168.1.9:8089/v1", "sk-no-key-required", "local"),
        ("qwen3-claude-distilled", "http://[::1]:1234/v1", "lm-studio", "local"),
        ("qwen3-coder:480b-cloud", OLLAMA, "", "assumed"),
        (FLAGSHIP, GATEWAY, "", "list"),
        (f"anthropic/{FLAGSHIP}", GATEWAY, "", "list"),
        ("claude-next", GATEWAY, "", "assumed"),
        ("smart", GATEWAY, "sk-1234", "assumed"),
    ],
)
def test_only_a_model_on_your_own_hardware_is_free(settings_for, model, url, key, kind):
    model = f"openai:{model}"
    settings = settings_for(COMMITTEE_LLM=model, OPENAI_BASE_URL=url, OPENAI_API_KEY=key)

    price = find_price(settings.rules.llm, settings.llm.providers["openai"], model)

    assert price.kind == kind
    assert (price.usd(Tokens(1000, 100)) == 0) == (kind == "local")


@pytest.mark.parametrize(
    ("model", "key", "rules", "shown"),
    [
        (FLAGSHIP, KEY, "", "$0.012 at list prices"),
        (FLAGSHIP, KEY, f"{FLAGSHIP} = {{ input = 2, output = 10 }}", "$0.003 at your prices"),
        ("unheard-of", KEY, "", "$0.015 at assumed prices"),
        ("unheard-of", "", "", "$0.00 on a local model"),
    ],
)
async def test_a_card_and_status_say_which_price_was_used(
    replica, real_bus, model, key, rules, shown
):
    variables = {"COMMITTEE_LLM": f"openai:{model}", "OPENAI_API_KEY": key}

    answer = await (await replica(rules=f"[llm.prices]\n{rules}", **variables))()

    assert show_usage(total([answer.usage])) == f"1 call, {shown}"
    assert show_spent((await stored(real_bus, CallEvent))[-1].spent).endswith(
        shown.split(" ", 1)[1]
    )


@pytest.mark.parametrize("model", [FLAGSHIP, "unheard-of"])
async def test_the_default_cap_holds_with_no_price_given(replica, server, real_bus, model):
    server.script = in_turn(Reply(GOOD, tokens=(1000, 400), thinking=4000))
    ask = await replica(COMMITTEE_LLM=f"anthropic:{model}")

    answers = [await ask() for _ in range(30)]

    assert answers[-1].refused_by == "daily_usd"
    assert 4.75 < total(each.usage for each in answers).usd <= 5


async def test_a_full_day_of_cards_on_a_flagship_fits_the_default_cap(replica, server):
    server.script = in_turn(Reply(GOOD, tokens=(3000, 150), thinking=500))
    ask = await replica(COMMITTEE_LLM=f"anthropic:{FLAGSHIP}")
    question = QUESTION._replace(user="x" * 9000, max_tokens=600)

    assert all([(await ask(question)).reply for _ in range(20 * 4)])


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_thinking_and_the_cache_are_each_counted_at_their_price(replica, server, provider):
    server.script = in_turn(Reply(GOOD, tokens=(1000, 100), thinking=900, cache=(500, 300)))

    usage = (await (await replica(COMMITTEE_LLM=f"{provider}:{FLAGSHIP}"))()).usage

    assert (usage.input_tokens, usage.output_tokens) == (1000, 1000)
    assert usage.usd == pytest.approx((200 * 8 + 500 * 0.2 + 300 * 10 + 1000 * 40) / 1e6)


@pytest.mark.parametrize(
    ("reply", "is_capped"),
    [
        (Reply(GOOD, served_by=FLAGSHIP), True),
        (Reply(GOOD, headers={"x-litellm-response-cost": "1.2e-05"}), True),
        (Reply(GOOD, headers={"x-litellm-response-cost": "0.0"}), False),
    ],
)
async def test_a_keyless_gateway_is_capped_once_its_reply_shows_a_charge(
    replica, server, reply, is_capped
):
    server.script = in_turn(reply)
    ask = await replica(rules="[llm]\ndaily_usd = 0.1", OPENAI_API_KEY="")

    first, second = await ask(), await ask()

    assert (first.usage.usd, second.refused_by) == (
        (0.015, "daily_usd") if is_capped else (0, None)
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (FLAGSHIP, "at its list price, $8 in and $40 out"),
        ("unheard-of", "at an assumed price, $10 in and $50 out"),
        ("qwen3:8b", "as a local model, which is free"),
    ],
)
async def test_doctor_gives_each_models_price(doctor, server, model, words):
    found = await doctor(**server.env, COMMITTEE_LLM=f"openai:{model}")

    assert words in found["model"].text
