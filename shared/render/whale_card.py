"""The card that asks for a screenshot to confirm a whale alert, and its outcome."""

import re
from contextlib import suppress
from dataclasses import replace

from shared.events.alerts import Signal
from shared.events.whales import WhaleConfirmed, WhaleExpired, WhalePrompted
from shared.formats.numbers import dollars, read_number, show_price
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.render.card import Action, Card, Line, Section

_PREMIUM = re.compile(r"(total[ _]?)?premium([ _]?usd)?", re.IGNORECASE)
_LOOK_FOR = (
    Line("Size", "against open interest; over 5% means something"),
    Line("Expirations", "whether the big orders cluster on one date"),
    Line("Sweeps or blocks", "a sweep is the more urgent"),
    Line("Premium", "$1M or more is significant"),
)


def whale_card(prompted: WhalePrompted) -> Card:
    card = _alert(prompted)
    deadline = Line("Deadline", show_time(prompted.deadline), countdown=prompted.deadline)
    return replace(
        card,
        lines=(*card.lines, deadline),
        sections=(Section("checklist", "🔎", "What to look for", _LOOK_FOR),),
        actions=(Action("confirm", "", "Confirm"), Action("skip", "", "Skip")),
        expires_at=prompted.deadline,
    )


def ended_whale_card(prompted: WhalePrompted, outcome: WhaleConfirmed | WhaleExpired) -> Card:
    if isinstance(outcome, WhaleConfirmed):
        end = f"Confirmed as {outcome.confirmed_id}, {show_time(outcome.at)}"
    elif outcome.cause == "skip":
        end = f"Skipped {show_time(outcome.at)}"
    else:
        end = f"Expired with no screenshot, {show_time(prompted.deadline)}"
    card = _alert(prompted)
    return replace(card, headline=f"{card.icon} {card.title} · {end}", tone="neutral")


def _alert(prompted: WhalePrompted) -> Card:
    signal = prompted.signal
    lines = [Line("Alert", f"fired {show_time(signal.fired_at)}")]
    if premium := _premium(signal):
        lines.insert(0, Line("Premium", premium))
    if signal.price:
        lines.insert(0, Line("Price", show_price(signal.price)))
    description = signal.metadata.get("description")
    if isinstance(description, str) and (flow := one_line(description, 1000)):
        lines.insert(0, Line("Flow", flow))
    return Card(
        icon="🐋",
        title=f"Whale Hunter flagged {signal.idea}",
        tone="whale",
        signal=signal,
        lines=tuple(lines),
        footer=f"Whale alert: {signal.id}",
        at=prompted.at,
    )


def _premium(signal: Signal) -> str | None:
    """A plain number is in dollars. Other text, such as `$2.4M`, is shown as it was sent."""
    for name, value in signal.metadata.items():
        if _PREMIUM.fullmatch(name) and type(value) in (int, float, str):
            with suppress(ValueError):
                amount = read_number(str(value))
                return dollars(amount) if amount and amount > 0 else None
            return one_line(str(value), 40)
    return None
