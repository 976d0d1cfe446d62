"""Build the report from the panel's state. No figure that a model typed is in it."""

from collections.abc import Iterator, Sequence

import msgspec

from services.research.claims import Claim, PanelState, prose_of
from services.research.conflicts import Resolution, disputes, resolve_all
from services.research.decide import LEVELS, confidence, confidence_in, direction, ranked
from services.research.run_context import Run
from services.research.select_specialists import Seat
from shared.events.recommendations import Usage
from shared.events.research import DeepDive, Finding, OpenQuestion, Report

KEY_FINDINGS = 5
MAX_OPEN_QUESTIONS = 8


def build_report(run: Run, seats: Sequence[Seat], stop_reason: str, usage: Usage) -> Report:
    plan, state = run.plan, run.state
    conflicts = resolve_all(state)
    overruled = {claim.id: claim for each in conflicts for claim in each.overruled}
    failed = [claim for claim in state.claims.values() if claim.has_failed]
    valid_claims = _deduplicate([c for c in _ranked_claims(run) if c.id not in overruled])
    key, others = valid_claims[:KEY_FINDINGS], valid_claims[KEY_FINDINGS:]
    still_open = sum(each.conflict.is_open for each in conflicts)
    level, why = confidence(key, open_conflicts=still_open, doubts=list(_doubts(run, seats)))
    lean, lean_why = direction(state) if key else ("needs_more_info", "No finding is usable.")
    cut_short = [f"The run was cut short: {run.llm.refusal}"] if run.llm.refusal else []
    return Report(
        question=plan.question,
        objective=plan.objective,
        tickers=plan.tickers,
        made_at=run.step.now(),
        key_findings=tuple(map(_finding, key)),
        conflicts=tuple(each.conflict for each in conflicts),
        deep_dive_plan=_deep_dive_plan(state),
        open_questions=_questions(state, conflicts),
        direction=lean,
        direction_why=lean_why,
        confidence=level,
        confidence_why=tuple(why),
        other_findings=tuple(map(_finding, others)),
        withdrawn=tuple(dict.fromkeys(map(_withdrawn, [*failed, *overruled.values()]))),
        panel=tuple(seat.name for seat in seats),
        gaps=(*cut_short, *run.failures, *plan.gaps, *sorted(run.store.gaps)),
        sources=tuple(run.store.sources),
        reading=tuple(run.store.library.reading()),
        constraints=plan.constraints,
        non_goals=plan.non_goals,
        rounds=run.round,
        stopped_because=stop_reason,
        models=tuple(sorted(run.llm.models)),
        usage=usage,
    )


def synthesis_of(run: Run, triggers: Sequence[tuple[Claim, str]]) -> dict[str, object]:
    """Return a round's synthesis record. It precedes the final check, so it cites ids."""
    state = run.state
    return {
        "key_findings": [
            {"finding": claim.id, "source": claim.seat.name, "confidence": confidence_in(claim)}
            for claim in _ranked_claims(run)[:KEY_FINDINGS]
        ],
        "conflicts": [
            {
                "topic": each.topic,
                "positions": {claim.seat.name: claim.id for claim in each.sides},
                "resolution_needed": each.kind == "factual",
            }
            for each in disputes(state)
        ],
        "deep_dive_plan": msgspec.to_builtins(_deep_dive_plan(state)),
        "open_questions": msgspec.to_builtins(_questions(state, ())),
        "cove_triggers": [
            {"agent": claim.seat.name, "reason": f"{claim.id}: {why}"} for claim, why in triggers
        ],
        "preliminary_direction": direction(state)[0],
        "findings": {claim.id: claim.point.text for claim in state.current},
    }


def _ranked_claims(run: Run) -> list[Claim]:
    picked = run.state.by_ids(run.state.synthesis.key_findings if run.state.synthesis else ())
    return ranked(run.state.valid_claims, run.plan.question, picked)


def _deduplicate(claims: Sequence[Claim]) -> list[Claim]:
    first: dict[object, Claim] = {}
    for claim in claims:
        first.setdefault(claim.point, claim)
    return list(first.values())


def _doubts(run: Run, seats: Sequence[Seat]) -> Iterator[str]:
    if run.llm.refusal:
        yield f"The run was cut short: {run.llm.refusal}."
    if missing := [seat.name for seat in seats if seat not in run.state.opinions]:
        yield f"No answer from: {', '.join(missing)}."
    if run.plan.gaps or run.store.gaps:
        yield "Some data could not be read: see the gaps."
    if discredited := dict.fromkeys(claim.seat.name for claim in run.state.failed_core):
        yield f"A core claim failed the check and was not corrected: {', '.join(discredited)}."


def _finding(claim: Claim) -> Finding:
    assert claim.result, "every claim is checked before the report"
    return Finding(
        text=claim.point.text,
        evidence=claim.point.facts,
        inference=claim.text,
        warnings=(claim.warning,) if claim.warning else (),
        source=claim.seat.name,
        confidence=confidence_in(claim),
        check=claim.result.check,
        basis=claim.result.basis,
        is_assumption=claim.kind == "assumption",
    )


def _withdrawn(claim: Claim) -> Finding:
    finding = _finding(claim)
    basis = finding.basis if claim.has_failed else "It conflicts with a claim that was verified."
    return msgspec.structs.replace(finding, basis=basis)


def _deep_dive_plan(state: PanelState) -> tuple[DeepDive, ...]:
    steps = (
        DeepDive(
            action=action,
            agents=tuple(dict.fromkeys(step.agents)),
            rationale=prose_of(step.rationale),
        )
        for step in (state.synthesis.deep_dive_plan if state.synthesis else ())
        if (action := prose_of(step.action))
    )
    return tuple(dict.fromkeys(steps))


def _questions(state: PanelState, conflicts: Sequence[Resolution]) -> tuple[OpenQuestion, ...]:
    """An open conflict is always put to the user, however many other questions there are."""
    for_user = [
        OpenQuestion(
            question=f"{each.topic.rstrip('.?')}: whom do you believe, "
            f"{' or '.join(dict.fromkeys(side.source for side in each.positions))}?",
            owner="you",
            priority="high",
        )
        for each in (resolved.conflict for resolved in conflicts)
        if each.is_open
    ]
    queries = [
        *(state.synthesis.open_questions if state.synthesis else ()),
        *(query for opinion in state.valid_opinions.values() for query in opinion.open_questions),
    ]
    asked: dict[str, OpenQuestion] = {}
    for query in sorted(queries, key=lambda query: LEVELS.index(query.priority)):
        if text := prose_of(query.question):
            question = OpenQuestion(question=text, owner=query.owner, priority=query.priority)
            asked.setdefault(text, question)
    return (*for_user, *list(asked.values())[:MAX_OPEN_QUESTIONS])
