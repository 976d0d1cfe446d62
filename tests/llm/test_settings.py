from pathlib import Path

import pytest

from shared.config.settings import load_settings
from shared.core.errors import UserError
from shared.llm.prompts import load_prompt


def test_a_seat_may_have_its_own_model_or_none(make_settings):
    llm = make_settings(
        COMMITTEE_LLM="OpenAI:meta/llama-3:8b",
        COMMITTEE_LLM_PIVOT="anthropic:large",
        COMMITTEE_LLM_RISK="rules",
        COMMITTEE_LLM_SCREENSHOT="Off",
    ).llm

    usual = "openai:meta/llama-3:8b"
    seats = dict.fromkeys(["TORO", "URSA", "RESEARCH", "EARNINGS"], usual)
    assert llm.models == seats | {"PIVOT": "anthropic:large"}


def test_a_key_alone_configures_no_model(make_settings):
    assert make_settings(OPENAI_API_KEY="k", OPENAI_BASE_URL="nonsense").llm is None


def test_keys_and_urls_come_from_dotenv_and_only_a_vendor_needs_a_key():
    lines = "COMMITTEE_LLM=openai:a\nCOMMITTEE_LLM_RISK=anthropic:b\n"
    Path(".env").write_text(lines + "OPENAI_BASE_URL=http://127.0.0.1:11434/v1/\n")
    anthropic, local = load_settings().llm.providers.values()
    Path(".env").write_text(lines + "ANTHROPIC_API_KEY=hunter2\n")

    assert (anthropic.key, local.base_url) == (None, "http://127.0.0.1:11434/v1")
    assert local.key is not None
    assert load_settings().llm.providers["anthropic"].key == "hunter2"
    assert "hunter2" not in repr(load_settings())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COMMITTEE_LLM", "sk-hunter2"),
        ("COMMITTEE_LLM", "ollama:llama3"),
        ("COMMITTEE_LLM_TORO", "openai:"),
        ("COMMITTEE_LLM_TORRO", "openai:small"),
        ("COMMITTEE_LLM_EFFORT", "hunter2"),
        ("COMMITTEE_LLM_EFFORT_TORRO", "low"),
        ("OPENAI_BASE_URL", "127.0.0.1:11434"),
        ("OPENAI_API_KEY", "hunter2\u200b"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(make_settings, name, value):
    with pytest.raises(UserError, match=name) as refusal:
        make_settings(**{"COMMITTEE_LLM": "openai:small", name: value})

    assert "hunter2" not in str(refusal.value)


def test_a_price_is_found_with_or_without_its_provider(settings_for):
    prices = '"openai:a.1" = { input = 1, output = 2 }\n"b:8b" = { input = 0, output = 0 }'
    rules = settings_for(rules=f"[llm.prices]\n{prices}").rules.llm

    assert rules.price_of("openai:a.1").of(1_000_000, 500_000) == 2
    assert rules.price_of("openai:b:8b").of(5, 5) == 0
    assert rules.price_of("anthropic:a.1") is None


@pytest.mark.parametrize(
    "line",
    ["gpt-5.4 = { input = 1, output = 2 }", "gpt-5 = 3", "gpt-5 = { input = nan, output = 2 }"],
)
def test_a_wrong_price_is_refused_with_its_model_and_the_form(settings_for, line):
    with pytest.raises(UserError, match=r"\[llm.prices\] gpt-5 must be .* in quotes"):
        settings_for(rules=f"[llm.prices]\n{line}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_traders_prompt_wins_and_hashes_alike_however_it_was_saved(tmp_path, encoding):
    ours, theirs = tmp_path, tmp_path / "theirs"
    (ours / "toro.md").write_text("Be bold.\nBe naïve.\n", "utf-8")
    packaged = load_prompt("toro", ours, theirs)
    theirs.mkdir()

    (theirs / "toro.md").write_bytes("Be bold.\r\nBe naïve.".encode(encoding))
    assert load_prompt("toro", ours, theirs) == packaged
    (theirs / "toro.md").write_text("Be brief.")
    assert load_prompt("toro", ours, theirs).text == "Be brief."
    assert load_prompt("toro", ours, theirs).hash != packaged.hash


@pytest.mark.parametrize(("size", "cause"), [(0, "is empty"), (40_000, "limit of 32 KiB")])
def test_an_unusable_prompt_is_refused(tmp_path, size, cause):
    (tmp_path / "toro.md").write_text("x" * size)

    with pytest.raises(UserError, match=cause):
        load_prompt("toro", tmp_path / "ours", tmp_path)
