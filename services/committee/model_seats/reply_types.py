"""The schema of each seat's reply. None has a field for a level or a size: code computes those."""

from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from msgspec import Meta, Struct

from shared.events.recommendations import Action, Conviction, Fault, Usage
from shared.llm.citations import CitedPoint

Points = Annotated[tuple[CitedPoint, ...], Meta(max_length=3)]
Danger = Literal["LOW", "MEDIUM", "HIGH"]
PointId = Literal[
    "toro_1", "toro_2", "toro_3", "ursa_1", "ursa_2", "ursa_3", "risk_1", "risk_2", "risk_3"
]


class CaseReply(Struct, frozen=True):
    points: Points
    conviction: Conviction


class RiskReply(Struct, frozen=True):
    points: Points
    danger: Danger


class Mark(Struct, frozen=True):
    point: PointId
    fault: Fault


class PivotReply(Struct, frozen=True):
    marks: Annotated[tuple[Mark, ...], Meta(max_length=9)]
    synthesis: Points
    disagreement: CitedPoint
    invalidation: CitedPoint
    action: Action
    conviction: Conviction


class RevisionReply(PivotReply, frozen=True):
    answer_to_objection: CitedPoint


class ScreenshotReply(Struct, frozen=True):
    description: Annotated[str, Meta(max_length=400)]


R = TypeVar("R", bound=Struct, covariant=True)


class ModelReply(NamedTuple, Generic[R]):
    """A reply as the model gave it, or else why there is none."""

    reply: R | None
    model: str
    prompt_hash: str
    usage: Usage
    failure: str | None = None
