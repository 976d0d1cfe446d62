"""Ranking the findings, when to stop, which way it all points, and how sure that is."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from services.research.claims import Claim, Minutes
from services.research.conflicts import Settled
from services.research.select_specialists import Seat
from services.research.text_checks import overlap
from shared.events.research import Confidence, ResearchDirection
from shared.llm.prose import is_prose

KEY_FINDINGS = 5
LEVELS: tuple[Confidence, ...] = ("high", "medium", "low")


class Next(NamedTuple):
    """Another round, of these seats with these errands; with none, a stop."""

    because: str
    errands: dict[Seat, list[str]]


def confidence_in(claim: Claim) -> Confidence:
    """Its author's, but never high unless it was verified."""
    return "medium" if claim.confidence == "high" and not claim.is_verified else claim.confidence


def ranked(claims: Sequence[Claim], question: str, picked: Sequence[Claim] = ()) -> list[Claim]:
    """By confidence, verified first; then by relevance; then by what it would change."""
    places = {claim.id: place for place, claim in enumerate(picked)}
    return sorted(
        claims,
        key=lambda claim: (
            LEVELS.index(confidence_in(claim)),
            not claim.is_verified,
            places.get(claim.id, len(places)),
            -overlap(claim.text, question),
            not claim.is_core,
        ),
    )


def next_step(minutes: Minutes, conflicts: Sequence[Settled], done: int, most: int) -> Next:
    if done >= most:
        return Next("max iterations reached", {})
    wanted = {
        "a critical conflict is open": _conflict_errands(conflicts),
        "a high-priority question is open": _question_errands(minutes),
        "a core claim failed the check": _revision_errands(minutes),
        "the question is not yet addressed": _plan_errands(minutes),
    }
    errands: dict[Seat, list[str]] = {}
    for each in wanted.values():
        for seat, errand in each:
            errands.setdefault(seat, []).append(errand)
    because = ", and ".join(why for why, each in wanted.items() if each)
    return Next(because or "nothing is left that another round could settle", errands)


def _conflict_errands(conflicts: Sequence[Settled]) -> list[tuple[Seat, str]]:
    return [
        (claim.seat, f"{other.seat.name} disputes your facts: {other.text}")
        for each in conflicts
        if each.conflict.is_open and any(claim.is_core for claim in each.sides)
        for claim in each.sides
        for other in each.sides
        if other.seat != claim.seat
    ]


def _question_errands(minutes: Minutes) -> list[tuple[Seat, str]]:
    """The synthesiser's questions or, if it failed, the seats' own."""
    own = [query for each in minutes.sound_opinions.values() for query in each.open_questions]
    return [
        (seat, f"Answer this: {query.question}")
        for query in (minutes.outline.open_questions if minutes.outline else own)
        for seat in minutes.opinions
        if query.priority == "high" and query.owner == seat.specialist and is_prose(query.question)
    ]


def _revision_errands(minutes: Minutes) -> list[tuple[Seat, str]]:
    return [
        (claim.seat, f"This claim of yours failed the check: {claim.text} {claim.ruling.basis}")
        for claim in minutes.fallen_core
        if claim.ruling
    ]


def _plan_errands(minutes: Minutes) -> list[tuple[Seat, str]]:
    if minutes.outline is None or minutes.outline.is_question_addressed:
        return []
    return [
        (seat, f"The question is not yet addressed. {step.action}")
        for step in minutes.outline.deep_dive_plan
        for seat in minutes.opinions
        if seat.specialist in step.agents
    ]


def direction(minutes: Minutes) -> tuple[ResearchDirection, str]:
    """The synthesiser's, if a seat whose case stands shares it. Or else those seats' own."""
    leans = {seat.name: opinion.lean for seat, opinion in minutes.sound_opinions.items()}
    if not leans:
        return "needs_more_info", "No specialist made a case that stands."
    count = " ".join(
        f"{lean.replace('_', ' ').capitalize()}: "
        f"{', '.join(name for name in leans if leans[name] == lean)}."
        for lean in dict.fromkeys(leans.values())
    )
    if minutes.outline and (drawn := minutes.outline.preliminary_direction) in leans.values():
        return drawn, f"The synthesiser's reading of the panel. {count}"
    lean, votes = Counter(leans.values()).most_common(1)[0]
    if 2 * votes > len(leans):
        return lean, f"The lean of most of the panel. {count}"
    return "needs_more_info", f"The panel has no majority. {count}"


def confidence(
    key: Sequence[Claim], *, open_conflicts: int, doubts: Sequence[str]
) -> tuple[Confidence, list[str]]:
    """That of the middle key finding: a step lower for an open conflict, and one for any doubt."""
    if not key:
        return "low", ["No usable finding came of this run.", *doubts]
    verified = sum(claim.is_verified for claim in key)
    why = [f"Key findings verified: {verified} of {len(key)}."]
    level = sorted(LEVELS.index(confidence_in(claim)) for claim in key)[len(key) // 2]
    if open_conflicts:
        why.append(f"Conflicts still open: {open_conflicts}.")
    level += bool(open_conflicts) + bool(doubts)
    return LEVELS[min(level, 2)] if verified else "low", [*why, *doubts]
