import json
from datetime import UTC, datetime

import msgspec
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from services.assistant.intake.schema import Parsed, Refused, read_intent, safe_name
from shared.api.approval_tokens import token_for
from shared.events.intents import Intent
from tests.assistant.intent_files import SECRET, SESSION, a_halt, an_id, an_intent

CLEAN = an_intent(more="subtype: trail\npayload:\n  signal_id: café-1\n")
AS_JSON = json.dumps(yaml.load(CLEAN, yaml.BaseLoader), indent="\t")
BOMB = "payload:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
)


def read(text):
    return read_intent(text if isinstance(text, bytes) else text.encode(), SECRET)


def payload_of(text):
    return read(an_intent(more=f"payload: {text}\n")).intent.payload


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        f"```yaml\n{CLEAN}```\n",
        f"---\n{CLEAN}---\n",
        AS_JSON,
        f"```json\n{AS_JSON}\n```",
        CLEAN.replace("2026-01-27T14:30:00Z", "'2026-01-27 09:30:00-05:00'"),
        CLEAN.replace(":00Z", ":00"),
        CLEAN.replace(an_id(), an_id().upper()),
    ],
    ids=range(11),
)
def test_an_intent_reads_alike_however_it_was_saved(saved):
    assert read(saved) == Parsed(
        an_id(),
        Intent(
            type="READ",
            subtype="TRAIL",
            timestamp=datetime(2026, 1, 27, 14, 30, tzinfo=UTC),
            payload={"signal_id": "café-1"},
            session_id=SESSION,
        ),
    )


@pytest.mark.parametrize(
    "word", ["no", "ON", "2026-01-27", ".nan", "NaN", "1e999", "0123", "9:30", "1_000", "9" * 30]
)
def test_yaml_does_not_guess_at_a_value(word):
    assert payload_of(f"{{x: [{word}]}}") == {"x": [word]}


def test_numbers_and_booleans_are_read_except_where_text_belongs():
    written = "{days: 7, a: 0.70, b: false, c: '7', d: null, ticker: 7203, job_id: 1e5}"

    assert payload_of(written) == {
        "days": 7, "a": 0.7, "b": False, "c": "7", "d": None, "ticker": "7203", "job_id": "1e5",
    }  # fmt: skip


def test_json_keeps_an_escaped_emoji_and_loses_half_of_one():
    text = AS_JSON.replace("caf", r"\ud83d\ude00\ud83d")

    assert read(text).intent.payload == {"signal_id": "😀?é-1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (an_intent(more="payload: [private\n"), "broken at line 6, column 1"),
        (an_intent(more='payload: "private\\q"\n'), "unknown escape character"),
        (an_intent(more="mode: private\n"), "the folder is the mode"),
        (an_intent(more="priority: private\n"), "unknown key priority"),
        (an_intent(more="my private note: x\n"), "unknown key (not shown)"),
        (an_intent(more="type: HALT\n"), "type is given twice"),
        (AS_JSON.replace('"subtype"', '"type"'), "type is given twice"),
        (an_intent(kind="[private]"), "type must be one of"),
        (an_intent(more="payload: [private]\n"), "payload must be a mapping"),
        (an_intent(more="subtype: [private]\n"), "subtype must be text"),
        (an_intent().replace("2026-01", "private"), "timestamp must be ISO 8601"),
        (an_intent().replace(SESSION, "private"), "session_id must be a UUID"),
        (f"intent_id: {an_id()}\n", "lacks type, timestamp"),
        (f"{an_intent()}---\n{a_halt(2)}", "several documents"),
    ],
    ids=range(14),
)
def test_a_malformed_intent_is_refused_under_its_id_with_details_but_no_quotes(text, cause):
    refused = read(text)

    assert (refused.error_type, refused.intent_id) == ("SCHEMA_ERROR", an_id())
    assert cause in refused.cause
    assert "private" not in refused.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (bytes(range(256)) * 9, "not text"),
        (b"a: \x01\x02", "characters that YAML does not allow"),
        ("", "empty"),
        ("just words", "not a mapping"),
        (an_intent().replace(an_id(), "../../x"), "intent_id must be a UUID"),
        (an_intent(more=BOMB), "aliases are not allowed"),
        (an_intent(more="payload: !!python/object/apply:os.getcwd []\n"), "tags are not allowed"),
        ("%TAG !a! b\n---\n" + an_intent(), "tags are not allowed"),
        ("[" * 1_000_000, "nest"),
        ("- " * 500_000, "nested more than 20 deep"),
        ('{"a":' * 30 + "1" + "}" * 30, "nested more than 20 deep"),
        ("a: [" + "1," * 500_000 + "]", "more than 20,000 values"),
        ("? [a]\n: b\n", "a key is not text"),
    ],
    ids=range(13),
)
def test_corrupt_and_oversized_files_are_refused(text, cause):
    refused = read(text)

    assert refused.error_type == "SCHEMA_ERROR"
    assert cause in refused.cause


@given(st.lists(st.sampled_from([*"[]{}:,-?&*!|>'\"%#\\\n\t 1é", "a: ", "\\ud800", "!%ff", "1e"])))
@example(["1", "é"])
def test_whatever_is_written_is_refused_or_can_be_stored(pieces):
    reading = read(an_intent(more="payload:\n  x: " + "".join(pieces)))

    if isinstance(reading, Refused):
        assert not "".join(pieces).isalnum()  # A plain word is never refused.
    else:
        stored = msgspec.json.encode(reading.intent)
        assert msgspec.json.decode(stored, type=Intent) == reading.intent


@pytest.mark.parametrize(
    ("token", "verdict"),
    [
        (token_for(SECRET, "42", 2).lower(), ("right", 2)),
        (token_for(SECRET, "43", 2), ("wrong", None)),
        ("[1]", ("wrong", None)),
        ("", ("none", None)),
    ],
)
def test_the_token_is_checked_and_removed(token, verdict):
    more = f"payload:\n  signal_id: 42\n  approval_token: {token}\n"

    intent = read(an_intent(kind="APPROVE", more=more)).intent

    assert (intent.token, intent.token_revision) == verdict
    assert intent.payload == {"signal_id": "42"}


def test_a_token_in_the_wrong_place_is_not_kept():
    token = token_for(SECRET, "42", 1)
    places = [
        f"subtype: {token}\nlast_known_state_hash: {token}\n",
        f"payload: {{{token}: [use _{token}_]}}\n",
        f"{token}: 1\n",
    ]

    kept = [read(an_intent(more=more)) for more in places]
    kept += [read(a_halt(reason=token)), safe_name(f"take_{token}.yaml")]

    assert [token[3:] in repr(each) for each in kept] == [False] * 5
