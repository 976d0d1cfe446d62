import re

from hypothesis import example, given
from hypothesis import strategies as st

from shared.formats.fit_summary import fit_summary

PIECES = [" ", " ", ",", ";", "/", "…", "a", "SPY", "é", "😀", "7", "-0.25", "$1,234,567.89"]
LINES = st.lists(st.lists(st.sampled_from(PIECES), max_size=60).map("".join), max_size=12)
LIMITS = st.integers(0, 20) | st.integers(0, 500)


def figures(text):
    return set(re.findall(r"[0-9]+(?:[.,][0-9]+)*", text))


@given(LINES, LIMITS)
@example(["😀😀😀"], 6)
@example(["stop=$1,234,567.89"], 16)
def test_a_summary_fits_and_cuts_no_figure(lines, limit):
    summary = fit_summary(lines, limit)

    assert len(summary.encode()) <= limit
    assert figures(summary) <= figures("\n".join(lines))


@given(LINES)
def test_what_fits_is_left_alone(lines):
    whole = "\n".join(lines)

    assert fit_summary(lines, len(whole.encode()) + 1) == whole


def test_the_longest_line_is_shortened_first():
    assert fit_summary(["Entry 101.25, stop 99.75", "Halted"], 28) == "Entry 101.25, stop…\nHalted"
