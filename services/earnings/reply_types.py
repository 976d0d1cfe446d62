"""Reply schemas for the planner, predictor and learner. Class docstrings are sent to the model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from shared.events.earnings_studies import MoveDirection
from shared.events.lessons import MAX_LINE_CHARS, MAX_WHY_CHARS

# Lists are truncated later, so that one item too many does not fail a quarter.
Line = Annotated[str, Meta(max_length=MAX_LINE_CHARS)]
Name = Annotated[str, Meta(max_length=40)]


class Query(Struct, frozen=True):
    question: Line
    output_key: Name
    fetch: tuple[tuple[Name, ...], ...]  # Tiers of sources.


class Plan(Struct, frozen=True):
    questions: tuple[Query, ...]


class PredictionReply(Struct, frozen=True):
    """Reasons come first, so that a model has argued before it calls."""

    reasons: tuple[Annotated[str, Meta(max_length=280)], ...]
    direction: MoveDirection
    move_pct: float
    signal: Literal["long", "short", "hold"]
    confidence: Literal["high", "medium", "low"]


class SourceRequest(Struct, frozen=True):
    sources: tuple[Name, ...]


class Review(Struct, frozen=True):
    what_worked: tuple[Line, ...]
    what_failed: tuple[Line, ...]
    why: Annotated[str, Meta(max_length=MAX_WHY_CHARS)]
    predictor_lessons: tuple[Line, ...]
    planner_lessons: tuple[Line, ...]
