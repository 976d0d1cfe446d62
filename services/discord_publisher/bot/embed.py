"""Lays a card out as a Discord embed, escaped and within Discord's size limits."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any, NamedTuple

from shared.render.card import FOOTER_CALL, MAX_TEXT, Card, Line, Section, essential
from shared.render.discord_markdown import escape

MAX_FIELD = 1024
MAX_DESCRIPTION = 4096
MAX_TOTAL = 6000
MAX_BULLETS = 12
_ESSENTIAL_RATIO = 30  # An essential line may be this many times as long as any other.

_NO_BREAK_SPACE = "\u00a0"  # Discord trims plain ones.
_COLOURS = {"bullish": 0x00FF00, "bearish": 0xFF0000, "whale": 0x3498DB, "neutral": 0x95A5A6}
_MORE_ON_THE_DESK = Line("", "More points are on the web desk.", essential=True)
_HOW_TO_CONFIRM = (
    "Reply to this message with a screenshot of the Unusual Whales flow, and the committee "
    "will evaluate it. Reply skip to dismiss it."
)


class Fingerprint(NamedTuple):
    """Identifies a card's messages in the channel's history, which does not keep nonces."""

    footer: str | None
    at: datetime | None

    @classmethod
    def of(cls, footer: str | None, at: datetime | None) -> "Fingerprint":
        """Leaves out the call, so that all revisions of a card match."""
        return cls(footer and footer.partition(FOOTER_CALL)[0], at)


def fingerprint_of(card: Card) -> Fingerprint:
    at = card.at.astimezone(UTC)  # Discord keeps milliseconds.
    return Fingerprint.of(card.footer, at.replace(microsecond=at.microsecond // 1000 * 1000))


def content_for(card: Card, pinged: Sequence[int]) -> str:
    """The line above the embed, which is all that a phone's notification shows."""
    mentions = " ".join(f"<@{user_id}>" for user_id in pinged)
    first_line = card.headline or card.verdict or f"{card.icon} {card.title}".strip()
    return f"{escape(first_line)}\n{mentions}".strip()


def embed_for(card: Card) -> dict[str, Any]:
    """When there is too much text, ranked lines are left out, and then the longest are cut."""
    sections = (*_figures(card), *map(_bullets, card.text_sections))
    card = replace(card, lines=_description(card), sections=sections)
    while (rank := _highest_rank(card)) and not _fits(_embed(card, MAX_TEXT)):
        card = replace(card, sections=tuple(_without_rank(each, rank) for each in card.sections))
    lines = [*card.lines, *(line for section in card.sections for line in section.lines)]
    cut_to = cache(partial(_embed, card))

    def overflows(longest_line: int) -> bool:
        unescaped = sum(min(len(line.text), longest_line) for line in lines)  # Quick to count.
        return unescaped > MAX_TOTAL or not _fits(cut_to(longest_line))

    if not overflows(MAX_TEXT):
        return cut_to(MAX_TEXT)
    return cut_to(bisect_right(range(MAX_TEXT), False, lo=2, key=overflows) - 1)


def _highest_rank(card: Card) -> int:
    return max((line.rank for section in card.sections for line in section.lines), default=0)


def _without_rank(section: Section, rank: int) -> Section:
    kept = tuple(line for line in section.lines if line.rank != rank)
    if kept != section.lines and _MORE_ON_THE_DESK not in kept:
        kept += (_MORE_ON_THE_DESK,)
    return section._replace(lines=kept)


def _description(card: Card) -> tuple[Line, ...]:
    lines = [*essential(*map(_marked, card.summary)), *card.lines]
    if card.offers("confirm"):
        lines.insert(-1, Line("", _HOW_TO_CONFIRM))  # Above the deadline.
    return tuple(lines)


def _marked(line: Line) -> Line:
    """An embed has no coloured text, so a warning gets a sign."""
    if not line.warning:
        return line
    if line.label:
        return line._replace(label=f"⚠ {line.label}")
    return line._replace(text=f"⚠ {line.text}")


