"""The request for a screenshot that would confirm a whale alert, and how it ended."""

from dataclasses import replace

from services.discord_publisher.cards.card import GREY, Card, Line, Section
from shared.events.whales import WhaleConfirmed, WhaleExpired, WhalePrompted
from shared.formats.text import one_line
from shared.formats.times import show_time

BLUE = 0x3498DB

_LOOK_FOR = (
    Line("Size", "against open interest; over 5% means something"),
    Line("Expirations", "whether the big orders cluster on one date"),
    Line("Sweeps or blocks", "a sweep is the more urgent"),
    Line("Premium", "$1M or more is significant"),
)
_HOW = (
    "Reply to this message with a screenshot of the Unusual Whales flow, and the committee "
    "will sit. Reply skip to dismiss it."
)


def draw_prompt(prompted: WhalePrompted) -> Card:
    return replace(
        card := _alert(prompted),
        lines=(
            *card.lines,
            Line("", _HOW),
            Line("Deadline", show_time(prompted.deadline), countdown=prompted.deadline),
        ),
        sections=(Section("🔎", "What to look for", _LOOK_FOR),),
        expires_at=prompted.deadline,
        in_the_terminal="Answer it on the desk, or in Discord.",
    )


def draw_ended_prompt(prompted: WhalePrompted, outcome: WhaleConfirmed | WhaleExpired) -> Card:
    if isinstance(outcome, WhaleConfirmed):
        end = f"Confirmed as {outcome.confirmed_id}, {show_time(outcome.at)}"
    elif outcome.cause == "skip":
        end = f"Skipped {show_time(outcome.at)}"
    else:
        end = f"Expired with no screenshot, {show_time(prompted.deadline)}"
    card = _alert(prompted)
    return replace(card, headline=f"{card.icon} {card.title} · {end}", colour=GREY)


def _alert(prompted: WhalePrompted) -> Card:
    signal = prompted.signal
    lines = [Line("Alert", f"fired {show_time(signal.fired_at)}")]
    description = signal.metadata.get("description")
    if isinstance(description, str) and (flow := one_line(description, 1000)):
        lines.insert(0, Line("Flow", flow))
    return Card(
        icon="🐋",
        title=f"Whale Hunter flagged {signal.idea}",
        colour=BLUE,
        lines=tuple(lines),
        footer=f"Whale alert: {signal.id}",
        at=prompted.at,
    )
