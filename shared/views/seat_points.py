"""A seat's points as text: code's sentences, each once, and then the model's opinion."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from shared.events.recommendations import SeatPoint

OPINION = "Opinion: "


def without_repeats(points: Iterable[SeatPoint]) -> Iterator[SeatPoint]:
    """Each point with only the facts that no earlier point has stated."""
    stated: set[str] = set()
    for point in points:
        yield replace(point, facts=tuple(each for each in point.facts if each.id not in stated))
        stated.update(each.id for each in point.facts)


def points_text(points: Iterable[SeatPoint]) -> str:
    """One paragraph, in which brackets show where each opinion ends."""
    parts = []
    for point in without_repeats(points):
        parts += [fact.text for fact in point.facts]
        parts += [f"({OPINION}{point.inference})"] if point.inference else []
    return " ".join(parts)
