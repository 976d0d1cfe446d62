"""Removing a figure never leaves words that say something else."""

import pytest

from shared.llm.citations import plain_words


@pytest.mark.parametrize(
    "text",
    [
        "Below 177 the thesis fails, so the trade is dead.",
        "Above 190, the trend is confirmed; the upside is open.",
        "Should price lose 177, the trend breaks, leaving the long with no support.",
        "With a stop at 170, the risk is acceptable.",
        "It is a good trade, given a pullback to 180.",
        "Size is fine (at 1 contract).",
        "Cut to 1 contract. That makes the risk acceptable.",
        "Support at 150 is far away.",
    ],
)
def test_a_claim_is_not_kept_without_its_condition(text):
    assert plain_words(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "The Feb 19 spread expires before earnings, so there is no event risk.",
        "Implied volatility is only 22.6%, so the options are cheap.",
    ],
)
def test_a_conclusion_is_not_kept_without_the_premise_that_would_show_it_wrong(text):
    assert plain_words(text) == ""
