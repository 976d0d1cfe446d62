"""The fact check on a company's accounts. Figures are separated by `|`."""

import pytest

from shared.llm.fact_check import KnownFigures, unverified

CASES = [  # A fact, ways to cite it, and ways to get it wrong.
    (
        "Revenue: $35,082,000,000",
        "$35.1 billion|$35,082 million|35.1B|$35.1 B|$35.1-billion|$35.1 bln|over $30 billion",
        "$35.1 million|$35.2 billion|$35.1|$36 billion|over $36 billion|35.1 billion shares",
    ),
    ("Revenue: $35,082 million", "$35.1 billion|$35,082,000,000", "$35,082|$35.1 million"),
    ("Revenue: $35.1 billion", "$35.1B|$35 billion", "$35,082 million"),
    ("Market cap: $3,412,000,000,000", "$3.4 trillion|$3.4T|$3.4 trn", "$3.4 billion|$3.5T"),
    ("Trailing P/E: 54.21", "P/E of 54.2|54x|54.2 times|PE54", "P/E of 45.2|55x|54%|PE45|P/E45"),
    ("Diluted EPS, Q3: $0.81", "EPS of $0.81|81 cents", "$0.18|$0.80|-$0.81|$(0.81)"),
    ("Gross margin: 74.99%", "75.0% gross margin|75%", "57.0%|75.5%|75x|-75%|(75.0)%"),
    (
        "Net income: -$1,210,000,000",
        "-$1.2 billion|$(1.2) billion|(1.2) billion|$(1,210) million|a loss of $1.2 billion"
        "|the result ($1.2 billion)",
        "+$1.2B|net income of $1.2 billion|a profit of $1.2B|$(1.2) million|$(3) billion"
        "|(3) billion",
    ),
    ("Net income (loss): $ (1,210) million", "-$1.2 billion", "+$1.2B|$1,210"),
    ("Net income: 3.10 billion EUR", "€3.1 billion|EUR 3.1 billion", "-€3.1 billion"),
    (
        "Net income (loss): $1,210 million",
        "a profit of $1.2 billion|income ($1.2 billion)",
        "-$1.2 billion|$(1.2) billion|negative $1.2 billion|a loss of $1.2 billion",
    ),
    (
        "Change: -$50 million",
        "a decline in revenue of $50 million|revenue was $50 million lower",
        "+$50 million",
    ),
    (
        "The quarter ended on 2025-10-26",
        "Q3 FY2026|Q3 FY26|FY'26|fiscal 2025|fiscal year 2026|FY2025-26",
        "fiscal 2019|FY2028|FY19|2026",
    ),
    ("Margin change: 1.50%", "150 basis points|a 150-basis-point|1.5 ppt", "15 basis points"),
    (
        "Shares outstanding: 24,490,000,000",
        "24.5 billion shares|24.49B|24,490 million diluted shares",
        "24.5 million shares|25.4 billion shares|$24.5 billion",
    ),
    ("Sold 120,000 shares for $14,300,000", "120K shares|$14.3 million", "$120,000|14.3M shares"),
    (
        "(In millions, except per share data)\nRevenue $ 35,082\nDiluted EPS 0.81\nMargin 75%",
        "$35.1 billion|$35,082 million|$0.81",
        "$35.1 million|$75 million",
    ),
    ("Sold in thousands of stores for $350", "$350", "$350,000"),
]


def flagged(figures, known):
    return [each for each in figures.split("|") if unverified(f"Think of {each} here.", known)]


@pytest.mark.parametrize(("fact", "right", "wrong"), CASES, ids=[case[0] for case in CASES])
def test_a_company_figure_passes_in_any_form_and_its_near_misses_do_not(fact, right, wrong):
    known = KnownFigures(fact)

    assert flagged(right, known) == []
    assert flagged(wrong, known) == wrong.split("|")


def test_forms_and_periods_are_names():
    forms = "10-K|10-Ks|8-K|10-Q|the 10K filing|Form 4|Form 4s|Form 144|DEF 14A|a 10b5-1 plan"
    periods = "Item 1A|3Q|3Q26|Q3'26|the 52-week high|the 52 week high|the 52-wk low"

    assert flagged(f"{forms}|{periods}", KnownFigures("")) == []
    assert flagged("$10K|10K|52 weeks", KnownFigures("")) == ["$10K", "10K", "52 weeks"]
