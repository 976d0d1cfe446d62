"""Reply schemas for the research agents. Class docstrings are sent to the model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from shared.events.research import Check, Confidence, ResearchDirection, Specialist
from shared.llm.citations import Citations, CitedPoint

Phrase = Annotated[str, Meta(max_length=160)]
Name = Annotated[str, Meta(max_length=24)]

ClaimKind = Literal[
    "fact", "reading", "assumption", "kill_criterion", "threshold", "forecast", "valuation"
]
ConflictKind = Literal["factual", "interpretive", "valuation", "risk"]


class ReportedFinding(CitedPoint, frozen=True):
    kind: ClaimKind
    confidence: Confidence
    is_decisive: bool
    warning: Phrase = ""


class Query(Struct, frozen=True):
    question: Phrase
    owner: Literal[Specialist, "you"]
    priority: Confidence


class Opinion(Struct, frozen=True):
    findings: Annotated[tuple[ReportedFinding, ...], Meta(max_length=3)]
    open_questions: Annotated[tuple[Query, ...], Meta(max_length=1)]
    lean: ResearchDirection
    risk: Confidence
    wants_verification: bool


class DataRequest(Struct, frozen=True):
    topic: Name
    ticker: Name
    reason: Phrase


class FirstOpinion(Opinion, frozen=True):
    """An opinion that stands, unless it asks for more and there is a call to spare."""

    data_requests: Annotated[tuple[DataRequest, ...], Meta(max_length=1)]
    document_requests: Annotated[tuple[Phrase, ...], Meta(max_length=1)]


class ReportedConflict(Struct, frozen=True):
    topic: Phrase
    kind: ConflictKind
    findings: Annotated[tuple[Name, ...], Meta(max_length=3)]


class NextStep(Struct, frozen=True):
    action: Phrase
    agents: Annotated[tuple[Specialist, ...], Meta(max_length=3)]
    rationale: Phrase


class Synthesis(Struct, frozen=True):
    """The synthesiser's reply, which points at findings by id."""

    key_findings: Annotated[tuple[Name, ...], Meta(max_length=5)]
    conflicts: Annotated[tuple[ReportedConflict, ...], Meta(max_length=4)]
    deep_dive_plan: Annotated[tuple[NextStep, ...], Meta(max_length=3)]
    open_questions: Annotated[tuple[Query, ...], Meta(max_length=3)]
    is_question_addressed: bool
    preliminary_direction: ResearchDirection


class Verdict(Struct, frozen=True):
    """The ids come first, so that a model has looked before it judges."""

    facts: Citations
    verdict: Check
