"""Reply schemas for the planner, predictor and learner. Class docstrings are sent to the model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from shared.events.earnings_studies import MoveDirection
from shared.events.lessons import MAX_LINE_CHARS
from shared.llm.citations import CitedPoint

Line = Annotated[str, Meta(max_length=MAX_LINE_CHARS)]
Name = Annotated[str, Meta(max_length=40)]
Names = Annotated[tuple[Name, ...], Meta(max_length=8)]
Points = Annotated[tuple[CitedPoint, ...], Meta(max_length=4)]


class Query(Struct, frozen=True):
    question: Line
    output_key: Name
    fetch: Annotated[tuple[Names, ...], Meta(max_length=6)]  # Tiers of sources.


class Plan(Struct, frozen=True):
    questions: Annotated[tuple[Query, ...], Meta(max_length=6)]


class PredictionReply(Struct, frozen=True):
    """Reasons come first, so that a model has argued before it calls."""

    reasons: Points
    direction: MoveDirection
    move_pct: float
    signal: Literal["long", "short", "hold"]
    confidence: Literal["high", "medium", "low"]


class SourceRequest(Struct, frozen=True):
    sources: Names


class Review(Struct, frozen=True):
    what_worked: Points
    what_failed: Points
    why: Points
    predictor_lessons: Points
    planner_lessons: Points
