import pytest

from services.research.evidence import Evidence, check_claim
from services.research.reply_types import Verdict
from services.research.text_checks import without_figures
from services.research.verification import trigger
from tests.builders import NOW
from tests.research.replies import a_claim

FIGURE, WORDS = "The margin is 41%.", "The moat is wide."
EVIDENCE = [Evidence(source="a filing", text="Revenue growth: 55%\nGross margin: 41%")]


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
    ("claim", "verdict", "quotation", "check", "unmatched"),
    [
        ("Revenue grew 55%.", "verified", "revenue  growth: 55%", "verified", ()),
        ("Its growth is 55%.", "verified", "growth: 55% | Gross margin", "verified", ()),
        ("Revenue grew 94%.", "verified", "Revenue growth: 55%", "unverifiable", ("94%",)),
        ("Revenue grew 94%.", "contradicted", "Revenue growth: 55%", "contradicted", ("94%",)),
        ("Revenue grew 94%.", "contradicted", "Revenue growth: 9%", "unverifiable", ("94%",)),
        ("Revenue grew 41%.", "verified", "Revenue growth: 55%", "unverifiable", ()),
        ("Revenue grew 55%.", "verified", "Revenue grew 55%.", "unverifiable", ()),
        ("Revenue grew 55%.", "verified", "Revenue", "unverifiable", ()),
        ("Revenue grew 55%.", "unverifiable", "Revenue growth: 55%", "unverifiable", ()),
        ("Revenue grew 55% and debt 41%.", "verified", "Revenue growth: 55%", "unverifiable", ()),
        ("Growth is 55%, margin 41%.", "verified", "growth: 55% | Gross margin", "verified", ()),
        ("The founder has left.", "verified", "Revenue growth: 55%", "unverifiable", ()),
        ("Revenue is shrinking.", "contradicted", "Revenue growth: 55%", "contradicted", ()),
    ],
)
def test_a_verdict_counts_only_as_far_as_code_can_confirm_it(
    claim, verdict, quotation, check, unmatched
):
    result = check_claim(claim, EVIDENCE, NOW.date(), Verdict((quotation,), verdict))

    assert (result.check, result.unmatched) == (check, unmatched)


def test_a_quotation_cannot_cut_a_figure_short():
    verdict = Verdict(("Revenue growth: 5",), "contradicted")

    result = check_claim("Revenue is shrinking.", EVIDENCE, NOW.date(), verdict)

    assert result.basis == "“Revenue growth: 55%” (a filing)"


@pytest.mark.parametrize(
    ("sentence", "quotation"),
    [
        ("We do not expect that orders will recover.", "orders will recover"),
        ("Lost orders came to $5 billion.", "orders came to $5"),
    ],
)
def test_a_quotation_is_shown_with_the_rest_of_its_sentence(sentence, quotation):
    evidence = [Evidence(source="a filing", text=f"It was a hard year. {sentence} Costs rose.")]

    result = check_claim(
        "Orders are fine.", evidence, NOW.date(), Verdict((quotation,), "verified")
    )

    assert result.basis == f"“{sentence}” (a filing)"


def test_a_year_in_a_heading_need_not_be_quoted():
    evidence = [Evidence(source="a filing", text="Results for 2024\nRevenue growth: 55%")]
    verdict = Verdict(("Revenue growth: 55%",), "verified")

    assert (
        check_claim("Revenue grew 55% in 2024.", evidence, NOW.date(), verdict).check == "verified"
    )


@pytest.mark.parametrize("figure", ["94%", "$9.4 billion", "ninety-four percent"])
def test_a_failed_claim_is_shown_without_its_figure(figure):
    assert without_figures(f"Sales rose {figure} in all.") == "Sales rose [figure left out] in all."
