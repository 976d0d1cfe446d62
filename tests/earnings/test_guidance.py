from services.earnings.guidance import outlook
from services.earnings.release_passages import MAX_RELEASE_CHARS, choose, split

RELEASE = """Acme Reports Record Quarter and Raises Guidance
Revenue was $90 million. Acme now expects to spend $7 million on plant.
Fourth Quarter Fiscal 2026 Outlook
Revenue is expected to be $95 million, plus or minus 2%.
Gross margin | 41% to 42%
Conference Call
The call begins at 5 p.m.
These forward-looking statements include our outlook of 10% growth."""


def test_an_outlook_is_its_section_and_any_other_expected_amount():
    assert outlook(RELEASE) == [
        "Fourth Quarter Fiscal 2026 Outlook",
        "Revenue is expected to be $95 million, plus or minus 2%.",
        "Gross margin | 41% to 42%",
        "Acme now expects to spend $7 million on plant.",
    ]


def test_a_long_release_is_searched_and_a_short_one_is_shown_whole():
    filler = "We expect revenue and margin to follow the outlook each quarter.\n" * 1000
    text = f"{filler}The auditor resigned.\n{filler}{RELEASE}"

    shown = "\n".join(each.text for each in choose(text, split(text), ()))

    assert len(shown) < MAX_RELEASE_CHARS + 100
    assert all(each in shown for each in ("auditor resigned", "$95 million", "41% to 42%"))
    assert choose(RELEASE, split(RELEASE), ()) == split(RELEASE)
