"""docs/committee.md, held against the code."""

import re
from pathlib import Path

import pytest

from services.committee import phrasing
from services.committee.analysis import (
    event_risks,
    evidence,
    holdings,
    levels,
    recent_takes,
    reward_to_risk,
)
from services.committee.analysis.concerns import EFFECTS
from services.committee.rules_seats import pivot, toro_and_ursa
from shared.trading.levels import MAX_TARGETS, STOP_ATRS, TARGET_ATRS, TARGET_RISKS
from tests.committee.sittings import sit

MANUAL = (Path(__file__).parents[2] / "docs" / "committee.md").read_text(encoding="utf-8")


def table(heading):
    section = MANUAL.split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| `(\w+)` \| (\d+) \| (.+?) \|", section, re.MULTILINE)


def test_the_weights_are_those_of_the_code():
    assert {name: int(weight) for name, weight, _ in table("Evidence")} == evidence.WEIGHTS


def test_the_concerns_are_those_of_the_code_in_its_order():
    documented = [(name, (int(cost), at_best)) for name, cost, at_best in table("Concerns")]

    assert documented == list(EFFECTS.items())


@pytest.mark.parametrize(
    "phrase",
    [
        *(
            f"Score from {score}, or confidence from {evidence.CONFIDENCE_GRADES[name]} "
            for name, score in evidence.SCORE_GRADES.items()
        ),
        *(f"From {atrs} ATRs off" for atrs in evidence.STRETCH_GRADES.values()),
        f"VIX under {evidence.CALM_VIX} ",
        f"VIX from {evidence.HIGH_VIX} ",
        f"weight of {toro_and_ursa.HIGH_CASE}, MEDIUM from {toro_and_ursa.MEDIUM_CASE},",
        f"| {STOP_ATRS} ATRs from the entry",
        f"nearest {MAX_TARGETS} ",
        "| {} and {} ATRs from the entry".format(*TARGET_ATRS),
        "| {} and {} times the risk".format(*TARGET_RISKS),
        f"over {levels.FAR_ATRS} ATRs from the quote, or {levels.FAR_PCT}%",
        f"target pays under {reward_to_risk.POOR_REWARD}:1",
        f"It pays under {reward_to_risk.THIN_REWARD}:1",
        f"a stop within {reward_to_risk.TIGHT_STOP_ATRS} ATRs",
        f"Earnings within {event_risks.EARNINGS_IMMINENT_DAYS} days",
        f"dividend, within {event_risks.EVENT_NEAR_DAYS} days",
        f"High-impact macro within {event_risks.MACRO_IMMINENT_DAYS} day",
        f"high-impact macro within {event_risks.MACRO_NEAR_DAYS} days",
        f"it is {holdings.HEAVY_SECTOR_PCT}% of the book",
        f"From {recent_takes.LEANING_TAKES} recent Takes",
        f"{recent_takes.CROWDED_TAKES} or more recent Takes",
        f"from {pivot.TAKE_EDGE}, and no concern bars it | An edge from {pivot.HIGH_TAKE_EDGE} ",
        f"An edge of {pivot.HIGH_PASS_EDGE} or less",
        f"if {pivot.MANY_UNKNOWNS} or more",
        f"has {phrasing.MAX_SEAT_CHARS} characters",
    ],
)
def test_each_threshold_is_that_of_the_code(phrase):
    assert phrase in MANUAL


def test_the_sizing_example_is_what_a_card_says():
    assert f"\n{sit(risk={'account_size': 25_000}).seats.risk.size}\n" in MANUAL
