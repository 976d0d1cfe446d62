"""What queries read from, and how their lines are fitted into a reply."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import msgspec

from services.assistant.replies import MAX_DETAIL_BYTES, Reply
from shared.bus import Bus
from shared.config.settings import Settings
from shared.formats.fit_summary import MAX_SUMMARY_BYTES, fit_summary
from shared.formats.text import one_line

_SUMMARY_LINE_BYTES = 220  # So that no one line crowds out all the rest.
_DETAIL_LINE_BYTES = 2000


class Payload(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt filter is refused, or the answer would be to another question."""


@dataclass(frozen=True)
class Sources:
    bus: Bus
    settings: Settings
    describe_book: Callable[[], Awaitable[list[str]]]


def reply(
    lines: Sequence[str], detail: Sequence[str] = (), *next_actions: str, unlisted: int = 0
) -> Reply:
    """The first lines that fit, and a count of the others and of any `unlisted` after them."""
    summary = _fit_lines(lines, unlisted, MAX_SUMMARY_BYTES, _SUMMARY_LINE_BYTES)
    whole = _fit_lines(detail or lines, unlisted, MAX_DETAIL_BYTES, _DETAIL_LINE_BYTES)
    return Reply(summary, "\n".join(whole), next_actions)


def _fit_lines(lines: Sequence[str], unlisted: int, limit: int, line_limit: int) -> list[str]:
    kept: list[str] = []
    total = len(lines) + unlisted
    for line in lines:
        row = _fit_line(line, line_limit)
        if len("\n".join([*kept, row, *_more(total - len(kept) - 1)]).encode()) > limit:
            break
        kept.append(row)
    return [*kept, *_more(total - len(kept))]


def _fit_line(line: str, limit: int) -> str:
    if line.isprintable() and len(line.encode()) <= limit:
        return line  # With its spaces, which may align a table.
    return fit_summary([one_line(line, 2 * limit)], limit)


def _more(count: int) -> list[str]:
    return [f"+{count:,} more not shown"] if count else []
