import pytest

from services.research.conflicts import settle_all
from services.research.decide import confidence, direction, next_step, ranked
from services.research.estimates import guesses
from shared.llm.fact_check import KnownFigures
from tests.research.sayings import (
    CONTRADICTED,
    UNFOUNDED,
    UNVERIFIABLE,
    VERIFIED,
    a_claim,
    minutes_of,
    outlines,
    says,
)

UP, DOWN = "Orders are rising.", "Orders are falling."


def clash(kind, *ids):
    return outlines(
        conflicts=[{"topic": "The orders", "kind": kind, "findings": ids or ["F1", "F2"]}]
    )


def settled(minutes):
    return settle_all(minutes, KnownFigures(""), guesses(minutes, ["ACME"]))


def two_sides(outline, first=UNVERIFIABLE, second=UNVERIFIABLE, **of_the_first):
    return minutes_of(
        outline, systems=(says(UP, **of_the_first), first), inversion=(says(DOWN), second)
    )


@pytest.mark.parametrize(
    ("kind", "first", "second", "risk", "resolution", "is_open", "overruled"),
    [
        ("factual", VERIFIED, UNVERIFIABLE, "medium", "systems was verified", False, [DOWN]),
        ("factual", CONTRADICTED, VERIFIED, "medium", "inversion was verified", False, []),
        ("factual", UNFOUNDED, UNVERIFIABLE, "medium", "inversion is left, unverified", False, []),
        ("factual", UNVERIFIABLE, UNVERIFIABLE, "medium", "No side was verified", True, []),
        ("factual", VERIFIED, VERIFIED, "medium", "more than one side", True, []),
        ("interpretive", VERIFIED, UNVERIFIABLE, "medium", "Both readings", False, []),
        ("valuation", VERIFIED, UNVERIFIABLE, "medium", "Neither wins", False, []),
        ("risk", VERIFIED, UNVERIFIABLE, "medium", "that of inversion", False, []),
        ("risk", UNVERIFIABLE, VERIFIED, "high", "that of systems", False, []),
    ],
)
def test_the_conflict_rules(kind, first, second, risk, resolution, is_open, overruled):
    (outcome,) = settled(two_sides(clash(kind), first, second, risk=risk))

    assert resolution in outcome.conflict.resolution
    assert [side.source for side in outcome.conflict.positions] == ["systems", "inversion"]
    assert outcome.conflict.is_open == is_open
    assert [claim.text for claim in outcome.overruled] == overruled


@pytest.mark.parametrize(
    ("measure", "values", "resolutions"),
    [
        ("fair_value", (180, 120), ["Their estimates range from 120.00 to 180.00. None wins."]),
        ("chance_of_loss_pct", (40, 10), ["The cautious estimate stands: 40%, by systems."]),
        ("fair_value", (120, 120), []),
        ("fair_value", (120, -5), []),
        ("chance_of_loss_pct", (40, 400), []),
    ],
)
def test_code_sets_estimates_side_by_side(measure, values, resolutions):
    one, other = ([{"measure": measure, "ticker": "acme", "value": each}] for each in values)
    minutes = minutes_of(
        systems=(says(UP, estimates=one), VERIFIED), allocator=(says(UP, estimates=other), VERIFIED)
    )

    assert [each.conflict.resolution for each in settled(minutes)] == resolutions


@pytest.mark.parametrize(
    ("minutes", "kinds"),
    [
        (two_sides(clash("factual", "F1", "F9")), []),
        (two_sides(clash("risk"), CONTRADICTED), []),
        (two_sides(None, lean="negative"), ["interpretive"]),
    ],
)
def test_a_conflict_needs_two_real_sides_but_no_synthesiser(minutes, kinds):
    assert [each.conflict.kind for each in settled(minutes)] == kinds


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"confidence": "medium"}, {"confidence": "low", "ruling": VERIFIED}),
        ({"ruling": VERIFIED}, {"confidence": "high"}),
        ({"name": "F7"}, {"text": "Margins matter.", "is_core": True}),
        ({"text": "Margins matter."}, {"is_core": True}),
        ({"is_core": True}, {}),
    ],
)
def test_the_ranking(better, worse):
    claims = [a_claim(**worse), a_claim(**better)]

    assert ranked(claims, "Will the margin hold?", [a_claim(name="F7")]) == claims[::-1]


def asks(owner, priority):
    query = {"question": "Who buys it?", "owner": owner, "priority": priority}
    return outlines(open_questions=[query])


def asks_itself(owner):
    return {"open_questions": asks(owner, "high")["open_questions"]}


PLAN = [{"action": "Speak to the question.", "agents": ["systems"], "rationale": ""}]
A_SIDE_POINT_FALLS = minutes_of(systems=(says(UP, DOWN), VERIFIED, CONTRADICTED))


@pytest.mark.parametrize(
    ("minutes", "done", "because", "seats"),
    [
        (two_sides(clash("factual"), CONTRADICTED), 2, "max iterations reached", ""),
        (two_sides(clash("factual")), 1, "critical conflict", "systems inversion"),
        (two_sides(clash("interpretive")), 1, "nothing is left", ""),
        (two_sides(asks("inversion", "high")), 1, "high-priority question", "inversion"),
        (two_sides(asks("inversion", "medium")), 1, "nothing is left", ""),
        (two_sides(None, **asks_itself("inversion")), 1, "high-priority question", "inversion"),
        (two_sides(asks("you", "high")), 1, "nothing is left", ""),
        (two_sides(None, CONTRADICTED), 1, "core claim", "systems"),
        (two_sides(None, UNFOUNDED), 1, "core claim", "systems"),
        (A_SIDE_POINT_FALLS, 1, "nothing is left", ""),
        (two_sides(outlines(deep_dive_plan=PLAN)), 1, "nothing is left", ""),
        (
            two_sides(outlines(deep_dive_plan=PLAN, is_question_addressed=False)),
            1,
            "not yet addressed",
            "systems",
        ),
    ],
)
def test_the_stop_rules(minutes, done, because, seats):
    following = next_step(minutes, settled(minutes), done, 2)

    assert because in following.because
    assert [seat.name for seat in following.errands] == seats.split()


@pytest.mark.parametrize(
    ("drawn", "ruling", "lean"),
    [
        ("negative", VERIFIED, "negative"),
        ("negative", CONTRADICTED, "positive"),
        ("neutral", VERIFIED, "needs_more_info"),
    ],
)
def test_the_direction_needs_a_seat_whose_case_stands(drawn, ruling, lean):
    minutes = two_sides(outlines(preliminary_direction=drawn), ruling, lean="negative")

    assert direction(minutes)[0] == lean


@pytest.mark.parametrize(
    ("rulings", "open_conflicts", "doubts", "level"),
    [
        ([VERIFIED, VERIFIED, UNVERIFIABLE], 0, [], "high"),
        ([VERIFIED, UNVERIFIABLE, UNVERIFIABLE], 0, [], "medium"),
        ([VERIFIED], 1, [], "medium"),
        ([VERIFIED], 1, ["Not heard: systems."], "low"),
        ([UNVERIFIABLE], 0, [], "low"),
        ([], 0, [], "low"),
    ],
)
def test_confidence(rulings, open_conflicts, doubts, level):
    key = [a_claim(confidence="high", ruling=each) for each in rulings]

    assert confidence(key, open_conflicts=open_conflicts, doubts=doubts)[0] == level
