"""Parse Markdown into headings, table rows and prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

MAX_LINE_CHARS = 2000
LABEL_LEVEL = 7  # A line that only looks like a heading ranks below every real one.

# An indented table is still a table, and so is one inside <details>. Tables are left as paragraphs:
# the parser's own rule is slow, and pads or cuts rows, which would hide a misplaced cell.
_PARSER = MarkdownIt().disable(["code", "html_block"])
_PARSER.core.ruler.disable("inline")  # Cells are parsed one by one, and only those with markup.
_INLINE_PARSER = MarkdownIt().enable("strikethrough")
_MARKUP = re.compile(r"[*_`~<\[&\\]")
_WRAPPED = re.compile(r"\s*(\*\*?|__?|`)([^\s*_`~<\[&\\][^*_`~<\[&\\]*(?<!\s))\1\s*")
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # Left by a copy from a terminal.
_DELIMITER_ROW = re.compile(r"[\s|:+]*[-–—=][-–—\s|:+=]*")
_LABEL = re.compile(r"\W*?(\*\*|__)[^*_]+\1:?(\s*\(.*\))?|[^:]+:[*_]*|#+\w.*")
_STRUCK = re.compile(r"~~|</(s|del|strike)>")
_STRIKES = {"<s>": 1, "</s>": -1, "<del>": 1, "</del>": -1, "<strike>": 1, "</strike>": -1}


class Line(NamedTuple):
    """A line as it is shown: no emphasis, and nothing that is struck through."""

    number: int
    text: str
    level: int = 0  # A heading's level; 0 for any other line.
    cells: tuple[str, ...] = ()  # Empty unless it is a table row.
    struck: frozenset[int] = frozenset()  # The cells that are crossed out whole.
    heads_table: bool = False  # A delimiter row follows it.
    fence: int = 0  # The line that opens its code block, if it is in one.


def read_lines(text: str) -> tuple[Line, ...]:
    """Every line that is not blank, in order. Comments are left out."""
    source = _COMMENT.sub(_blank, _COLOUR.sub("", text)).split("\n")
    # The parser is slow on very long lines, and no position needs one.
    source = [line[:MAX_LINE_CHARS] for line in source]
    return tuple(line for line in _blocks("\n".join(source), 1) if line.text)


def _blank(comment: re.Match[str]) -> str:
    """Line numbers are kept, and so is whatever follows a comment that never ends."""
    return "\n" * comment[0].count("\n") if comment[1] else comment[0]


def _blocks(source: str, start: int, *, in_fence: bool = False) -> Iterator[Line]:
    """A code block is read as Markdown too: a chat's reply puts the whole file in one."""
    tokens = _PARSER.parse(source)
    for index, token in enumerate(tokens):
        first, end = (start + each for each in token.map or (0, 0))
        if token.type == "fence" and not in_fence:
            for line in _blocks(token.content, first + 1, in_fence=True):
                yield line._replace(fence=first)
        elif token.type == "paragraph_open":
            yield from _paragraph(tokens[index + 1].content, first)
        elif token.type == "heading_open":
            content, level = tokens[index + 1].content, int(token.tag[1])
            if token.markup.startswith("#"):
                yield Line(first, _plain_text(content), level)
            else:  # A rule straight under any text makes a heading of it.
                *above, last = _paragraph(content, first)
                yield from above
                yield last if last.cells else last._replace(number=end - 1, level=level)


def _paragraph(block: str, start: int) -> Iterator[Line]:
    """From the line above a delimiter row on, a single bar is enough to make a table's row."""
    raws = block.split("\n")
    is_delimiter = [bool(_DELIMITER_ROW.fullmatch(raw)) for raw in raws]
    in_table = False
    for index, (raw, below) in enumerate(zip(raws, [*raws[1:], ""], strict=True)):
        if is_delimiter[index]:
            yield Line(start + index, "")
        elif "|" in below and is_delimiter[index + 1] and not in_table:
            in_table = "|" in raw
            yield _line(raw, start + index, in_table=in_table)._replace(heads_table=in_table)
        else:
            yield _line(raw, start + index, in_table=in_table)


def _line(raw: str, number: int, *, in_table: bool = False) -> Line:
    raw = raw.strip()
    if raw.startswith("~~") and raw.endswith("~~") and raw.count("~~") == 2:
        return Line(number, "")
    cells = re.split(r"(?<!\\)\|", raw)
    if not raw.startswith("|") and len(cells) < (2 if in_table else 4):
        return Line(number, _plain_text(raw), LABEL_LEVEL if _LABEL.fullmatch(raw) else 0)
    cells = cells[0 if cells[0] else 1 : None if cells[-1] else -1]
    shown = tuple(map(_plain_text, cells))
    struck = frozenset(
        column
        for column, cell in enumerate(cells if _STRUCK.search(raw) else ())
        if shown[column].startswith("~~") or (not shown[column] and _STRUCK.search(cell))
    )
    return Line(number, " | ".join(shown).strip(" |"), cells=shown, struck=struck)


def _plain_text(markdown: str) -> str:
    text = _without_markup(markdown) if _MARKUP.search(markdown) else markdown
    return " ".join(text.replace("\u200b", "").replace("\ufeff", "").split())


def _without_markup(markdown: str) -> str:
    if wrapped := _WRAPPED.fullmatch(markdown):  # Nearly all markup, and far quicker.
        return wrapped[2]
    parts, strikes = [], 0
    for token in _INLINE_PARSER.parseInline(markdown)[0].children or ():
        if token.tag == "s":
            strikes += token.nesting
        elif token.type == "html_inline":
            strikes += _STRIKES.get(token.content.lower(), 0)
            parts.append(" " if token.content.lower().startswith("<br") else "")
        elif strikes <= 0:
            parts.append(token.content)
    return "".join(parts)
