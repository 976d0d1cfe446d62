"""The part of a recommendation that is posted. Its Full card button shows the rest.

Discord puts buttons under the whole message, so it has to be short. Layout components could put
them higher, but such a message has no text in a phone's notification.
A line is posted whole or not at all, since half a sentence can say the opposite of the whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shared.render.card import Card, Line, Section

_FIGURES = ("Entry", "Stop", "Target", "Size", "Strategy", "Score")
_SEATS = ("seats", "pivot", "invalidation")
_ROOM = 80  # For one seat: about two lines on a phone.
_MAX_LINE = 500
_TOO_LONG = "Too long to post: press Full card."


def short_card(card: Card) -> Card:
    """The summary, the levels, the deadline, each seat's main points and the invalidation."""
    if card.call is None:
        return card
    return replace(
        card,
        figures=tuple(row for row in card.figures if row.label in _FIGURES or row.countdown),
        choices=(),
        sections=tuple(_sections(card)),
    )


def _sections(card: Card) -> Iterator[Section]:
    for section in card.sections:
        if section.key in _SEATS:
            lines = (line for seat in _by_seat(section.lines) for line in _main_points(seat))
            yield section._replace(lines=tuple(lines))
        elif section.key == "options" and not card.order:  # An older card has its order only here.
            yield section


def _by_seat(lines: Sequence[Line]) -> list[list[Line]]:
    """A label starts a seat."""
    seats: list[list[Line]] = []
    for line in lines:
        if line.label or not seats:
            seats.append([])
        seats[-1].append(line)
    return seats


def _main_points(lines: Sequence[Line]) -> Iterator[Line]:
    """The first line, a model's first opinion and every warning, and then what room allows.

    An opinion is left without the facts above it only when they do not fit.
    """
    opinion = next((at for at, line in enumerate(lines) if line.opinion), None)
    needed = {0, opinion, *(at for at, line in enumerate(lines) if line.warning)}
    room = _ROOM - sum(len(line.text) for at, line in enumerate(lines) if at in needed)
    for at, line in enumerate(lines):
        if at not in needed:
            room -= len(line.text)
            if room < 0 or (opinion is not None and at > opinion):
                continue
        fits = line.warning or len(line.text) <= _MAX_LINE
        yield line._replace(rank=0) if fits else Line(line.label, _TOO_LONG)
