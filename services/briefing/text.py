"""A briefing in its three forms: a summary for Discord, plain text, and Markdown."""

from collections.abc import Sequence
from datetime import date

import msgspec

from shared.formats.fit_summary import MAX_SUMMARY_BYTES, fit_summary
from shared.formats.text import escape_markdown, one_line
from shared.formats.times import show_date

MAX_LINES = 200
MAX_LINE_LENGTH = 300


class Section(msgspec.Struct, frozen=True):
    title: str
    gist: str  # Its line in the summary. The name is a JSON key of `brief --json`.
    lines: tuple[str, ...]


class Briefing(msgspec.Struct, frozen=True):
    day: date
    covers: str
    sections: tuple[Section, ...]

    @property
    def title(self) -> str:
        return f"Morning briefing, {show_date(self.day)}"


def section(title: str, gist: str, lines: Sequence[str] = ()) -> Section:
    """Build a section, limiting its length and removing line breaks from its text."""
    kept = [one_line(line, MAX_LINE_LENGTH) for line in lines[:MAX_LINES]]
    more = [f"And {len(lines) - MAX_LINES:,} more"] if len(lines) > MAX_LINES else []
    return Section(title, one_line(gist, MAX_LINE_LENGTH), (*kept, *more))


def summary(briefing: Briefing) -> str:
    """One line per section, shortened so that they and the title fit the summary limit."""
    lines = (f"{each.title}: {each.gist}" for each in briefing.sections)
    return fit_summary(lines, MAX_SUMMARY_BYTES - len(briefing.title) - 1)


def plain(briefing: Briefing) -> list[str]:
    lines = [briefing.title, briefing.covers]
    for each in briefing.sections:
        lines += ["", f"{each.title}: {each.gist}", *(f"  {line}" for line in each.lines)]
    return lines


def markdown(briefing: Briefing) -> str:
    blocks = [f"# {briefing.title}", escape_markdown(briefing.covers)]
    for each in briefing.sections:
        items = "\n".join(f"- {escape_markdown(line)}" for line in each.lines)
        blocks += filter(None, [f"## {each.title}", escape_markdown(each.gist), items])
    return "\n\n".join(blocks) + "\n"
