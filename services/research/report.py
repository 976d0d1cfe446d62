"""From the minutes to the report. No model writes it, and no model's text enters it unchecked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from services.research.claims import Claim, Minutes
from services.research.conflicts import Settled, disputes
from services.research.decide import (
    KEY_FINDINGS,
    LEVELS,
    confidence,
    confidence_in,
    direction,
    ranked,
)
from services.research.estimates import Guess, guesses
from services.research.run_plan import Assignment
from services.research.select_specialists import Seat
from services.research.text_checks import vetted, without_figures
from shared.events.recommendations import Usage
from shared.events.research import DeepDive, Finding, OpenQuestion, Report
from shared.llm.fact_check import KnownFigures

MAX_OPEN_QUESTIONS = 8


@dataclass(frozen=True, kw_only=True)
class Proceedings:
    assignment: Assignment
    minutes: Minutes
    conflicts: Sequence[Settled]
    known: KnownFigures
    seats: Sequence[Seat]
    failures: Sequence[str]
    gaps: Sequence[str]
    sources: Sequence[str]
    rounds: int
    stopped_because: str
    cut_short: str | None
    models: Sequence[str]
    usage: Usage


def write_up(run: Proceedings, now: datetime) -> Report:
    assignment, minutes = run.assignment, run.minutes
    overruled = {claim.id: claim for each in run.conflicts for claim in each.overruled}
    fallen = [claim for claim in minutes.claims.values() if claim.has_fallen]
    standing = _each_once([c for c in _in_order(assignment, minutes) if c.id not in overruled])
    key, others = standing[:KEY_FINDINGS], standing[KEY_FINDINGS:]
    still_open = sum(each.conflict.is_open for each in run.conflicts)
    level, why = confidence(key, open_conflicts=still_open, doubts=list(_doubts(run)))
    lean, lean_why = direction(minutes) if key else ("needs_more_info", "No finding stands.")
    estimates = guesses(minutes, assignment.tickers) if key else []
    cut_short = [f"The run was cut short: {run.cut_short}"] if run.cut_short else []
    return Report(
        question=assignment.question,
        objective=assignment.objective,
        tickers=assignment.tickers,
        made_at=now,
        key_findings=tuple(map(_finding, key)),
        conflicts=tuple(each.conflict for each in run.conflicts),
        deep_dive_plan=_plan(minutes, run.known),
        open_questions=_questions(minutes, run.known, run.conflicts),
        direction=lean,
        direction_why=lean_why,
        confidence=level,
        confidence_why=tuple(why),
        other_findings=(*map(_finding, others), *map(_estimate, estimates)),
        withdrawn=tuple(dict.fromkeys(map(_withdrawn, [*fallen, *overruled.values()]))),
        panel=tuple(seat.name for seat in run.seats),
        gaps=(*cut_short, *run.failures, *assignment.gaps, *run.gaps),
        sources=tuple(dict.fromkeys(run.sources)),
        constraints=assignment.constraints,
        non_goals=assignment.non_goals,
        rounds=run.rounds,
        stopped_because=run.stopped_because,
        models=tuple(run.models),
        usage=run.usage,
    )


def synthesis_of(
    assignment: Assignment,
    minutes: Minutes,
    known: KnownFigures,
    triggers: Sequence[tuple[Claim, str]],
) -> dict[str, object]:
    """A round's synthesis, for the record. It comes before the last check, so it names findings."""
    return {
        "key_findings": [
            {"finding": claim.id, "source": claim.seat.name, "confidence": confidence_in(claim)}
            for claim in _in_order(assignment, minutes)[:KEY_FINDINGS]
        ],
        "conflicts": [
            {
                "topic": each.topic,
                "positions": {claim.seat.name: claim.id for claim in each.sides},
                "resolution_needed": each.kind == "factual",
            }
            for each in disputes(minutes, known)
        ],
        "deep_dive_plan": msgspec.to_builtins(_plan(minutes, known)),
        "open_questions": msgspec.to_builtins(_questions(minutes, known, ())),
        "cove_triggers": [
            {"agent": claim.seat.name, "reason": f"{claim.id}: {why}"} for claim, why in triggers
        ],
        "preliminary_direction": direction(minutes)[0],
        "findings": {claim.id: claim.text for claim in minutes.current},
    }


def _in_order(assignment: Assignment, minutes: Minutes) -> list[Claim]:
    picked = minutes.named(minutes.outline.key_findings if minutes.outline else ())
    return ranked(minutes.standing, assignment.question, picked)


def _each_once(claims: Sequence[Claim]) -> list[Claim]:
    first: dict[tuple[str, str | None], Claim] = {}
    for claim in claims:
        first.setdefault(claim.saying, claim)
    return list(first.values())


def _doubts(run: Proceedings) -> Iterator[str]:
    if run.cut_short:
        yield f"The run was cut short: {run.cut_short}."
    if silent := [seat.name for seat in run.seats if seat not in run.minutes.opinions]:
        yield f"Not heard: {', '.join(silent)}."
    if shaken := dict.fromkeys(claim.seat.name for claim in run.minutes.fallen_core):
        yield f"A core claim failed the check and was not put right: {', '.join(shaken)}."


def _finding(claim: Claim) -> Finding:
    assert claim.ruling, "every claim is checked before the report"
    return Finding(
        text=claim.text,
        source=claim.seat.name,
        confidence=confidence_in(claim),
        check=claim.ruling.check,
        basis=claim.ruling.basis,
        is_assumption=claim.kind == "assumption",
    )


def _withdrawn(claim: Claim) -> Finding:
    finding = msgspec.structs.replace(_finding(claim), text=without_figures(claim.text))
    if claim.has_fallen:
        return finding
    return msgspec.structs.replace(finding, basis="It conflicts with a claim that was verified.")


def _estimate(guess: Guess) -> Finding:
    return Finding(
        text=guess.text,
        source=guess.seat.name,
        confidence="low",
        check="unverifiable",
        basis="It is a model's own judgement, which no data can confirm.",
        is_assumption=True,
    )


def _plan(minutes: Minutes, known: KnownFigures) -> tuple[DeepDive, ...]:
    steps = (
        DeepDive(
            action=action,
            agents=tuple(dict.fromkeys(step.agents)),
            rationale=vetted(step.rationale, known),
        )
        for step in (minutes.outline.deep_dive_plan if minutes.outline else ())
        if (action := vetted(step.action, known))
    )
    return tuple(dict.fromkeys(steps))


def _questions(
    minutes: Minutes, known: KnownFigures, conflicts: Sequence[Settled]
) -> tuple[OpenQuestion, ...]:
    """An open conflict is always put to the user, however many other questions there are."""
    yours = [
        OpenQuestion(
            question=f"{each.topic.rstrip('.?')}: whom do you believe, "
            f"{' or '.join(dict.fromkeys(side.source for side in each.positions))}?",
            owner="you",
            priority="high",
        )
        for each in (settled.conflict for settled in conflicts)
        if each.is_open
    ]
    queries = [
        *(minutes.outline.open_questions if minutes.outline else ()),
        *(query for opinion in minutes.sound_opinions.values() for query in opinion.open_questions),
    ]
    asked: dict[str, OpenQuestion] = {}
    for query in sorted(queries, key=lambda query: LEVELS.index(query.priority)):
        if text := vetted(query.question, known):
            question = OpenQuestion(question=text, owner=query.owner, priority=query.priority)
            asked.setdefault(text, question)
    return (*yours, *list(asked.values())[:MAX_OPEN_QUESTIONS])
