"""A card's buttons and its form. Each id holds all that is needed, so a restart loses nothing."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple, Self

import discord

from shared.events.base import SIGNAL_ID_PATTERN
from shared.events.requests import DECISION_WORDS, MAX_REASON_CHARS
from shared.formats.text import clip
from shared.render.card import Card
from shared.trading.levels import side_of

_TARGET = "([1-9][0-9]{0,2})?(?:c([1-9]))?_(" + SIGNAL_ID_PATTERN.removeprefix(r"\A") + ")"
_BUTTON_ID = f"({'|'.join(DECISION_WORDS)}|reevaluate|dive|full|fill|exit){_TARGET}"
_FORM_ID = f"(objection){_TARGET}"
_MAX_LABEL = 80
_TIME_TO_NOTICE = timedelta(seconds=2)
_STYLES = {"take": discord.ButtonStyle.success, "pass": discord.ButtonStyle.danger}

_Button = discord.ui.Button[Any]


class Click(NamedTuple):
    verb: str
    signal_id: str  # For `exit`, a trade's id.
    revision: int
    choice: int | None = None

    @classmethod
    def read(cls, match: re.Match[str]) -> Self:
        verb, revision, choice, signal_id = match.groups()
        return cls(verb, signal_id, int(revision or 1), int(choice) if choice else None)

    @property
    def custom_id(self) -> str:
        """`take_sig_1` on a first card, and `take2c3_sig_1` for choice 3 of its second revision."""
        revision = self.revision if self.revision > 1 else ""
        return f"{self.verb}{revision}{f'c{self.choice}' if self.choice else ''}_{self.signal_id}"


def buttons_for(card: Card) -> discord.ui.View:
    """The buttons of a posted message."""
    buttons = []
    if card.signal and card.call:  # A whale prompt is answered by replying to it.
        signal, revision = card.signal, card.call.revision
        for action in card.actions:
            idea = f" {signal.ticker} {side_of(signal.direction)}"
            buttons.append(
                _Button(
                    label=action.label + (idea if action.verb in DECISION_WORDS else ""),
                    style=_STYLES.get(action.verb, discord.ButtonStyle.secondary),
                    custom_id=Click(action.verb, signal.id, revision).custom_id,
                    disabled=not action.enabled,
                    row=1 if action.verb == "dive" else 0,
                )
            )
        orders = f", {len(card.choices)} orders" if card.choices and card.offers("take") else ""
        click = Click("full", signal.id, revision)
        buttons.append(_Button(label=f"Full card{orders}", custom_id=click.custom_id, row=1))
    if offer := card.fill_offer:
        buttons.append(
            _Button(
                label=f"📒 Record {offer.verb}",
                style=discord.ButtonStyle.primary,
                custom_id=Click(offer.verb, offer.subject, revision=1).custom_id,
                row=2,
            )
        )
    return _view(buttons)


def choice_buttons_for(card: Card) -> discord.ui.View:
    """The buttons of a full card, which is where the other orders can be read."""
    assert card.signal
    assert card.call
    return _view(
        _Button(
            label=clip(f"Take {choice.number}: {card.signal.ticker} {choice.name}", _MAX_LABEL),
            custom_id=Click("take", card.signal.id, card.call.revision, choice.number).custom_id,
        )
        for choice in card.choices
        if card.offers("take")
    )


def _view(buttons: Iterable[_Button]) -> discord.ui.View:
    """Plain buttons, in a view that is never stored.

    Storing or stopping a view of dynamic items can unregister them for every message.
    """
    view = discord.ui.View(timeout=None)
    for button in buttons:
        view.add_item(button)
    view.stop()
    return view


class CardButton(discord.ui.DynamicItem[_Button], template=_BUTTON_ID):
    """Turns a click on any card, however old, into the client's `on_click`."""

    def __init__(self, match: re.Match[str]) -> None:
        super().__init__(discord.ui.Button(custom_id=match[0]))
        self._click = Click.read(match)

    @classmethod
    async def from_custom_id(
        cls, interaction: discord.Interaction, item: discord.ui.Item[Any], match: re.Match[str]
    ) -> Self:
        return cls(match)

    async def callback(self, interaction: discord.Interaction) -> None:
        interaction.client.dispatch("click", interaction, self._click)


def is_unread_revision(interaction: discord.Interaction, click: Click) -> bool:
    """Whether a revision may have replaced the card as it was pressed, by Discord's own clock."""
    edited_at = interaction.message.edited_at if interaction.message else None
    if click.revision == 1 or edited_at is None:
        return False
    return interaction.created_at - edited_at < _TIME_TO_NOTICE


def objection_form(click: Click) -> discord.ui.Modal:
    """The form is not stored: any process can read its submission with `objection_in`."""
    form = discord.ui.Modal(
        title="Re-evaluate", custom_id=click._replace(verb="objection").custom_id
    )
    box: discord.ui.TextInput[Any] = discord.ui.TextInput(
        custom_id="objection",
        style=discord.TextStyle.paragraph,
        placeholder="What did the committee miss, or get wrong?",
        min_length=1,
        max_length=MAX_REASON_CHARS,
    )
    form.add_item(discord.ui.Label(text="Your objection", component=box))
    form.stop()
    return form


def objection_in(interaction: discord.Interaction) -> tuple[Click, str] | None:
    """The card and the text of a submitted form, or None for any other interaction."""
    data: Any = interaction.data
    is_form = interaction.type is discord.InteractionType.modal_submit
    if not (is_form and (match := re.fullmatch(_FORM_ID, data["custom_id"]))):
        return None
    return Click.read(match), data["components"][0]["component"]["value"]
