"""The arguments of a research job, and its report."""

from typing import Annotated, Literal

from msgspec import Meta

from shared.events.base import Record, Requester, SignalId, Time
from shared.events.citations import Statement
from shared.events.recommendations import Usage

RESEARCH = "research"  # The kind of job, its worker and its notice's topic.
MAX_QUESTION_CHARS = 2000

Objective = Literal["invest", "build", "explore", "decide", "invent"]
Specialist = Literal[
    "systems", "inversion", "allocator", "incentives", "epistemic", "screener", "fundamental",
    "technical",
]  # fmt: skip
Confidence = Literal["high", "medium", "low"]
Check = Literal["verified", "contradicted", "unverifiable"]
ResearchDirection = Literal["positive", "negative", "neutral", "needs_more_info"]

_Notes = Annotated[tuple[Annotated[str, Meta(max_length=500)], ...], Meta(max_length=20)]


class ResearchArguments(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A research job's arguments. All of its text is the user's own."""

    question: Annotated[str, Meta(min_length=1, max_length=MAX_QUESTION_CHARS)]
    objective: Objective | None = None  # None: inferred from the question.
    tickers: Annotated[tuple[str, ...], Meta(max_length=5)] = ()  # Likewise, if there are none.
    constraints: _Notes = ()
    non_goals: _Notes = ()
    verify: tuple[Specialist, ...] = ()  # Checked at once, whatever the trigger table says.
    intake: Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")] | None = None
    signal_id: SignalId | None = None  # The card that prompted it.
    by: Requester | None = None


class Finding(Record, frozen=True, kw_only=True):
    """One claim, and what checking it showed."""

    text: str  # The evidence and then the inference, as plain text.
    source: str  # Its author, such as `fundamental NVDA`.
    confidence: Confidence
    check: Check
    basis: str  # Why it got that result.
    is_assumption: bool = False
    evidence: tuple[Statement, ...] = ()  # What it cites. Empty in older reports.
    inference: str = ""  # A model's opinion, with no figure or date.
    warnings: tuple[str, ...] = ()


class Position(Record, frozen=True, kw_only=True):
    """One side of a conflict."""

    source: str
    text: str


class Conflict(Record, frozen=True, kw_only=True):
    """A disagreement, and how the rule for its kind resolved it."""

    topic: str
    kind: Literal["factual", "interpretive", "valuation", "risk"]
    positions: tuple[Position, ...]
    resolution: str
    is_open: bool  # It lowers confidence, and is put to the user.


class DeepDive(Record, frozen=True, kw_only=True):
    """A next step."""

    action: str
    agents: tuple[str, ...]
    rationale: str


class OpenQuestion(Record, frozen=True, kw_only=True):
    """What is still unanswered."""

    question: str
    owner: str  # A specialist, or `you`.
    priority: Confidence


class Report(Record, frozen=True, kw_only=True):
    """A research job's result. Its figures and dates come from the data, never a model."""

    question: str
    objective: Objective
    tickers: tuple[str, ...]
    made_at: Time
    key_findings: tuple[Finding, ...]  # Up to five, ranked. None is contradicted.
    conflicts: tuple[Conflict, ...]
    deep_dive_plan: tuple[DeepDive, ...]
    open_questions: tuple[OpenQuestion, ...]
    direction: ResearchDirection
    direction_why: str
    confidence: Confidence
    confidence_why: tuple[str, ...]
    other_findings: tuple[Finding, ...] = ()
    withdrawn: tuple[Finding, ...] = ()  # Contradicted, or overruled by a verified claim.
    panel: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # Each failed specialist, unread file and missing datum, and why.
    sources: tuple[str, ...] = ()  # Data and documents, each with its time.
    reading: tuple[str, ...] = ()  # How much of each document was read.
    constraints: tuple[str, ...] = ()
    non_goals: tuple[str, ...] = ()
    rounds: int = 1
    stopped_because: str = ""
    models: tuple[str, ...] = ()
    usage: Usage = Usage()
