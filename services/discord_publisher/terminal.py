"""Cards on standard output, for a desk with no Discord."""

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

from services.discord_publisher.cards.card import GREEN, RED, Card, Line, Shown
from shared.bus import Step
from shared.core.errors import Outage
from shared.events.base import Event
from shared.events.posts import Post

MAX_COLUMNS = 110

_BORDERS = {GREEN: "green", RED: "red"}  # By name, so that they suit the terminal's own theme.
_VERDICTS = {"ping": "bold reverse", "normal": "bold yellow", "silent": "bold"}
_STAND_INS = {
    **dict.fromkeys("—–−·•", "-"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    "…": "...",
    "×": "x",
    "⚠": "!",
    "→": "->",
    "≥": ">=",
    "≤": "<=",
}


class Terminal:
    def __init__(self) -> None:
        self._last_step: str | None = None

    def can_edit(self, post: Post | None) -> bool:
        return False

    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        """Print the card, unless it has expired."""
        if step.key != self._last_step:  # A step runs again for as long as its commit fails.
            if card.has_expired(step.now()):
                return None
            await asyncio.to_thread(_print, card)  # A full pipe must not stall the other workers.
            self._last_step = step.key
        return Shown(Post(surface="terminal"), step.now())


def render(card: Card, out: TextIO) -> str:
    """The card in the width, colours and characters that `out` can take."""
    console = Console(file=out)
    with console.capture() as capture:
        console.print(_Layout(console.encoding).panel(card), width=min(console.width, MAX_COLUMNS))
    return capture.get()


def _print(card: Card) -> None:
    closed = Outage("standard output is closed: restart with it open, or set DISCORD_BOT_TOKEN")
    if sys.stdout is None or sys.stdout.closed:
        raise closed
    try:
        sys.stdout.write(render(card, sys.stdout))
        sys.stdout.flush()
    except OSError:
        raise closed from None


class _Layout:
    """Everything goes to rich as Text, in which it looks for no markup."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding

    def panel(self, card: Card) -> Panel:
        parts: list[RenderableType] = []
        if card.headline:
            parts.append(self._text(card.headline, "bold"))
        if card.verdict:
            parts.append(self._text(card.verdict, _VERDICTS[card.urgency]))
        parts.append(self._lines(card.lines))
        for section in card.sections:
            heading = self._heading(section.icon, section.name)
            parts += [Text(), heading, Padding.indent(self._lines(section.lines), 3)]
        if card.verdict:
            parts += [Text(), self._text(card.footer, "dim")]
        if card.in_the_terminal:
            parts.append(self._text(card.in_the_terminal, "bold"))
        return Panel(
            Group(*parts),
            title=self._heading(card.icon, card.title),
            title_align="left",
            border_style=_BORDERS.get(card.colour, "blue"),
        )

    def _lines(self, lines: tuple[Line, ...]) -> RenderableType:
        texts = [self._text(line.text, "yellow" if line.warns else "") for line in lines]
        if not any(line.label for line in lines):
            return Group(*texts)
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for line, text in zip(lines, texts, strict=True):
            grid.add_row(self._text(line.label and f"{line.label}:", "bold"), text)
        return grid

    def _heading(self, icon: str, name: str) -> Text:
        return self._text(f"{icon} {name}".strip() if self._can_show(icon) else name, "bold")

    def _text(self, text: str, style: str) -> Text:
        shown = text if self._can_show(text) else "".join(self._spelled_out(text))
        return Text.assemble((shown, style), overflow="fold")

    def _spelled_out(self, text: str) -> Iterable[str]:
        for character in text:
            if self._can_show(character):
                yield character
            else:
                unaccented = unicodedata.normalize("NFD", character)[0]
                yield _STAND_INS.get(character, unaccented if unaccented.isascii() else "?")

    def _can_show(self, text: str) -> bool:
        return text.encode(self._encoding, "ignore").decode(self._encoding) == text
