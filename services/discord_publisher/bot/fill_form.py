"""The form for a Take's fill or a trade's exit. Any process can read its submission."""

import re
from typing import Any, NamedTuple

import discord

from shared.formats.text import clip
from shared.render.discord_markdown import escape

_FORM_ID = r"(fill|exit)(\d+):(.+)"
_MAX_TITLE = 45


class TypedOrder(NamedTuple):
    """The text in each box."""

    legs: str = ""
    size: str = ""
    price: str = ""
    fees: str = ""
    at: str = ""


class FillForm(NamedTuple):
    verb: str  # `fill` for a Take, or `exit` for a trade.
    subject: str  # The signal's id, or the trade's.
    journal_length: int  # When it was opened. Forms that share this record one fill between them.
    order: TypedOrder
    title: str = ""

    @property
    def custom_id(self) -> str:
        return f"{self.verb}{self.journal_length}:{self.subject}"


# For each box: its label, its description and its limit in characters.
_BOXES = {
    "legs": ("What you traded", "This records a fill, and places no order.", 1000),
    "size": ("How many", "Contracts, spreads or shares.", 20),
    "price": ("Your fill price", "For one share. For a spread, its net price.", 30),
    "fees": ("Fees", "Dollars, for the whole order.", 20),
    "at": ("When", "Now, unless you give a New York time such as 10:42 or 2026-03-10 10:42.", 40),
}


def modal_for(form: FillForm) -> discord.ui.Modal:
    modal = discord.ui.Modal(title=clip(form.title, _MAX_TITLE), custom_id=form.custom_id)
    for name, (label, description, limit) in _BOXES.items():
        if name == "legs" and form.verb == "exit":  # They are the trade's, so not to be changed.
            modal.add_item(discord.ui.TextDisplay(f"{escape(form.order.legs)}\n{description}"))
            continue
        box: discord.ui.TextInput[Any] = discord.ui.TextInput(
            custom_id=name,
            style=discord.TextStyle.paragraph if name == "legs" else discord.TextStyle.short,
            default=getattr(form.order, name)[:limit] or None,
            required=name not in ("fees", "at"),
            max_length=limit,
        )
        modal.add_item(discord.ui.Label(text=label, description=description, component=box))
    modal.stop()
    return modal


def fill_form_in(interaction: discord.Interaction) -> FillForm | None:
    """A submitted form, or None for any other interaction."""
    data: Any = interaction.data
    is_form = interaction.type is discord.InteractionType.modal_submit
    if not (is_form and (match := re.fullmatch(_FORM_ID, data["custom_id"]))):
        return None
    boxes = (label["component"] for label in data["components"] if "component" in label)
    order = TypedOrder(**{box["custom_id"]: (box.get("value") or "").strip() for box in boxes})
    return FillForm(match[1], match[3], int(match[2]), order)
