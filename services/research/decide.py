"""Pure rules: rank findings, plan the next round, and derive direction and confidence."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from services.research.claims import Claim, PanelState
from services.research.conflicts import Resolution
from services.research.select_specialists import SEES_POSITIONS, Seat
from shared.events.citations import Point
from shared.events.research import Confidence, ResearchDirection
from shared.formats.passages import search
from shared.llm.prose import is_prose

LEVELS: tuple[Confidence, ...] = ("high", "medium", "low")


class NextRound(NamedTuple):
    """The follow-up tasks for each seat in the next round. No tasks means that the run stops."""

    reason: str
    tasks: dict[Seat, list[str]]


def confidence_in(claim: Claim) -> Confidence:
    """Return the author's confidence, capped at medium unless the claim was verified."""
    return "medium" if claim.confidence == "high" and not claim.is_verified else claim.confidence


def ranked(claims: Sequence[Claim], question: str, picked: Sequence[Claim] = ()) -> list[Claim]:
    """Sort by confidence, then verified first, then relevance, then core claims first."""
    indexes = {claim.id: index for index, claim in enumerate(picked)}
    matches = search([claim.point.text for claim in claims], question)
    relevance = {claims[index].identity: rank for rank, index in enumerate(matches)}
    return sorted(
        claims,
        key=lambda claim: (
            LEVELS.index(confidence_in(claim)),
            not claim.is_verified,
            not claim.text,
            indexes.get(claim.id, len(indexes)),
            relevance.get(claim.identity, len(claims)),
            not claim.is_core,
        ),
    )


def plan_next_round(
    state: PanelState, conflicts: Sequence[Resolution], rounds_done: int, max_rounds: int
) -> NextRound:
    if rounds_done >= max_rounds:
        return NextRound("max iterations reached", {})
    wanted = {
        "a critical conflict is open": _conflict_tasks(conflicts),
        "a high-priority question is open": _question_tasks(state),
        "a core claim failed the check": _revision_tasks(state),
        "the question is not yet addressed": _plan_tasks(state),
    }
    tasks: dict[Seat, list[str]] = {}
    for each in wanted.values():
        for seat, task in each:
            tasks.setdefault(seat, []).append(task)
    reason = ", and ".join(why for why, each in wanted.items() if each)
    return NextRound(reason or "nothing is left that another round could settle", tasks)


def _conflict_tasks(conflicts: Sequence[Resolution]) -> list[tuple[Seat, str]]:
    return [
        (claim.seat, f"{other.seat.name} disputes your facts: {_public_text(other)}")
        for each in conflicts
        if each.conflict.is_open and any(claim.is_core for claim in each.sides)
        for claim in each.sides
        for other in each.sides
        if other.seat != claim.seat
    ]


def _public_text(claim: Claim) -> str:
    return Point(claim.public_facts, claim.text).text


def _question_tasks(state: PanelState) -> list[tuple[Seat, str]]:
    """Assign the synthesiser's open questions or, if it failed, the seats' own."""
    own = [
        query
        for seat, each in state.valid_opinions.items()
        for query in each.open_questions
        if seat.specialist != SEES_POSITIONS
    ]
    return [
        (seat, f"Answer this: {query.question}")
        for query in (state.synthesis.open_questions if state.synthesis else own)
        for seat in state.opinions
        if query.priority == "high" and query.owner == seat.specialist and is_prose(query.question)
    ]


def _revision_tasks(state: PanelState) -> list[tuple[Seat, str]]:
    return [
        (claim.seat, f"This claim of yours failed the check: {claim.typed} {claim.result.basis}")
        for claim in state.failed_core
        if claim.result
    ]


def _plan_tasks(state: PanelState) -> list[tuple[Seat, str]]:
    if state.synthesis is None or state.synthesis.is_question_addressed:
        return []
    return [
        (seat, f"The question is not yet addressed. {step.action}")
        for step in state.synthesis.deep_dive_plan
        for seat in state.opinions
        if seat.specialist in step.agents
    ]


def direction(state: PanelState) -> tuple[ResearchDirection, str]:
    """Use the synthesiser's direction if a valid opinion shares it, or else the majority's."""
    leans = {seat.name: opinion.lean for seat, opinion in state.valid_opinions.items()}
    if not leans:
        return "needs_more_info", "No specialist's case passed the check."
    count = " ".join(
        f"{lean.replace('_', ' ').capitalize()}: "
        f"{', '.join(name for name in leans if leans[name] == lean)}."
        for lean in dict.fromkeys(leans.values())
    )
    if state.synthesis and (proposed := state.synthesis.preliminary_direction) in leans.values():
        return proposed, f"The synthesiser's reading of the panel. {count}"
    lean, votes = Counter(leans.values()).most_common(1)[0]
    if 2 * votes > len(leans):
        return lean, f"The lean of most of the panel. {count}"
    return "needs_more_info", f"The panel has no majority. {count}"


def confidence(
    key: Sequence[Claim], *, open_conflicts: int, doubts: Sequence[str]
) -> tuple[Confidence, list[str]]:
    """Take the median key finding's confidence, less one level each for conflicts and doubts."""
    if not key:
        return "low", ["No usable finding came of this run.", *doubts]
    verified = sum(claim.is_verified for claim in key)
    why = [f"Key findings verified: {verified} of {len(key)}."]
    level = sorted(LEVELS.index(confidence_in(claim)) for claim in key)[len(key) // 2]
    if open_conflicts:
        why.append(f"Conflicts still open: {open_conflicts}.")
    level += bool(open_conflicts) + bool(doubts)
    return LEVELS[min(level, 2)] if verified else "low", [*why, *doubts]
