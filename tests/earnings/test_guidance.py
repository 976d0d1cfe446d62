from services.earnings.guidance import CUT, MAX_RELEASE_CHARS, outlook, truncate_release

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


def test_a_long_release_is_cut_says_so_and_keeps_its_outlook():
    text = truncate_release("Sales of widgets were $1,234 million.\n" * 2000 + RELEASE)

    assert len(text) < MAX_RELEASE_CHARS + 100
    assert f"$1,234 million.\n{CUT}" in text
    assert "Gross margin | 41% to 42%" in text
    assert truncate_release(RELEASE) == RELEASE
