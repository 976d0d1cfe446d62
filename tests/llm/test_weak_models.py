"""Habits of a small model that would clutter a card."""

import pytest

from shared.llm.citations import CitedPoint, Statement, checked_points, plain_words

FACTS = [Statement("stop", "The stop is 177.60."), Statement("rsi", "The RSI is 61.3.")]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("The risk is low. For example: ", "The risk is low."),
        ("The risk is neutral,", ""),
        ("Take the trade. But only if,", ""),
        ("The risk is low", "The risk is low"),
    ],
)
def test_a_sentence_that_breaks_off_is_left_out(typed, shown):
    assert plain_words(typed) == shown


def test_an_opinion_is_given_once_and_its_other_facts_are_kept():
    said = [CitedPoint((fact,), "The odds are fair.") for fact in ("stop", "rsi", "stop", "rsi")]

    assert [each.text for each in checked_points(said, FACTS)] == [
        "The stop is 177.60. Opinion: The odds are fair.",
        "The RSI is 61.3.",
    ]


@pytest.mark.parametrize("span", ["weeklong", "month-long"])
def test_a_span_in_one_word_is_a_figure(span):
    assert plain_words(f"The {span} rally is tiring.") == ""
