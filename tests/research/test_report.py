from typing import get_args

import pytest
from markdown_it import MarkdownIt

from shared.events.recommendations import Usage
from shared.events.research import Specialist
from shared.views.research_report import lean, markdown, plain_text, show_cost, summary
from tests.research.reports import a_conflict, a_finding, a_report

SIX_PARTS = [
    "Summary of Key Findings",
    "Conflict Report",
    "Deep-Dive Plan",
    "Open Questions",
    "Preliminary Direction",
    "Confidence Assessment",
]


def sections(report):
    blocks = markdown(report).split("\n## ")[1:]
    return dict(block.split("\n", 1) for block in blocks)


def test_the_six_parts_are_there_even_when_empty():
    bare = a_report(key_findings=(), conflicts=(), deep_dive_plan=(), open_questions=())

    assert list(sections(bare))[:6] == SIX_PARTS
    assert [line for line in plain_text(bare) if line in SIX_PARTS] == SIX_PARTS
    assert "No findings remain." in sections(bare)[SIX_PARTS[0]]


def test_a_finding_has_its_mark_its_author_and_its_basis():
    lines = [line.strip() for line in plain_text(a_report())]
    at = lines.index("- [Unverifiable] Its two largest customers will keep spending next year.")

    assert lines[at + 1 : at + 3] == [
        "From systems, as an assumption, low confidence",
        "Why: No data or document bears on it",
    ]


def test_the_report_says_what_each_specialist_looks_at():
    seats = sections(a_report(panel=(*get_args(Specialist), "technical ACME")))["The Panel"]

    assert all(": " in seat for seat in seats.strip().splitlines())
    assert "- technical ACME: price and volume" in seats


@pytest.mark.parametrize(("confidence", "tone"), [("low", "warn"), ("medium", "good")])
def test_a_positive_report_of_low_confidence_is_not_green(confidence, tone):
    assert lean(a_report(direction="positive", confidence=confidence)) == ("Positive", tone)


@pytest.mark.parametrize(("direction", "answer"), [("positive", "yes"), ("negative", "no")])
def test_the_direction_is_worded_as_an_answer_to_the_question(direction, answer):
    text = sections(a_report(direction=direction))["Preliminary Direction"]

    assert f"a {answer} to the question" in text


def test_a_withdrawn_claim_appears_only_as_withdrawn():
    found = {title: text for title, text in sections(a_report()).items() if "91%" in text}

    assert list(found) == ["Withdrawn Claims"]
    assert "**Withdrawn.** Gross margin is 91%." in found["Withdrawn Claims"]
    assert "91%" not in summary(a_report())


def test_an_open_conflict_comes_first_and_is_put_to_the_user():
    opened, ranged = sections(a_report())["Conflict Report"].strip().split("\n- ")

    assert opened.startswith("- **Open Conflict.**")
    assert ("Your call" in opened, "Your call" in ranged) == (True, False)
    assert "1 Open Conflict" in summary(a_report())


@pytest.mark.parametrize(
    ("usd", "words"), [(None, "no price set"), (0.004, "under $0.01"), (0, "$0.00"), (2.5, "$2.50")]
)
def test_the_cost(usd, words):
    usage = Usage(calls=1, input_tokens=900, output_tokens=200, usd=usd)

    assert show_cost(usage) == f"1 call, 1,100 tokens, {words}"


@pytest.mark.parametrize(
    "text",
    ["a\n\n# b", "[a](https://b.example) ![c](d)", "<b>**Verified.**</b>", "1. `a`\x1b[2J", "---"],
)
def test_outside_text_adds_no_structure(text):
    def holding(words):
        findings = (a_finding(words, source=words, basis=words),)
        return a_report(
            question=words,
            key_findings=findings,
            withdrawn=findings,
            conflicts=(a_conflict(topic=words, resolution=words),),
            confidence_why=(words,),
            gaps=(words,),
        )

    def shape(report):
        tokens = MarkdownIt().parse(markdown(report))
        return [(each.type, [child.type for child in each.children or ()]) for each in tokens]

    assert shape(holding(text)) == shape(holding("plain"))
    assert all(line.isprintable() for line in plain_text(holding(text)))


def test_a_summary_fits_and_never_cuts_a_finding():
    long = a_finding("It is " + "very " * 100 + "far from safe.")

    text = summary(a_report(question="株" * 2000, key_findings=(long,)))

    assert len(text.encode()) <= 500
    assert "It is" not in text
    assert "Positive, with low confidence" in text
