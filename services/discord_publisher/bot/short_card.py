"""The part of a recommendation that is posted. Its Full card button shows the rest.

Discord puts buttons under the whole message, so all of it must fit a phone's screen. Layout
components could put them higher, but such a message has no text in a phone's notification.
"""

from dataclasses import replace

from services.discord_publisher.bot.embed import clipped
from shared.render.card import Card

_FIGURES = ("Entry", "Stop", "Target")
_MAX_POINT = 140


def short_card(card: Card) -> Card:
    """The summary, the levels, the deadline and each seat's first point."""
    if card.call is None:
        return card
    seats = (
        section._replace(
            lines=tuple(clipped(line, _MAX_POINT) for line in section.lines if line.label)
        )
        for section in card.sections
        if section.key == "seats"
    )
    return replace(
        card,
        figures=tuple(row for row in card.figures if row.label in _FIGURES or row.countdown),
        choices=(),
        sections=tuple(seats),
    )
