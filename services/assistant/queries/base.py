"""What a reading is, what it reads from, and how its lines fit into a reply."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from services.assistant.replies import MAX_DETAIL_BYTES, Reply
from shared.bus import Bus
from shared.config.settings import Settings
from shared.events.contexts import Book, Fact, Take
from shared.formats.summaries import MAX_SUMMARY_BYTES, fit_summary
from shared.formats.text import one_line

ReadBook = Callable[[], Awaitable[tuple[Fact[Book], tuple[Take, ...]]]]

_SUMMARY_LINE_BYTES = 220  # So that no one line crowds out all the rest.
_DETAIL_LINE_BYTES = 2000


class Payload(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt filter is refused, or the answer would be to another question."""


@dataclass(frozen=True)
class Sources:
    bus: Bus
    settings: Settings
    read_book: ReadBook


@dataclass(frozen=True)
class Reading:
    payload: type[msgspec.Struct]
    about: str
    read: Callable[[Sources, Any], Awaitable[Reply]]  # It raises UserError for a bad ask.


def reply(
    lines: Sequence[str], detail: Sequence[str] = (), *next_actions: str, unlisted: int = 0
) -> Reply:
    """The first lines that fit, and a count of the others and of any `unlisted` after them."""
    summary = _first(lines, unlisted, MAX_SUMMARY_BYTES, _SUMMARY_LINE_BYTES)
    whole = _first(detail or lines, unlisted, MAX_DETAIL_BYTES, _DETAIL_LINE_BYTES)
    return Reply(summary, "\n".join(whole), next_actions)


def _first(lines: Sequence[str], unlisted: int, limit: int, line_limit: int) -> list[str]:
    kept: list[str] = []
    total = len(lines) + unlisted
    for line in lines:
        row = line if _is_plain(line, line_limit) else _cut(line, line_limit)
        if len("\n".join([*kept, row, *_more(total - len(kept) - 1)]).encode()) > limit:
            break
        kept.append(row)
    return [*kept, *_more(total - len(kept))]


def _is_plain(line: str, limit: int) -> bool:
    """Such a line keeps its spaces, which may be a table's."""
    return line.isprintable() and len(line.encode()) <= limit


def _cut(line: str, limit: int) -> str:
    return fit_summary([one_line(line, 2 * limit)], limit)


def _more(count: int) -> list[str]:
    return [f"+{count:,} more not shown"] if count else []
