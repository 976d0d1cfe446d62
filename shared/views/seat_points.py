"""A seat's points as text: code's sentences, each once, and then the model's opinion."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from shared.events.citations import Statement
from shared.events.recommendations import SeatPoint
from shared.formats.times import show_time


def opinion_text(point: SeatPoint) -> str:
    return f"Opinion{', not reviewed' if point.is_unreviewed else ''}: {point.inference}"


def without_repeats(points: Iterable[SeatPoint]) -> Iterator[SeatPoint]:
    """Each point with only the facts that no earlier point has stated."""
    stated: set[str] = set()
    for point in points:
        yield replace(point, facts=tuple(each for each in point.facts if each.id not in stated))
        stated.update(each.id for each in point.facts)


def fact_text(fact: Statement) -> str:
    """A headline is in quotation marks, with its source and time: it is not code's own sentence."""
    if not (fact.is_quoted and fact.source):
        return fact.text
    return f"“{fact.text}” ({fact.source}{f', {show_time(fact.at)}' if fact.at else ''})"


def points_text(points: Iterable[SeatPoint]) -> str:
    """One paragraph, in which brackets show where each opinion ends."""
    parts: list[str] = []
    for point in without_repeats(points):
        parts += map(fact_text, point.facts)
        parts += [f"({opinion_text(point)})"] if point.inference else []
    return " ".join(parts)
