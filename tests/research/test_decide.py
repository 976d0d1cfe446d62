import pytest

from services.research.conflicts import resolve_all
from services.research.decide import confidence, direction, plan_next_round, ranked
from tests.research.replies import (
    CONTRADICTED,
    UNVERIFIABLE,
    VERIFIED,
    a_claim,
    a_synthesis,
    an_opinion,
    state_of,
)

UP, DOWN = "Orders are rising.", "Orders are falling."


def a_conflict(kind, *ids):
    return a_synthesis(
        conflicts=[{"topic": "The orders", "kind": kind, "findings": ids or ["F1", "F2"]}]
    )


def resolved(state):
    return resolve_all(state)


def two_sides(synthesis, first=UNVERIFIABLE, second=UNVERIFIABLE, **of_the_first):
    return state_of(
        synthesis,
        systems=(an_opinion(UP, **of_the_first), first),
        inversion=(an_opinion(DOWN), second),
    )


@pytest.mark.parametrize(
    ("kind", "first", "second", "risk", "resolution", "is_open", "overruled"),
    [
        ("factual", VERIFIED, UNVERIFIABLE, "medium", "systems was verified", False, [DOWN]),
        ("factual", CONTRADICTED, VERIFIED, "medium", "inversion was verified", False, []),
        (
            "factual",
            CONTRADICTED,
            UNVERIFIABLE,
            "medium",
            "inversion is left, unverified",
            False,
            [],
        ),
        ("factual", UNVERIFIABLE, UNVERIFIABLE, "medium", "No side was verified", True, []),
        ("factual", VERIFIED, VERIFIED, "medium", "more than one side", True, []),
        ("interpretive", VERIFIED, UNVERIFIABLE, "medium", "Both readings", False, []),
        ("valuation", VERIFIED, UNVERIFIABLE, "medium", "Neither wins", False, []),
        ("risk", VERIFIED, UNVERIFIABLE, "medium", "that of inversion", False, []),
        ("risk", UNVERIFIABLE, VERIFIED, "high", "that of systems", False, []),
    ],
)
def test_the_conflict_rules(kind, first, second, risk, resolution, is_open, overruled):
    (outcome,) = resolved(two_sides(a_conflict(kind), first, second, risk=risk))

    assert resolution in outcome.conflict.resolution
    assert [side.source for side in outcome.conflict.positions] == ["systems", "inversion"]
    assert outcome.conflict.is_open == is_open
    assert [claim.text for claim in outcome.overruled] == overruled


@pytest.mark.parametrize(
    ("state", "kinds"),
    [
        (two_sides(a_conflict("factual", "F1", "F9")), []),
        (two_sides(a_conflict("risk"), CONTRADICTED), []),
        (two_sides(None, lean="negative"), ["interpretive"]),
    ],
)
def test_a_conflict_needs_two_real_sides_but_no_synthesiser(state, kinds):
    assert [each.conflict.kind for each in resolved(state)] == kinds


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"confidence": "medium"}, {"confidence": "low", "result": VERIFIED}),
        ({"result": VERIFIED}, {"confidence": "high"}),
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
    return a_synthesis(open_questions=[query])


def asks_itself(owner):
    return {"open_questions": asks(owner, "high")["open_questions"]}


PLAN = [{"action": "Speak to the question.", "agents": ["systems"], "rationale": ""}]
A_MINOR_CLAIM_FAILS = state_of(systems=(an_opinion(UP, DOWN), VERIFIED, CONTRADICTED))


@pytest.mark.parametrize(
    ("state", "done", "reason", "seats"),
    [
        (two_sides(a_conflict("factual"), CONTRADICTED), 2, "max iterations reached", ""),
        (two_sides(a_conflict("factual")), 1, "critical conflict", "systems inversion"),
        (two_sides(a_conflict("interpretive")), 1, "nothing is left", ""),
        (two_sides(asks("inversion", "high")), 1, "high-priority question", "inversion"),
        (two_sides(asks("inversion", "medium")), 1, "nothing is left", ""),
        (two_sides(None, **asks_itself("inversion")), 1, "high-priority question", "inversion"),
        (two_sides(asks("you", "high")), 1, "nothing is left", ""),
        (two_sides(None, CONTRADICTED), 1, "core claim", "systems"),
        (A_MINOR_CLAIM_FAILS, 1, "nothing is left", ""),
        (two_sides(a_synthesis(deep_dive_plan=PLAN)), 1, "nothing is left", ""),
        (
            two_sides(a_synthesis(deep_dive_plan=PLAN, is_question_addressed=False)),
            1,
            "not yet addressed",
            "systems",
        ),
    ],
)
def test_the_stop_rules(state, done, reason, seats):
    next_round = plan_next_round(state, resolved(state), done, 2)

    assert reason in next_round.reason
    assert [seat.name for seat in next_round.tasks] == seats.split()


@pytest.mark.parametrize(
    ("drawn", "result", "lean"),
    [
        ("negative", VERIFIED, "negative"),
        ("negative", CONTRADICTED, "positive"),
        ("neutral", VERIFIED, "needs_more_info"),
    ],
)
def test_the_direction_needs_a_seat_with_no_failed_core_claim(drawn, result, lean):
    state = two_sides(a_synthesis(preliminary_direction=drawn), result, lean="negative")

    assert direction(state)[0] == lean


@pytest.mark.parametrize(
    ("results", "open_conflicts", "doubts", "level"),
    [
        ([VERIFIED, VERIFIED, UNVERIFIABLE], 0, [], "high"),
        ([VERIFIED, UNVERIFIABLE, UNVERIFIABLE], 0, [], "medium"),
        ([VERIFIED], 1, [], "medium"),
        ([VERIFIED], 1, ["No answer from: systems."], "low"),
        ([UNVERIFIABLE], 0, [], "low"),
        ([], 0, [], "low"),
    ],
)
def test_confidence(results, open_conflicts, doubts, level):
    key = [a_claim(confidence="high", result=each) for each in results]

    assert confidence(key, open_conflicts=open_conflicts, doubts=doubts)[0] == level
