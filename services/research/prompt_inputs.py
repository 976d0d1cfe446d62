"""Build each agent's input. Outside text is quoted as data."""

from collections.abc import Sequence
from typing import NamedTuple

from services.research.claims import Claim, PanelState
from services.research.evidence import Evidence
from services.research.materials.excerpts import passages
from services.research.run_plan import RunPlan
from services.research.select_specialists import Seat
from services.research.text_checks import overlap
from shared.formats.text import clip
from shared.llm.untrusted_text import data, quoted, sanitize_line

# Figures use many tokens: with the instructions, this is about 6,000.
MAX_INPUT_CHARS = 11_000
MIN_EVIDENCE_CHARS = 3000  # For evidence, however long the constraints, which are never cut.
MAX_TASK_CHARS = 1500
MAX_EVIDENCE = 16
MAX_TASKS = 4


class PromptInput(NamedTuple):
    text: str
    documents: tuple[str, ...] = ()


def for_specialist(
    plan: RunPlan,
    seat: Seat,
    evidence: Sequence[Evidence],
    notes: Sequence[str],
    requested: Sequence[Evidence] = (),
) -> PromptInput:
    """Include requested evidence in full, and shorten the rest to fit."""
    subject = [f"Your subject is {seat.ticker} alone."] if seat.ticker else []
    head = [*_task(plan), *subject]
    tail = [*(_render(each, each.text) for each in requested), *notes]
    ids = {each.document for each in requested if each.document}
    rest = [each for each in evidence if each not in requested and each.document not in ids]
    body = _fit_evidence(rest, plan.question, [*head, *tail])
    if not evidence:
        body = ["You have no data and no documents, so state no figure."]
    return PromptInput("\n\n".join([*head, *body, *tail]), _documents([*requested, *rest]))


def request_instructions(topics: Sequence[str], *, has_documents: bool) -> str:
    ways = []
    if topics:
        ways.append(f"in data_requests, a topic ({', '.join(topics)}), a ticker and a reason")
    if has_documents:
        ways.append("in document_requests, a document's id, to read more than its summary")
    return f"Only if it could change your answer, you may ask once for more: {'; '.join(ways)}."


def second_round(earlier: Sequence[Claim], tasks: Sequence[str]) -> list[str]:
    return [
        *(quoted("You found before", claim.text) for claim in earlier if not claim.has_failed),
        *(quoted("To deal with", clip(each, 700)) for each in tasks[:MAX_TASKS]),
        "Answer afresh. This replaces your earlier findings, so repeat any that still hold.",
    ]


def for_synthesiser(plan: RunPlan, state: PanelState) -> PromptInput:
    head, valid_claims = _task(plan), state.valid_claims
    share = _chars_left(head) // len(valid_claims)
    lines = []
    for seat, opinion in state.opinions.items():
        claims = [claim for claim in valid_claims if claim.seat == seat]
        if seat in state.valid_opinions:
            lines.append(f"{seat.name} leans {opinion.lean}, and rates the risk {opinion.risk}.")
        for claim in claims:
            check = claim.result.check if claim.result else "not yet checked"
            about = f"{claim.id} ({seat.name}, {claim.confidence} confidence, {check})"
            lines.append(f"{about}: {data(claim.text, max(80, share - 100))}")
        if claims and share > 400:
            lines += [quoted(f"{seat.name} asks", q.question) for q in opinion.open_questions]
    return PromptInput("\n\n".join([*head, "\n".join(lines)]))


def for_verifier(plan: RunPlan, claim: str, evidence: Sequence[Evidence]) -> PromptInput:
    """Leave out the question, the claim's author and the author's other claims, to avoid bias."""
    head = [f"Today is {plan.today}.", *_constraints(plan)]
    tail = [quoted("The claim", claim)]
    best = sorted(evidence, key=lambda each: -overlap(each.text, claim))[:MAX_EVIDENCE]
    body = _fit_evidence(best, claim, [*head, *tail])
    return PromptInput("\n\n".join([*head, *body, *tail]), _documents(best))


def _task(plan: RunPlan) -> list[str]:
    parts = [
        f"Today is {plan.today}. The objective is to {plan.objective}.",
        quoted("The user's question", plan.question),
    ]
    if (task := plan.manifest.task.text.strip()) not in ("", plan.question):
        parts.append(quoted("Their task", passages(task, plan.question, MAX_TASK_CHARS)))
    if plan.tickers:
        parts.append(f"Tickers: {', '.join(plan.tickers)}")
    return [*parts, *_constraints(plan)]


def _constraints(plan: RunPlan) -> list[str]:
    return [
        *(quoted("The user's constraint", each) for each in plan.constraints),
        *(quoted("The user's non-goal", each) for each in plan.non_goals),
    ]


def _chars_left(others: Sequence[str]) -> int:
    return max(MIN_EVIDENCE_CHARS, MAX_INPUT_CHARS - sum(map(len, others)))


def _fit_evidence(evidence: Sequence[Evidence], about: str, others: Sequence[str]) -> list[str]:
    """Share the space equally, giving what short evidence leaves to the longer."""
    room, texts = _chars_left(others), {}
    for index, each in enumerate(sorted(evidence, key=lambda each: len(each.text))):
        share = max(200, room // (len(evidence) - index) - len(each.source))
        texts[each] = _render(each, passages(each.text, about, share))
        room -= len(texts[each])
    return [texts[each] for each in evidence]


def _render(item: Evidence, text: str) -> str:
    name = f"Document {item.document}" if item.document else sanitize_line(item.source, 160)
    lines = " | ".join(filter(str.strip, text.splitlines()))
    return f"{name}: {data(lines, MAX_INPUT_CHARS)}"


def _documents(evidence: Sequence[Evidence]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.document for each in evidence if each.document))
