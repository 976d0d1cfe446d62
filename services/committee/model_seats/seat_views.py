"""What is left of each seat's reply once its points are checked and PIVOT has marked them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from services.committee.model_seats.reply_types import (
    CaseReply,
    Mark,
    ModelReply,
    PivotReply,
    RevisionReply,
    RiskReply,
)
from shared.events.recommendations import SeatName, SeatPoint, SeatResult
from shared.llm.citations import CitedPoint, Statement, checked_points, cited

_WORD = re.compile(r"[^\W\d_]{2,}")
_FILLER_WORDS = (
    "an the this that these it its is are was be been has have will would may could of in on at to "
    "by for from with as and or but so than there which toro ursa risk says"
)
_FILLER = frozenset(_FILLER_WORDS.split())


class SeatView(NamedTuple):
    """With no points, the rules fill the seat and `result` says why."""

    points: tuple[SeatPoint, ...]
    result: SeatResult

    def numbered(self) -> dict[str, SeatPoint]:
        """The points by the ids with which PIVOT marks them."""
        seat = self.result.seat.lower()
        return {f"{seat}_{number}": point for number, point in enumerate(self.points, 1)}


def seat_points(
    points: Iterable[CitedPoint], statements: Sequence[Statement]
) -> tuple[SeatPoint, ...]:
    return tuple(
        SeatPoint(each.facts, each.inference) for each in checked_points(points, statements)
    )


def seat_view(
    seat: SeatName,
    answer: ModelReply[CaseReply | RiskReply | PivotReply],
    statements: Sequence[Statement],
) -> SeatView:
    """`statements` are those that the seat was shown, in the card's wording."""
    points: tuple[SeatPoint, ...] = ()
    if isinstance(reply := answer.reply, PivotReply):
        said = [*reply.synthesis, reply.disagreement, reply.invalidation]
        said += [reply.answer_to_objection] if isinstance(reply, RevisionReply) else []
        if seat_points(reply.synthesis, statements):  # A call needs a reason of its own.
            points = seat_points([*reply.synthesis, reply.disagreement], statements)
    else:
        said = list(reply.points) if reply else []
        points = seat_points(said, statements)
    result = SeatResult(
        seat=seat,
        model=answer.model,
        prompt_hash=answer.prompt_hash,
        failure=None if points else answer.failure or "it made no point that cites a fact",
        removed=sum(bool(each.inference) and not cited(each.facts, statements) for each in said),
    )
    return SeatView(points, result)


def with_marks(view: SeatView, marks: Iterable[Mark]) -> SeatView:
    """Withhold each marked inference, as a trader would remember it whatever stood beside it."""
    faults = {str(each.point): each.fault for each in marks}
    points = tuple(
        replace(point, inference="", fault=faults[name])
        if name in faults and point.inference
        else point
        for name, point in view.numbered().items()
    )
    result = replace(view.result, marked=sum(point.fault is not None for point in points))
    if points and result.marked == len(points):
        failure = "PIVOT says that none of its points follows from the facts cited"
        return SeatView((), replace(result, failure=failure))
    return SeatView(points, result)


def without_repeats(reply: PivotReply, views: Iterable[SeatView]) -> PivotReply:
    """Drop each of PIVOT's points that repeats an opinion which it marked in these views.

    A repeat has over half of that opinion's words, in any order.
    """
    marked = {str(each.point) for each in reply.marks}
    said = (each for view in views for each in view.numbered().items())
    withheld = [_stems(point.inference) for name, point in said if name in marked]

    def checked(point: CitedPoint) -> CitedPoint:
        words = _stems(point.inference)
        if not any(2 * len(words & each) > len(each) for each in withheld):
            return point
        if reply.action == "TAKE":
            return replace(point, facts=())  # Citing nothing, it is dropped.
        # A rebuttal has the same words. With no point left, the rules' bolder call would stand.
        return replace(point, inference="")

    single = {name: checked(p) for name, p in asdict(reply).items() if isinstance(p, CitedPoint)}
    return replace(reply, synthesis=tuple(map(checked, reply.synthesis)), **single)


def _stems(text: str) -> set[str]:
    """Enough of each word that "driving" matches "driven"."""
    return {word[:4] for word in _WORD.findall(text.lower()) if word not in _FILLER}


def unreviewed(view: SeatView) -> SeatView:
    """PIVOT did not read this seat's opinions, so having no mark says nothing of them."""
    points = (replace(point, is_unreviewed=bool(point.inference)) for point in view.points)
    return view._replace(points=tuple(points))
