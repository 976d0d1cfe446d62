import pytest

from services.research.verification import judge, trigger
from shared.events.citations import Statement
from tests.research.replies import PASSAGE, a_claim

FIGURE, WORDS = "The margin is 41%.", "The moat is wide."
OTHER = Statement("filing#2", "Demand fell.", "filing.pdf, page 2")


@pytest.mark.parametrize(
    ("specialist", "kind", "text", "is_triggered"),
    [
        ("systems", "forecast", FIGURE, False),
        ("inversion", "kill_criterion", WORDS, True),
        ("inversion", "forecast", WORDS, True),
        ("inversion", "reading", WORDS, False),
        ("allocator", "threshold", WORDS, True),
        ("allocator", "forecast", WORDS, True),
        ("allocator", "reading", WORDS, False),
        ("incentives", "fact", FIGURE, False),
        ("epistemic", "fact", FIGURE, False),
        ("screener", "valuation", FIGURE, False),
        ("fundamental", "valuation", WORDS, True),
        ("fundamental", "reading", FIGURE, True),
        ("fundamental", "reading", WORDS, False),
        ("technical", "threshold", FIGURE, False),
    ],
)
def test_the_trigger_table_and_requests(specialist, kind, text, is_triggered):
    claim = a_claim(specialist, text, kind=kind)

    assert bool(trigger(claim)) == is_triggered
    assert trigger(claim, [specialist]) == "you asked for it"
    assert trigger(claim, by_author=True) == "its author asked for it"


@pytest.mark.parametrize(
    ("verdict", "deciding", "check"),
    [
        ("verified", [PASSAGE], "verified"),
        ("verified", [OTHER], "unverifiable"),
        ("verified", [], "unverifiable"),
        ("contradicted", [OTHER], "contradicted"),
        ("contradicted", [], "unverifiable"),
        ("unverifiable", [PASSAGE], "unverifiable"),
    ],
)
def test_only_the_cited_passage_verifies_a_claim_and_any_may_refute_it(verdict, deciding, check):
    assert judge(a_claim(), verdict, deciding).check == check
