"""Prints cards on standard output when Discord is not configured."""

import asyncio
import sys
import unicodedata
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from services.discord_publisher.surface import Shown
from shared.bus import Step
from shared.core.errors import Outage
from shared.events.base import Event
from shared.events.posts import Post
from shared.events.requests import DECISION_WORDS
from shared.render.card import Card, Line

MAX_COLUMNS = 110

_BORDERS = {"bullish": "green", "bearish": "red"}  # Named colours follow the terminal's theme.
_VERDICTS = {"ping": "bold reverse", "normal": "bold yellow", "silent": "bold"}
_ASCII_FALLBACKS = {
    **dict.fromkeys("—–−·•", "-"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    "…": "...",
    "×": "x",
    "±": "+/-",
    "⚠": "!",
    "→": "->",
    "≥": ">=",
    "≤": "<=",
}


class Terminal:
    def __init__(self, *, prints_commands: bool = True) -> None:
        self._prints_commands = prints_commands  # No command can reach the demo.
        self._last_step: str | None = None

    def can_edit(self, post: Post | None) -> bool:
        return False

    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        """Print the card, unless it has expired."""
        if step.key != self._last_step:  # A step is retried until its commit succeeds.
            if card.has_expired(step.now()):
                return None
            # A full pipe must not stall the other workers.
            await asyncio.to_thread(_print, card, prints_commands=self._prints_commands)
            self._last_step = step.key
        return Shown(Post(surface="terminal"), step.now())


def render(card: Card, out: TextIO, *, prints_commands: bool = True) -> str:
    """Lay the card out for the width, colours and encoding of `out`."""
    console = Console(file=out)
    with console.capture() as capture:
        layout = _Layout(console.encoding, has_links=console.color_system is not None)
        panel = layout.panel(card, _how_to_answer(card, prints_commands=prints_commands))
        console.print(panel, width=min(console.width, MAX_COLUMNS))
    return capture.get()


def _print(card: Card, *, prints_commands: bool) -> None:
    closed = Outage("standard output is closed: restart with it open, or set DISCORD_BOT_TOKEN")
    if sys.stdout is None or sys.stdout.closed:
        raise closed
    try:
        sys.stdout.write(render(card, sys.stdout, prints_commands=prints_commands))
        sys.stdout.flush()
    except OSError:
        raise closed from None


def _with_detail(text: str, detail: str) -> str:
    return f"{text} ({detail})" if detail else text


def _style(line: Line) -> str:
    return "yellow" if line.warning else "bold" if line.strong else "italic" if line.opinion else ""


def _how_to_answer(card: Card, *, prints_commands: bool) -> Iterable[str]:
    if card.offers("confirm"):
        yield "Confirm it with a screenshot of the flow, or skip it, on the desk."
    if card.call and not prints_commands:
        if any(map(card.offers, DECISION_WORDS)):
            yield "Answer it on the desk."
    elif card.signal and card.call:
        revision = f" --revision {card.call.revision}" if card.call.revision > 1 else ""
        if decisions := "|".join(filter(card.offers, DECISION_WORDS)):
            others = "|".join(str(each.number) for each in card.choices[1:])
            choice = f" [--choice {others}]" if others else ""
            yield f"committee decide {card.signal.id} {decisions}{revision}{choice}"
        if card.offers("reevaluate"):
            yield f'committee reevaluate {card.signal.id} "your objection"'


class _Layout:
    """Passes everything to rich as Text, so that nothing is parsed as markup."""

    def __init__(self, encoding: str, *, has_links: bool) -> None:
        self._encoding, self._has_links = encoding, has_links

    def panel(self, card: Card, how_to_answer: Iterable[str]) -> Panel:
        parts: list[RenderableType] = []
        if card.headline:
            parts.append(self._text(card.headline, "bold"))
        if card.verdict:
            parts.append(self._text(card.verdict, _VERDICTS[card.urgency]))
        marked = (each._replace(label=each.label or "Warning") for each in card.warnings)
        parts.append(self._lines((*card.updates, *card.order, *card.reasons, *marked, *card.lines)))
        if card.figures:
            parts += [Text(), self._lines(card.figures)]
        for section in card.text_sections:
            heading = self._heading(section.icon, _with_detail(section.name, section.detail))
            lines = self._lines(section.lines, "• " if section.bulleted else "")
            parts += [Text(), heading, Padding.indent(lines, 3)]
        if card.verdict:
            parts += [Text(), self._text(card.footer, "dim")]
        # Last, as the end of a card is what a terminal has in view.
        parts += [self._text(line, "bold") for line in how_to_answer]
        return Panel(
            Group(*parts),
            title=self._heading(card.icon, card.title),
            title_align="left",
            border_style=_BORDERS.get(card.tone, "blue"),
        )

    def _lines(self, lines: tuple[Line, ...], bullet: str = "") -> RenderableType:
        texts = [
            self._text(
                bullet + _with_detail(line.text, line.detail),
                _style(line),
            ).append_text(self._link(line))
            for line in lines
        ]
        if not any(line.label for line in lines):
            return Group(*texts)
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for line, text in zip(lines, texts, strict=True):
            grid.add_row(self._text(line.label and f"{line.label}:", "bold"), text)
        return grid

    def _link(self, line: Line) -> Text:
        """A terminal gets a hyperlink, and a file or a pipe the address."""
        if not line.site:
            return Text()
        if self._has_links:
            return Text.assemble(" ", (line.site, f"underline link {line.url}"))
        return Text(f" {line.url}")

    def _heading(self, icon: str, name: str) -> Text:
        return self._text(f"{icon} {name}".strip() if self._can_encode(icon) else name, "bold")

    def _text(self, text: str, style: str) -> Text:
        shown = text if self._can_encode(text) else "".join(map(self._transliterate, text))
        return Text.assemble((shown, style), overflow="fold")

    def _transliterate(self, character: str) -> str:
        if self._can_encode(character):
            return character
        unaccented = unicodedata.normalize("NFD", character)[0]
        return _ASCII_FALLBACKS.get(character, unaccented if unaccented.isascii() else "?")

    def _can_encode(self, text: str) -> bool:
        return text.encode(self._encoding, "ignore").decode(self._encoding) == text
