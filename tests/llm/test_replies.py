import json
import re
from typing import Literal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.committee.model_seats.reply_types import RevisionReply, RiskReply, ScreenshotReply
from services.earnings.reply_types import Plan, PredictionReply, Review, SourceRequest
from services.research.reply_types import FirstOpinion, Opinion, Synthesis, Verdict
from shared.llm.citations import CitedPoint
from shared.llm.reply_schema import InvalidReply, read_reply, schema_of
from tests.llm.questions import GOOD, QUESTION, View


class Panel(msgspec.Struct):
    views: list[View]
    call: Literal["TAKE", "PASS"] | None = None


def analysis_of(text):
    return read_reply(json.dumps(GOOD | {"analysis": text}), View).analysis


def test_a_schema_has_no_references_and_no_optional_keys():
    schema = schema_of(Panel)

    assert "$" not in json.dumps(schema)
    assert schema["required"] == ["views", "call"]
    assert schema["properties"]["views"]["items"]["additionalProperties"] is False


def test_a_fence_and_an_enums_case_are_accepted_at_any_depth():
    written = {"views": [GOOD | {"conviction": "High "}], "call": "take", "extra": 1}

    read = read_reply(f"```json\n{json.dumps(written)}\n```\n", Panel)

    assert read == Panel([View(**GOOD)], "TAKE")


@pytest.mark.parametrize("wrapped", ["Here it is: %s Good luck!", "<think>Say {up}?</think>\n%s"])
def test_words_around_the_reply_are_ignored(wrapped):
    assert read_reply(wrapped % json.dumps(GOOD), View) == View(**GOOD)


def over_every_limit(schema, text):
    if "enum" in schema:
        return schema["enum"][0]
    match schema["type"]:
        case "object":
            return {k: over_every_limit(each, text) for k, each in schema["properties"].items()}
        case "array":
            return [over_every_limit(schema["items"], text)] * (schema.get("maxItems", 1) + 1)
        case "string":
            return text * schema["maxLength"]
    return {"number": "1.5", "boolean": "true"}[schema["type"]]


@pytest.mark.parametrize("text", ["Some words. ", "no stop ", "unbroken"])
@pytest.mark.parametrize(
    "kind",
    [
        RiskReply,
        RevisionReply,
        ScreenshotReply,
        FirstOpinion,
        Synthesis,
        Verdict,
        Plan,
        PredictionReply,
        SourceRequest,
        Review,
    ],
)
def test_a_reply_that_is_over_every_limit_is_cut_and_kept(kind, text):
    assert isinstance(read_reply(json.dumps(over_every_limit(schema_of(kind), text)), kind), kind)


def an_opinion(**fields):
    usual = {"lean": "positive", "risk": "low", "wants_verification": False}
    return read_reply(json.dumps(usual | fields), Opinion)


def a_finding(claim, kind="fact"):
    return {
        "inference": claim,
        "facts": ["p1"],
        "kind": kind,
        "confidence": "high",
        "is_decisive": False,
    }


def test_a_long_list_keeps_its_first_items():
    opinion = an_opinion(findings=[a_finding(each) for each in "ABCD"])

    assert [each.inference for each in opinion.findings] == ["A", "B", "C"]


def test_an_unusable_item_costs_only_itself():
    findings = [a_finding("A", "hunch"), a_finding("B", "Kill criterion"), {"inference": "C"}]

    opinion = an_opinion(findings=findings, open_questions=None)

    assert [(each.inference, each.kind) for each in opinion.findings] == [("B", "kill_criterion")]
    assert opinion.open_questions == ()


def test_a_lone_item_is_a_list_but_an_answer_to_something_else_is_not():
    assert read_reply('{"sources": "prices"}', SourceRequest).sources == ("prices",)
    with pytest.raises(InvalidReply, match="no usable sources"):
        read_reply('{"error": "none"}', SourceRequest)


def test_unbroken_text_is_not_cut_inside_a_number():
    assert analysis_of("x" * 55 + "1,250.75") == "x" * 55 + "…"


def test_long_text_keeps_its_whole_sentences():
    text = "It holds 612.40 for now. Below that there is little support until 598.25 or so."

    assert analysis_of(text) == "It holds 612.40 for now."


@pytest.mark.parametrize("stump", ["59", "598.", "598.2"])
def test_text_that_a_server_stopped_at_the_limit_loses_its_half_number(stump):
    assert analysis_of(f"Weak. Next is {stump}".rjust(60)).strip() == "Weak."
    assert analysis_of(f"Next is {stump}".rjust(60)).strip() == "Next is…"


@given(st.lists(st.sampled_from(["612.40", "up.", "1,250", "3.5%", "so!", "and"]), min_size=1))
def test_shortening_never_splits_a_word_or_a_number(words):
    kept = analysis_of(" ".join(words * 5)).removesuffix("…").split()

    assert kept == (words * 5)[: len(kept)] != []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        (f"Either {json.dumps(GOOD)} or {json.dumps(GOOD)}", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("null", "not in the form"),
        ('{"analysis": "Up."}', "no usable conviction"),
        ('{"analysis": 5, "conviction": "LOW"}', "no usable analysis"),
        ('{"analysis": "Up.", "conviction": "VERY HIGH"}', "no usable conviction"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_unreadable(text, cause):
    with pytest.raises(InvalidReply, match=cause):
        read_reply(text, View)


@pytest.mark.parametrize(("model", "is_local"), [("small.gguf", True), ("gpt-5", False)])
async def test_only_a_local_model_is_held_to_a_sentence(server, replica, model, is_local):
    ask = await replica(COMMITTEE_LLM=f"openai:{model}")

    await ask(QUESTION._replace(ids=("stop",)), kind=CitedPoint)

    pattern = server.requests[0].schema["properties"]["inference"].get("pattern", "")
    sentences = ["The 200-day average should hold.", "A gap would jump the stop.", "RSI" * 66]
    others = [".25", "65", "cta_scanner", "HIGH", 'The so-called "trend" is over.', "RSI" * 67]
    allowed = [each for each in sentences + others if re.match(pattern, each)]
    assert allowed == (sentences if is_local else sentences + others)
