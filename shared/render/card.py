"""The card model: what a card says and offers. Discord, the desk and the terminal lay it out.

A recommendation reads in this order: `headline`, `verdict`, `summary`, the buttons, `figures`,
`choices` and `sections`. A notice or a whale prompt has `lines` instead of a summary and figures.

All text is plain text, which each surface escapes in its own way. A `detail` is secondary text,
which Discord leaves out because its card has fixed content and little room.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from shared.events.alerts import Signal
from shared.formats.links import link_host
from shared.formats.text import clip, one_line, printable

MAX_TEXT = 6000
FOOTER_CALL = " | Recommendation: "  # What follows it can change with a revision.

Tone = Literal["bullish", "bearish", "whale", "neutral"]
Urgency = Literal["ping", "normal", "silent"]


class Line(NamedTuple):
    label: str  # Written by us, and may be empty. The text may come from outside.
    text: str
    detail: str = ""
    warning: bool = False
    strong: bool = False
    opinion: bool = False  # A model's own words, which are set apart from facts.
    rank: int = 0  # When room is short, lines above 0 are left out, the highest first.
    essential: bool = False  # When room is short, other lines are shortened first.
    countdown: datetime | None = None  # A deadline, for surfaces that can count down to it.
    age_of: datetime | None = None  # The text gives its age, which the desk keeps running.
    url: str | None = None  # Its source. The link follows the text, which stays plain.
    result: Literal["target", "stop"] | None = None  # The text starts with the dollars there.

    @property
    def site(self) -> str | None:
        """The link's label. None if there is no link that is safe to show."""
        return link_host(self.url)


class Section(NamedTuple):
    key: str  # A stable name, by which a surface may place or style the section.
    icon: str
    name: str
    lines: tuple[Line, ...]
    detail: str = ""
    inline: bool = False
    bulleted: bool = False


class Action(NamedTuple):
    verb: str
    icon: str
    label: str
    enabled: bool = True
    detail: str = ""


class Choice(NamedTuple):
    """One of the option orders that a Take can name."""

    number: int
    name: str
    summary: str  # The order and its dollars in one line, for a surface with no tables.
    figures: tuple[tuple[str, str], ...]  # Labels and values. Every choice has the same labels.
    details: tuple[tuple[str, str], ...]  # More of them, which are shown on request.
    warning: str
    is_lead: bool  # Whether `Card.order` is of this one.


class FillOffer(NamedTuple):
    """What the trader can record in the journal from a message."""

    verb: Literal["fill", "exit"]
    subject: str  # The taken signal's id, or the open trade's.


class Call(NamedTuple):
    action: str
    conviction: str
    revision: int


@dataclass(frozen=True, kw_only=True)
class Card:
    """A recommendation, a whale prompt or a notice. `footer` and `at` together identify it."""

    title: str
    tone: Tone
    lines: tuple[Line, ...]
    footer: str
    at: datetime
    icon: str = ""
    signal: Signal | None = None
    call: Call | None = None
    headline: str | None = None  # The outcome, once there is one.
    order: tuple[Line, ...] = ()  # The order, and its dollars at the target and at the stop.
    reasons: tuple[Line, ...] = ()  # The best reason for the trade, and its worst risk.
    warnings: tuple[Line, ...] = ()  # The costliest first. A surface never leaves one out.
    figures: tuple[Line, ...] = ()  # The rows of a table: a label and a short value.
    choices: tuple[Choice, ...] = ()  # Empty unless there are several.
    updates: tuple[Line, ...] = ()  # The price check at a Take, or a re-evaluation's status.
    sections: tuple[Section, ...] = ()
    chart: str | None = None  # Like the payoff and the screenshot, a name in the image store.
    payoff: str | None = None
    screenshot: str | None = None
    actions: tuple[Action, ...] = ()
    fill_offer: FillOffer | None = None
    urgency: Urgency = "normal"
    reply_to: str | None = None
    expires_at: datetime | None = None

    @property
    def verdict(self) -> str | None:
        """The call in one line: `TAKE · SPY BULLISH · HIGH conviction`."""
        if not (self.call and self.signal):
            return None
        action, conviction, revision = self.call
        text = f"{action} · {self.signal.named_idea} · {conviction} conviction"
        text += f" · revision {revision}" if revision > 1 else ""
        return f"Committee: {text}" if self.headline else text

    @property
    def summary(self) -> tuple[Line, ...]:
        """All that comes between the call and the buttons. It fits one screen of a phone."""
        return (*self.updates, *self.order, *self.reasons, *self.warnings)

    @property
    def text_sections(self) -> tuple[Section, ...]:
        """The sections for a surface with no tables: the other choices join the option's lines."""
        others: list[Line] = []
        for each in self.choices if self.offers("take") else ():
            if not each.is_lead:
                warning = f". {each.warning}" if each.warning else ""
                others.append(Line(f"Choice {each.number}", each.summary + warning, essential=True))
        return tuple(
            each._replace(lines=(*each.lines, *others)) if each.key == "options" else each
            for each in self.sections
        )

    def offers(self, verb: str) -> bool:
        return any(action.verb == verb and action.enabled for action in self.actions)

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at


def essential(*lines: Line) -> tuple[Line, ...]:
    return tuple(line._replace(essential=True) for line in lines)


def clean_text(text: str) -> str:
    """Outside text without blank lines or control characters."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return clip(printable("\n".join(filter(None, lines))), MAX_TEXT) or "—"


def clean_name(text: str) -> str:
    """An outside name, short enough to go inside a line."""
    return one_line(text, 60)
