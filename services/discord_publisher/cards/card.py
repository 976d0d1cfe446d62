"""The shape of a card, whatever it is about and wherever it is shown. Its text is plain text."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.posts import Post
from shared.formats.text import clip, one_line, printable

GREEN, RED, GREY = 0x00FF00, 0xFF0000, 0x95A5A6
MAX_TEXT = 6000
FOOTER_CALL = " | Recommendation: "  # What follows it can change with a revision.

Urgency = Literal["ping", "normal", "silent"]
Style = Literal["success", "danger", "secondary"]


class Line(NamedTuple):
    label: str  # Ours, and may be empty. The text may be a sender's.
    text: str
    warns: bool = False
    countdown: datetime | None = None  # For a surface that can keep one running.
    vital: bool = False  # Where room is short, every other line is cut long before it is.


class Section(NamedTuple):
    icon: str
    name: str
    lines: tuple[Line, ...]
    inline: bool = False


class Button(NamedTuple):
    label: str
    style: Style
    custom_id: str
    disabled: bool = False

    @property
    def verb(self) -> str:
        return self.custom_id.partition("_")[0].rstrip("0123456789")


def custom_id(verb: str, signal_id: str, revision: int) -> str:
    """`take_sig_1` on a first card, and `take2_sig_1` on its second revision."""
    return f"{verb}{revision if revision > 1 else ''}_{signal_id}"


@dataclass(frozen=True, kw_only=True)
class Card:
    """A recommendation, a prompt or a notice. Its footer and `at` tell it from every other."""

    title: str
    colour: int
    lines: tuple[Line, ...]
    footer: str
    at: datetime
    icon: str = ""
    headline: str | None = None  # Its outcome, which comes before all else.
    verdict: str | None = None
    urgency: Urgency = "normal"
    sections: tuple[Section, ...] = ()
    buttons: tuple[Button, ...] = ()
    in_the_terminal: str = ""  # How to answer it where there are no buttons.
    reply_to: str | None = None
    expires_at: datetime | None = None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at


class Shown(NamedTuple):
    post: Post
    at: datetime


def vital(*lines: Line) -> tuple[Line, ...]:
    return tuple(line._replace(vital=True) for line in lines)


def prose(text: str) -> str:
    """Paragraphs from outside, with no blank line and no control character."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return clip(printable("\n".join(filter(None, lines))), MAX_TEXT) or "—"


def word(text: str) -> str:
    """A name from outside, to go inside a line of ours."""
    return one_line(text, 60)
