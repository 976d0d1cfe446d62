"""Text helpers for the seats: dates, money, and paragraphs that fit a card."""

from collections.abc import Sequence
from datetime import date

from shared.formats.numbers import show_number
from shared.formats.text import clip, one_line, sentence
from shared.formats.times import show_day

MAX_SEAT_CHARS = 700
_MAX_CAUSE_CHARS = 240
_TRUNCATED = "More is left out for length."


def paragraph(sentences: Sequence[str], closing: str = "") -> str:
    """As many whole sentences as fit a seat, so put the most important first."""
    closing = f" {closing}".rstrip()  # It is never left out.
    whole = list(map(sentence, sentences))
    if len(text := " ".join(whole) + closing) <= MAX_SEAT_CHARS:
        return text
    return fit_sentences(whole, MAX_SEAT_CHARS - len(closing)) + closing


def fit_sentences(sentences: Sequence[str], room: int = MAX_SEAT_CHARS) -> str:
    """Join complete sentences, dropping the last ones until they fit."""
    kept = list(filter(None, sentences))
    text = " ".join(kept)
    while len(text) > room and len(kept) > 1:
        kept.pop()
        text = " ".join([*kept, _TRUNCATED])
    return clip(text, room)


def cause(note: str | None) -> str:
    """A source's reason for having no answer, as a clause."""
    return one_line(note or "the source gave none", _MAX_CAUSE_CHARS).rstrip(".")


def percent(fraction: float | None) -> str:
    return "unknown" if fraction is None else f"{one_decimal(fraction * 100)}%"


def one_decimal(value: float) -> str:
    return show_number(round(value, 1))


def when(on: date, today: date) -> str:
    """A coming date. The date itself is always given, as a card may be read after midnight."""
    days = (on - today).days
    wait = {0: "today", 1: "tomorrow"}.get(days, f"in {days} days")
    return f"{wait} ({show_day(on)})"
