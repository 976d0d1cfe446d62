"""What slash commands say, in plain text, and how any answer fits into Discord's messages."""

from collections.abc import Sequence

from services.discord_publisher.bot.embed import size_of
from shared.api.approval_tokens import token_for
from shared.events.base import Event
from shared.formats.text import one_line
from shared.render.discord_markdown import escape
from shared.views.card import CardView
from shared.views.event_text import history_lines
from shared.views.signal_state import show_state

MAX_MESSAGE = 2000
MAX_MESSAGES = 4
MAX_LINE = 900  # Escaped and counted in UTF-16, it still fits a message.

_OVERFLOW_NOTE_CHARS = 80


def messages_for(lines: Sequence[str]) -> list[str]:
    """Escape the lines and pack them into few messages. Lines that do not fit are counted."""
    messages: list[str] = []
    for index, line in enumerate(lines):
        text = escape(one_line(line, MAX_LINE))
        joined = f"{messages[-1]}\n{text}" if messages else None
        if joined and size_of(joined) <= MAX_MESSAGE - _OVERFLOW_NOTE_CHARS:
            messages[-1] = joined
        elif len(messages) < MAX_MESSAGES:
            messages.append(text)
        else:
            messages[-1] += f"\n… and {len(lines) - index} more: the command line shows it all."
            break
    return messages


def trail_lines(signal_id: str, trail: Sequence[Event]) -> list[str]:
    return [f"{signal_id}: {show_state(trail) or 'unknown'}", *history_lines(trail)]


def tokens(cards: Sequence[CardView], secret: str) -> list[str]:
    """Newest first. Others may read the channel, so no card shows its own."""
    lines = [
        f"{token_for(secret, made.subject, made.revision)} · {made.signal.named_idea}, "
        f"{made.action} ({made.subject}, revision {made.revision})"
        for card in reversed(cards)
        if (made := card.made)
    ]
    if not lines:
        return ["No card is open, so there is no token."]
    return ["Give a token to your assistant only when it is to answer that card for you.", *lines]