def _figures(card: Card) -> tuple[Section, ...]:
    """Discord has no tables, and phones stack inline fields. Fixed-width labels make a column."""
    width = max((len(row.label) for row in card.figures), default=0)
    rows = (row._replace(label=f"`{row.label:{_NO_BREAK_SPACE}<{width}}`") for row in card.figures)
    return (Section("figures", "📋", "Setup", essential(*rows)),) if card.figures else ()


def _bullets(section: Section) -> Section:
    if not section.bulleted:
        return section
    lines = list(section.lines[:MAX_BULLETS])
    if more := len(section.lines) - len(lines):
        lines.append(Line("", f"and {more} more"))
    return section._replace(lines=tuple(line._replace(text=f"• {line.text}") for line in lines))


def _embed(card: Card, longest_line: int) -> dict[str, Any]:
    # The line above the embed has the call, until an outcome takes its place.
    leads = [f"**{escape(card.verdict)}**"] if card.headline and card.verdict else []
    lines = [_markdown(_clipped(line, longest_line)) for line in card.lines]
    return {
        "title": escape(f"{card.icon} {card.title}".strip()),
        "color": _COLOURS[card.tone],
        "description": "\n".join(leads + lines),
        "fields": [field for each in card.sections for field in _fields(each, longest_line)],
        "footer": {"text": card.footer},  # Discord formats nothing in a footer.
        "timestamp": card.at.astimezone(UTC).isoformat(timespec="milliseconds"),
    }


def _fields(section: Section, longest_line: int) -> Iterator[dict[str, Any]]:
    """One field, or as many as its lines need."""
    values: list[str] = []
    for line in section.lines:
        for piece in _pieces(_clipped(line, longest_line)):
            if values and size_of(joined := f"{values[-1]}\n{piece}") <= MAX_FIELD:
                values[-1] = joined
            else:
                values.append(piece)
    for index, value in enumerate(values):
        name = f"{section.icon} {section.name}{' (continued)' if index else ''}"
        yield {"name": name, "value": value, "inline": section.inline}


def _pieces(line: Line) -> Iterator[str]:
    """Split a line into pieces that fit a field, between words so that numbers stay whole."""
    while size_of(whole := _markdown(line)) > MAX_FIELD:
        head = _head(line)
        yield _markdown(line._replace(text=head, url=None))
        line = Line("", line.text[len(head) :].lstrip(), opinion=line.opinion, url=line.url)
    yield whole


def _head(line: Line) -> str:
    def size_up_to(end: int) -> int:
        return size_of(_markdown(line._replace(text=_whole_words(line.text, end))))

    return _whole_words(line.text, bisect_right(range(MAX_FIELD), MAX_FIELD, key=size_up_to) - 1)


def _clipped(line: Line, limit: int) -> Line:
    limit *= _ESSENTIAL_RATIO if line.essential else 1
    if len(line.text) <= limit:
        return line
    return line._replace(text=_whole_words(line.text, limit - 1) + "…")


def _whole_words(text: str, limit: int) -> str:
    """Cut a text to `limit` at a word boundary, if there is one near the limit."""
    head = text[: limit + 1]
    gap = max(head.rfind(" "), head.rfind("\n"))
    return text[: gap if gap > max(0, limit - 100) else limit]


def _markdown(line: Line) -> str:
    is_column = line.label.startswith("`")
    label = line.label and (f"{line.label} " if is_column else f"**{line.label}:** ")
    countdown = f" (<t:{line.countdown.timestamp():.0f}:R>)" if line.countdown else ""
    text = f"*{escape(line.text)}*" if line.opinion else escape(line.text)
    link = f" [{line.site}]({line.url})" if line.site else ""
    return label + text + countdown + link


def _fits(embed: dict[str, Any]) -> bool:
    texts = [embed["title"], embed["description"], embed["footer"]["text"]]
    texts += [field["name"] + field["value"] for field in embed["fields"]]
    return size_of(embed["description"]) <= MAX_DESCRIPTION and size_of("".join(texts)) <= MAX_TOTAL


def size_of(text: str) -> int:
    """The length in UTF-16 code units, which is never less than the number of characters."""
    return len(text.encode("utf-16-le")) // 2
