"""Build each agent's input. It explains the reply's form, so that any system prompt works."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from services.research.claims import NO_EVIDENCE, Claim, PanelState
from services.research.data_sources import Group
from services.research.materials.excerpts import excerpt
from services.research.run_plan import RunPlan
from services.research.select_specialists import SEES_POSITIONS, Seat
from shared.formats.text import clip
from shared.llm.citations import Statement, cited, listed
from shared.llm.untrusted_text import data, quoted
from shared.views.research_report import origin

# Figures use many tokens: with the instructions, this is about 6,000.
MAX_INPUT_CHARS = 11_000
MIN_EVIDENCE_CHARS = 3000  # For evidence, however long the constraints, which are never cut.
MAX_TASK_CHARS = 1500
MAX_TASKS = 4

_LINE_CHARS = 20  # A statement's id and data tags.
_HOW_TO_CITE = (
    "In each finding, put in `facts` the ids of the evidence that it rests on, and in `inference` "
    "what follows from it. The reader sees that evidence, so write no figure or date. A finding "
    "that cites nothing is dropped. `warning` is a caveat that the reader needs, or is empty."
)
_HOW_TO_JUDGE = (
    "Put in `facts` the ids that decide it. The verdict is `verified` only if what the claim "
    "cites supports all of it."
)


class PromptInput(NamedTuple):
    text: str
    shown: Sequence[Statement] = ()

    @property
    def numbered(self) -> list[Statement]:
        """The statements as the model sees them. Providers cache a schema whose ids repeat."""
        return _numbered(self.shown)

    def cited(self, ids: Iterable[str]) -> tuple[Statement, ...]:
        originals = dict(zip(self.numbered, self.shown, strict=True))
        return tuple(originals[each] for each in cited(ids, self.numbered))


def for_specialist(
    plan: RunPlan,
    seat: Seat,
    evidence: Sequence[Group],
    notes: Sequence[str],
    requested: Sequence[Group] = (),
) -> PromptInput:
    """Requested evidence gets up to half of the room."""
    subject = [f"Your subject is {seat.ticker} alone."] if seat.ticker else []
    head, tail = [*_task(plan), *subject], [*notes, _HOW_TO_CITE]
    room = _chars_left([*head, *tail])
    extra = _fit(requested, room // 2)
    shown = [*_fit(evidence, room - _size(extra), extra), *extra] or [NO_EVIDENCE]
    return PromptInput("\n\n".join([*head, *_by_source(_numbered(shown)), *tail]), shown)


def request_instructions(topics: Sequence[str], *, has_documents: bool) -> str:
    ways = []
    if topics:
        ways.append(f"in data_requests, a topic ({', '.join(topics)}), a ticker and a reason")
    if has_documents:
        ways.append("in document_requests, a few words to search the full documents for")
    return f"Only if it could change your answer, you may ask once for more: {'; '.join(ways)}."


def second_round(earlier: Sequence[Claim], tasks: Sequence[str]) -> list[str]:
    return [
        *(quoted("You found before", claim.typed) for claim in earlier if not claim.has_failed),
        *(quoted("To deal with", clip(each, 700)) for each in tasks[:MAX_TASKS]),
        "Answer afresh. This replaces your earlier findings, so repeat any that still hold.",
    ]


def for_synthesiser(plan: RunPlan, state: PanelState) -> PromptInput:
    """No figure of a position is in it, whether a finding cites the position or not."""
    head = _task(plan)
    share = _chars_left(head) // max(1, len(state.valid_claims))
    lines = []
    for seat, opinion in state.opinions.items():
        claims = [claim for claim in state.valid_claims if claim.seat == seat]
        if seat in state.valid_opinions:
            lines.append(f"{seat.name} leans {opinion.lean}, and rates the risk {opinion.risk}.")
        for claim in claims:
            check = claim.result.check if claim.result else "not yet checked"
            about = f"{claim.id} ({seat.name}, {claim.confidence} confidence, {check})"
            text = f"{claim.text} It cites: {' '.join(each.text for each in claim.public_facts)}"
            lines.append(f"{about}: {data(text, max(80, share - 100))}")
        if claims and share > 400 and seat.specialist != SEES_POSITIONS:
            lines += [quoted(f"{seat.name} asks", q.question) for q in opinion.open_questions]
    return PromptInput("\n\n".join([*head, "\n".join(lines)]))


def for_verifier(plan: RunPlan, claim: Claim, others: Sequence[Group]) -> PromptInput:
    """Leave out the claim's author and the author's other claims, to avoid bias."""
    head, facts = [f"Today is {plan.today}.", *_constraints(plan)], claim.point.facts
    ids = ", ".join(each.id for each in _numbered(facts))
    tail = [f"The claim cites {ids}. {_HOW_TO_JUDGE}", quoted("The claim", claim.typed)]
    shown = [*facts, *_fit(others, _chars_left([*head, *tail]) - _size(facts), facts)]
    return PromptInput("\n\n".join([*head, *_by_source(_numbered(shown)), *tail]), shown)


def _task(plan: RunPlan) -> list[str]:
    parts = [
        f"Today is {plan.today}. The objective is to {plan.objective}.",
        quoted("The user's question", plan.question),
    ]
    if (task := plan.manifest.task.text.strip()) not in ("", plan.question):
        parts.append(quoted("Their task", excerpt(task, plan.question, MAX_TASK_CHARS)))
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


def _fit(groups: Sequence[Group], room: int, already: Group = ()) -> list[Statement]:
    """Share the room equally: the group that has used least adds its next whole statement."""
    waiting, seen = [list(group) for group in groups], set(already)
    kept: list[list[Statement]] = [[] for _ in groups]
    while unfinished := [index for index, group in enumerate(waiting) if group]:
        index = min(unfinished, key=lambda each: _size(kept[each]))
        statement = waiting[index].pop(0)
        cost = _size([*kept[index], statement]) - _size(kept[index])
        if statement not in seen and cost <= room:
            room -= cost
            seen.add(statement)
            kept[index].append(statement)
    return [each for group in kept for each in group]


def _size(statements: Group) -> int:
    sources = {each.source or "" for each in statements}
    return sum(len(each) + _LINE_CHARS for each in (*sources, *(s.text for s in statements)))


def _numbered(statements: Group) -> list[Statement]:
    return [replace(each, id=f"p{number}") for number, each in enumerate(statements, 1)]


def _by_source(statements: Group) -> Iterator[str]:
    for source, group in groupby(statements, lambda each: origin(replace(each, url=None))):
        yield f"{quoted('From', source or 'the desk')}\n{listed(group)}"
