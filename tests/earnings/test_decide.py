from datetime import timedelta

import msgspec
import pytest

from services.earnings.context_bundle import Bundle, bundle_error
from services.earnings.decide import feedback_before, prediction_from
from services.earnings.prompt_inputs import for_predictor
from services.earnings.reply_types import PredictionReply
from shared.events.base import to_json
from shared.events.earnings_studies import Release
from shared.events.lessons import Lesson
from shared.views.earnings_study import Quarter
from tests.builders import NOW


def a_lesson(known_at):
    return Lesson(known_at=known_at, ticker="ACME", kind="earnings", predicted="up", actual="down")


def a_release(days_ago):
    return Release(ticker="ACME", accession=str(days_ago), accepted_at=NOW - timedelta(days_ago))


def test_an_earlier_quarters_lesson_is_hidden_if_it_was_known_only_after_the_filing():
    known, late = a_lesson(NOW), a_lesson(NOW + timedelta(seconds=1))
    quarters = [Quarter(a_release(180), feedback=known), Quarter(a_release(90), feedback=late)]

    assert feedback_before(a_release(0), quarters) == (known,)


def test_a_bundle_that_is_malformed_or_holds_a_later_lesson_is_refused():
    bundle = Bundle(
        ticker="ACME", accession="0", as_of=NOW, content="", guidance_history="",
        u1_feedback=(a_lesson(NOW + timedelta(seconds=1)),),
    )  # fmt: skip

    assert "dated after the filing" in bundle_error(to_json(bundle), NOW)
    assert "malformed" in bundle_error(to_json(bundle) | {"schema": "context_bundle.v0"}, NOW)


def test_a_bundle_stored_without_passages_can_be_cited_but_its_lessons_figures_are_not_heard():
    lesson = to_json(a_lesson(NOW)) | {"lessons": ["Expect 13.7% again.", "Read the outlook."]}
    stored = {"ticker": "ACME", "accession": "0", "as_of": NOW, "8k_content": "Sales rose 3%."}
    stored |= {"guidance_history": "", "u1_feedback": [lesson]}

    prompt = for_predictor(msgspec.convert(stored, Bundle))

    assert "[p1] <data>Sales rose 3%.</data>" in prompt.text
    assert "Opinion: Read the outlook." in prompt.text
    assert "13.7" not in prompt.text


@pytest.mark.parametrize(
    ("direction", "pct", "signal", "outcome"),
    [
        ("down", 3, "short", -3),
        ("up", -3, "hold", "the predictor's call contradicts itself"),
        ("down", -3, "long", "the predictor's call contradicts itself"),
        ("flat", -8, "hold", "the predictor's call contradicts itself"),
        ("flat", -0.5, "hold", -0.5),
        ("up", 400, "long", "the predictor's move is over 100%"),
    ],
)
def test_a_call_must_agree_with_itself(direction, pct, signal, outcome):
    made = prediction_from(PredictionReply((), direction, pct, signal, "low"), (), "small")

    assert getattr(made, "move_pct", made) == outcome
