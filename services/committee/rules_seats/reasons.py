"""The points as the seats argue them: each on the side that the trader's weights put it."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from services.committee.analysis.points import SIDES
from services.committee.analysis.prepare import Analysis
from services.committee.evaluation import stale_label
from shared.config.weights import POINT_WEIGHTS
from shared.events.base import Direction
from shared.trading.call import weigh

_WEIGHT = attrgetter("weight")


class Reason(Struct, frozen=True):
    side: Direction
    weight: float  # Over zero.
    text: str
    summary: str


def reasons_of(analysis: Analysis) -> list[Reason]:
    """The heaviest first. A fact that argues for a side only because of a weight says so."""
    evaluation, reasons = analysis.evaluation, []
    for point, recorded in zip(analysis.points, analysis.evidence.points, strict=True):
        if not (weight := weigh(recorded, analysis.weights)):
            continue
        side = SIDES[evaluation.sign if weight > 0 else -evaluation.sign]
        text, summary = point.words()
        if label := stale_label(point.stale):
            text, summary = text + label, summary + label
        if side != point.side or not POINT_WEIGHTS[point.name]:
            text += f", which your weights count {'for' if weight > 0 else 'against'} this "
            text += evaluation.side
            summary += " (by your weights)"
        reasons.append(Reason(side, abs(weight), text, summary))
    return sorted(reasons, key=_WEIGHT, reverse=True)


def is_overruled(analysis: Analysis, side: Direction) -> bool:
    """Whether a weight of zero or less has taken from this side a fact that usually is its own."""
    return any(
        each.side == side and analysis.weights[each.name] <= 0 < POINT_WEIGHTS[each.name]
        for each in analysis.points
    )


def weight_of(reasons: Iterable[Reason]) -> float:
    return round(float(sum(map(_WEIGHT, reasons))), 9)
