"""An open card while the desk is halted."""

from dataclasses import replace

from shared.render.card import Card, Line

_REFUSED = ("take", "reevaluate")
_WHY = Line(
    "Halted", "No Take or re-evaluation until the desk is resumed.", warning=True, essential=True
)


def halted_card(card: Card) -> Card:
    """Disable the buttons that a halt refuses, and say why."""
    actions = (
        action._replace(enabled=False) if action.verb in _REFUSED else action
        for action in card.actions
    )
    return replace(card, actions=tuple(actions), updates=(_WHY, *card.updates))
