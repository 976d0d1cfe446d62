import random
from datetime import date

import pytest

from shared.llm.fact_check import KnownFigures, Level, remove_unverified, sentences, unverified
from tests.committee.sheets import score

KNOWN = KnownFigures(
    "Price 612.40, up +1.26%. Budget $1,240. Reward 2.5:1. CPI on Mar 12 at 08:30. 3 contracts.",
    [Level(612.40), Level(604.31, "50-day"), Level(571.96, "200-day")],
    today=date(2026, 3, 10),
    atr=6.84,
)


@pytest.mark.parametrize(
    "figure",
    [
        *("612.40", "$612.4", "612", "about 610", "612c", "６１２.４０", "٦١٢", "6\u200b12.40"),
        *("six hundred and twelve", "1.26%", "1.3 percent", "1,26 %", "126 bps", "over 1.2%"),
        *("$1.2k", "$1,240", "about $1,200", "2.5x", "2.5R", "1:2.5", "two and a half to one"),
        *("2026-03-12", "Mar. 12", "12 March", "3/12", "3/12/26", "Thursday, March 12th"),
        *("the 12th", "two days", "2 sessions", "8:30 a.m.", "three contracts", "604-612"),
    ],
)
def test_a_known_figure_passes_however_it_is_written(figure):
    assert unverified(f"Think of {figure} here.", KNOWN) == []


@pytest.mark.parametrize(
    "figure",
    [
        *("612.04", "613", "610", "600P", "６２１", "six hundred", "1.62%", "five percent", "1½%"),
        *("−1.26%", "612.40%", "$1.26", "$1.3k", "$1,240M", "3:1", "2.5 contracts", "3 days"),
        *("2025-03-12", "Mar 13", "12 April", "12/3", "Friday, March 12", "8:30 pm", "sixteen"),
        *("a dozen points", "a million shares", "a billion"),
    ],
)
def test_any_other_is_given_back_as_it_was_written(figure):
    assert unverified(f"Think of {figure} here.", KNOWN) == [figure]


@pytest.mark.parametrize(
    "name",
    [
        *("the S&P 500", "the Nasdaq-100", "the 20-day", "the 20/50/200-day", "the 50 DMA"),
        *("ATR(14)", "0DTE", "an 8-K", "Q3", "M2K", "ES1!", "one of them", "two seats"),
        *("the 52-week high", "all 3 averages", "1/2 size", "spy_down_2pct", "one day"),
        *("NAS100", "100% of the debit"),
    ],
)
def test_a_name_is_not_a_figure(name):
    assert unverified(f"Think of {name} here.", KnownFigures("")) == []


@pytest.mark.parametrize(
    "text",
    [
        "SPY621.40",
        "USD621",
        "621ish",
        "the S&P 5000",
        "level 621",
        "621-ish",
        "an ATR (7.5)",
        "SPY700",
        "P580",
        "a target 4 dollars up",
    ],
)
def test_a_figure_cannot_hide_in_a_word(text):
    assert unverified(f"Think of {text} here.", KNOWN)


def test_an_options_length_is_a_figure_though_an_averages_is_not():
    known = KnownFigures("It expires in 38 days.")

    assert unverified("A 38-day spread under the 45-day average.", known) == []
    assert unverified("A 45-day spread after a 5-day slide.", known) == ["45-day", "5-day"]


def test_saying_what_one_atr_is_claims_only_its_size():
    assert unverified("One ATR is 6.84. One ATR is 7.84.", KNOWN) == ["7.84"]


def test_both_ends_of_a_range_are_checked_in_its_unit():
    assert unverified("Expect 3-1.26% by March 12-13.", KNOWN) == ["3", "March 12-13"]


def test_a_distance_holds_only_in_a_sentence_that_mentions_its_level():
    gap = "is 40.44 points, 6.6% or 5.9 ATRs below."

    assert unverified(f"The 200-day {gap} Yes, 571.96 {gap}", KNOWN) == []
    assert unverified(f"The 50-day {gap}", KNOWN) == ["40.44 points", "6.6%", "5.9 ATRs"]


def test_a_level_is_rounded_far_only_by_saying_so():
    known = KnownFigures("", [Level(13.65)])

    assert unverified("The stop is about $14.", known) == []
    assert unverified("The stop is $14.", known) == ["$14"]
    assert unverified("Sell under $14.", known) == ["$14"]


def test_days_ahead_do_not_verify_days_behind():
    assert unverified("It broke down two days ago.", KNOWN) == ["two days"]


def test_a_filing_is_checked_in_its_own_units():
    known = KnownFigures(
        "Q3 revenue was $4,213 million, at 12.5 times earnings. Margin rose 0.35%."
    )

    assert unverified("The 10-Q shows $4.2B in Q3, 12.5x and 35 bps.", known) == []
    assert unverified("It shows $4.2M, 15.2x and 53 bps.", known) == ["$4.2M", "15.2x", "53 bps"]


def test_removal_drops_whole_sentences_and_keeps_the_rest_as_it_was():
    text = "Price is 612.40. Support is 598.50 vs. 612.40!\nCPI is on Mar. 12.\nRSI is 38"

    assert remove_unverified(text, KNOWN) == ("Price is 612.40. CPI is on Mar. 12.", 2)
    assert remove_unverified("It goes to 700.", KNOWN) == ("", 1)
    assert remove_unverified("", KNOWN) == ("", 0)


def test_sentences_end_at_stops_and_lines_but_not_inside_figures():
    assert sentences('1. Buy at 1.5, e.g. now. "Why?" Ask\n\nAt 8 a.m. ET it opens.') == [
        "1. Buy at 1.5, e.g. now.",
        '"Why?"',
        "Ask",
        "At 8 a.m. ET it opens.",
    ]


def test_whatever_the_text_what_is_left_after_removal_passes():
    dice = random.Random(5)
    parts = [*"0123456789.,:/-$%x \n½²", "9" * 400, "e99", "Mar", " to ", "one", " 612.40", ". "]
    for _ in range(1500):
        text = "".join(dice.choices(parts, k=dice.randrange(14)))
        KnownFigures(text, today=date(2026, 3, 10))

        assert unverified(remove_unverified(text, KNOWN).text, KNOWN) == [], repr(text)


@pytest.mark.parametrize(
    "name", ["figures-development.jsonl", "figures-held-out.jsonl", "figures-held-out-2.jsonl"]
)
def test_labelled_sentences_meet_the_targets(name):
    wrong, missed, right, flagged = score(name)

    assert min(wrong, right) >= 45
    assert len(missed) <= 0.02 * wrong, missed
    assert len(flagged) <= 0.03 * right, flagged
