"""Extract a press release's outlook without a model, so every figure is the company's own."""

import re
from collections.abc import Iterable, Iterator, Sequence

from shared.events.earnings_studies import Release
from shared.formats.text import whole_lines
from shared.llm.prose import sentences
from shared.trading.hours import new_york_date

MAX_OUTLOOK_CHARS = 2000
MAX_RELEASES = 8  # In a history.

_HEADING_CHARS = 90
_OUTLOOK = re.compile(r"\b(?:outlook|guidance|expectations|forecasts?)\b", re.I)
_EXPECTS = re.compile(
    r"\b(?:outlook|guidance|expects?|expected to|anticipates?|forecasts?|reaffirm\w*)\b", re.I
)
_DISCLAIMER = re.compile(r"forward[- ]looking statement|safe harbor|reform act", re.I)
_ANOTHER_SECTION = re.compile(
    r"^about\b|conference call|webcast|forward[- ]looking|safe harbor|cautionary|highlights"
    r"|contacts?\b|financial measures|consolidated|reconciliation|commentary|results$",
    re.I,
)


def outlook(text: str) -> list[str]:
    """Return the lines under a heading such as Outlook, then other forecasts that have a figure."""
    lines = [line for each in text.splitlines() if (line := each.strip())]
    elsewhere = (
        sentence
        for line in lines
        if not _DISCLAIMER.search(line) and not _is_heading(line) and _EXPECTS.search(line)
        for sentence in sentences(line)
        if _EXPECTS.search(sentence) and re.search(r"[$%€£]", sentence)
    )
    return list(dict.fromkeys([*_under_headings(lines), *elsewhere]))


def history(earlier: Iterable[tuple[Release, str | None]]) -> str:
    """Render earlier releases' outlooks as Markdown. A text of None could not be read."""
    sections = []
    for release, text in earlier:
        found = [each for each in outlook(text or "") if len(each) < MAX_OUTLOOK_CHARS]
        lines = "\n".join(f"- {line}" for line in whole_lines(found, MAX_OUTLOOK_CHARS))
        note = "The release could not be read." if text is None else "No outlook was found in it."
        sections.append(f"## Release of {new_york_date(release.accepted_at)}\n\n{lines or note}")
    return "\n\n".join(sections)


def _under_headings(lines: Sequence[str]) -> Iterator[str]:
    is_within = False
    for line in lines:
        if _is_heading(line) and _ANOTHER_SECTION.search(line):
            is_within = False
        elif _is_heading(line) and _OUTLOOK.search(line) and not _is_headline(line):
            is_within = True
            yield line
        elif is_within and not _DISCLAIMER.search(line):
            yield from sentences(line)


def _is_heading(line: str) -> bool:
    return len(line) <= _HEADING_CHARS and not re.search(r"[$%€£]|\.$", line)


def _is_headline(line: str) -> bool:
    """Match a title such as "Acme Reports Record Quarter, Raises Guidance", which is no section."""
    return bool(re.search(r"\b(?:reports|announces|raises|lowers|delivers)\b", line, re.I))
