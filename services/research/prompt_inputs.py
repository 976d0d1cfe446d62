"""What each agent is shown. All of it that is not ours is quoted as data."""

from collections.abc import Sequence
from typing import NamedTuple

from services.research.claims import Claim, Minutes
from services.research.evidence import Exhibit
from services.research.materials import passages
from services.research.run_plan import Assignment
from services.research.select_specialists import Seat
from services.research.text_checks import overlap
from shared.formats.text import clip
from shared.llm.untrusted_text import data, quoted, sanitize_line

# Figures are dear in tokens: with the instructions, this comes to about 6,000.
ROOM_CHARS = 11_000
MIN_ROOM_CHARS = 3000  # For evidence, however long the constraints, which are never cut.
MAX_TASK_CHARS = 1500
MAX_EXHIBITS = 16
MAX_ERRANDS = 4


class Sheet(NamedTuple):
    text: str
    documents: tuple[str, ...] = ()


def for_specialist(
    assignment: Assignment,
    seat: Seat,
    papers: Sequence[Exhibit],
    notes: Sequence[str],
    asked_for: Sequence[Exhibit] = (),
) -> Sheet:
    """What it asked for comes whole, and the rest makes room for that."""
    subject = [f"Your subject is {seat.ticker} alone."] if seat.ticker else []
    head = [*_task(assignment), *subject]
    tail = [*(_shown(each, each.text) for each in asked_for), *notes]
    ids = {each.document for each in asked_for if each.document}
    rest = [each for each in papers if each not in asked_for and each.document not in ids]
    body = _fitted(rest, assignment.question, [*head, *tail])
    if not papers:
        body = ["You have no data and no documents, so state no figure."]
    return Sheet("\n\n".join([*head, *body, *tail]), _documents([*asked_for, *rest]))


def offer(topics: Sequence[str], *, has_documents: bool) -> str:
    ways = []
    if topics:
        ways.append(f"in data_requests, a topic ({', '.join(topics)}), a ticker and a reason")
    if has_documents:
        ways.append("in document_requests, a document's id, to read more than its summary")
    return f"Only if it could change your answer, you may ask once for more: {'; '.join(ways)}."


def second_round(earlier: Sequence[Claim], errands: Sequence[str]) -> list[str]:
    return [
        *(quoted("You found before", claim.text) for claim in earlier if not claim.has_fallen),
        *(quoted("To deal with", clip(each, 700)) for each in errands[:MAX_ERRANDS]),
        "Answer afresh. This replaces your earlier findings, so repeat any that still hold.",
    ]


def for_synthesiser(assignment: Assignment, minutes: Minutes) -> Sheet:
    head, standing = _task(assignment), minutes.standing
    share = _room(head) // len(standing)
    lines = []
    for seat, opinion in minutes.opinions.items():
        claims = [claim for claim in standing if claim.seat == seat]
        if seat in minutes.sound_opinions:
            lines.append(f"{seat.name} leans {opinion.lean}, and rates the risk {opinion.risk}.")
        for claim in claims:
            check = claim.ruling.check if claim.ruling else "not yet checked"
            about = f"{claim.id} ({seat.name}, {claim.confidence} confidence, {check})"
            lines.append(f"{about}: {data(claim.text, max(80, share - 100))}")
        if claims and share > 400:
            lines += [quoted(f"{seat.name} asks", q.question) for q in opinion.open_questions]
    return Sheet("\n\n".join([*head, "\n".join(lines)]))


def for_verifier(assignment: Assignment, claim: str, evidence: Sequence[Exhibit]) -> Sheet:
    """Neither the question nor the claim's author, nor anything else that the author said."""
    head = [f"Today is {assignment.today}.", *_wishes(assignment)]
    tail = [quoted("The claim", claim)]
    best = sorted(evidence, key=lambda each: -overlap(each.text, claim))[:MAX_EXHIBITS]
    body = _fitted(best, claim, [*head, *tail])
    return Sheet("\n\n".join([*head, *body, *tail]), _documents(best))


def _task(assignment: Assignment) -> list[str]:
    parts = [
        f"Today is {assignment.today}. The objective is to {assignment.objective}.",
        quoted("The user's question", assignment.question),
    ]
    if (task := assignment.manifest.task.text.strip()) not in ("", assignment.question):
        parts.append(quoted("Their task", passages(task, assignment.question, MAX_TASK_CHARS)))
    if assignment.tickers:
        parts.append(f"Tickers: {', '.join(assignment.tickers)}")
    return [*parts, *_wishes(assignment)]


def _wishes(assignment: Assignment) -> list[str]:
    return [
        *(quoted("The user's constraint", each) for each in assignment.constraints),
        *(quoted("The user's non-goal", each) for each in assignment.non_goals),
    ]


def _room(others: Sequence[str]) -> int:
    return max(MIN_ROOM_CHARS, ROOM_CHARS - sum(map(len, others)))


def _fitted(exhibits: Sequence[Exhibit], about: str, others: Sequence[str]) -> list[str]:
    """Each gets an equal share of the room, and what a short one leaves goes to the longer."""
    room, texts = _room(others), {}
    for place, each in enumerate(sorted(exhibits, key=lambda each: len(each.text))):
        share = max(200, room // (len(exhibits) - place) - len(each.source))
        texts[each] = _shown(each, passages(each.text, about, share))
        room -= len(texts[each])
    return [texts[each] for each in exhibits]


def _shown(exhibit: Exhibit, text: str) -> str:
    name = (
        f"Document {exhibit.document}" if exhibit.document else sanitize_line(exhibit.source, 160)
    )
    lines = " | ".join(filter(str.strip, text.splitlines()))
    return f"{name}: {data(lines, ROOM_CHARS)}"


def _documents(exhibits: Sequence[Exhibit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.document for each in exhibits if each.document))
