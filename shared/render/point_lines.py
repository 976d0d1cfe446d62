"""A seat's points on a card: a line for each fact, and then one for the model's opinion."""

from collections.abc import Iterator, Sequence

from shared.events.recommendations import SeatPoint
from shared.render.card import Line, clean_text
from shared.views.seat_points import fact_text, opinion_text, without_repeats

_FAULTS = {"contradicts": "contradicts", "goes_beyond": "goes beyond"}


def seat_lines(
    label: str, text: str, points: Sequence[SeatPoint], detail: str = "", *, ranked: bool = False
) -> list[Line]:
    """The points, or `text` if there are none. With `ranked`, all but the first may be left out."""
    lines = [
        line._replace(rank=place if ranked else 0)
        for place, point in enumerate(without_repeats(points))
        for line in _point_lines(point)
    ]
    first, *others = lines or [Line("", clean_text(text))]
    return [first._replace(label=label, detail=detail), *others]


def opinion_line(label: str, text: str) -> Line:
    return Line(label, clean_text(text), opinion=True)


def _point_lines(point: SeatPoint) -> Iterator[Line]:
    for fact in point.facts:
        yield Line("", clean_text(fact_text(fact)), url=fact.url)
    if point.fault:
        why = f"PIVOT says that it {_FAULTS[point.fault]} the facts cited"
        yield Line("", f"⚠ Opinion withheld: {why}", warning=True, essential=True)
    elif point.inference:
        yield opinion_line("", opinion_text(point))
