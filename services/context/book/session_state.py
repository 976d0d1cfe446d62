"""Find the open positions and the DEFCON line in SESSION-STATE.md."""

import re
from collections.abc import Iterator, Sequence
from typing import get_args

from services.context.book.markdown import LABEL_LEVEL, Line
from services.context.book.rows import says_flat
from shared.core.errors import UserError
from shared.events.regime import Defcon
from shared.formats.text import one_line

_OPEN = re.compile(
    r"\b(active|open|current|live)( \w+){0,2} (positions?|holdings|trades)\b"
    r"(?! (sizing|size|limits?|rules?))|\bpositions (open|active)\b"
)
# Trusted only in a file that has no plainer heading, since a title may read like this too.
_PERHAPS_OPEN = re.compile(r"(\w+ ){0,2}(positions|holdings|portfolio)( (as of|updated|\d).*)?")
_NOT_OPEN = re.compile(
    r"\b(closed(?! end)|exited|exits|expired|inactive|history|past|previous|prior|old|archived?"
    r"|watch ?list|watching|ideas?|planned|pending|potential|proposed|candidates?|orders|paper"
    r"|examples?|template|realized|realised|log|journal)\b"
    r"|^(recently )?sold( today| this week)?$|^(yesterday|last week|last month)"
)
_EXAMPLE = re.compile(r"\b(examples?|templates?|samples?|format|like this|e\.g)\b", re.IGNORECASE)
_SUBTITLE_START = re.compile(r"[(\[:,]|\s[-–—|]\s")

_LEVELS = "|".join(get_args(Defcon))
_DEFCON = r"(?:^|[|·•;,—–(]|\s-\s)[\W\d]{0,12}(?:(?:current|market) )?defcon(?: level| status)?"
_STATED = re.compile(_DEFCON + r"(?: ?\([^)]*\))? ?(?:[:=|]+|[-–—] )(.*)", re.IGNORECASE)
# With no colon, "DEFCON RED: no new longs" is a rule and not a state.
_BARE = re.compile(_DEFCON + rf"(?: is)?[\W\d]{{1,12}}({_LEVELS})\W*(?:$|[(|])", re.IGNORECASE)
_WITH_COMMENT = re.compile(rf"[\W\d]*defcon\W+({_LEVELS})\W*? [-–—] ", re.IGNORECASE)
_ALONE = re.compile(r"[\W\d]*(?:current )?defcon(?: level| status)?\W*", re.IGNORECASE)
_CHANGE = rf"(?:[\W\d]{{0,12}}(?:{_LEVELS})\W*?(?:→|[-=]+>| to ))*"
_VALUE = re.compile(rf"{_CHANGE}[\W\d]*(?:(?:current|level|now)[\W\d]+)?({_LEVELS})\b", re.I)


def without_wrapping(lines: Sequence[Line]) -> Sequence[Line]:
    """A file pasted from a chat has its positions in a code block, which then counts as the file.

    Raises UserError if several blocks could be the one.
    """
    blocks: dict[int, list[Line]] = {}
    examples, heading, above = set(), "", ""
    for line in lines:
        if line.fence:
            if line.fence not in blocks and _introduces_an_example(heading, above):
                examples.add(line.fence)
            blocks.setdefault(line.fence, []).append(line._replace(fence=0))
        else:
            heading, above = line.text if 1 < line.level < LABEL_LEVEL else heading, line.text
    if not blocks or any(map(_has_own_content, position_sections(lines))):
        return lines
    real = [fence for fence in blocks if fence not in examples and position_sections(blocks[fence])]
    if len(real) > 1:
        raise UserError(
            f"the code blocks at lines {real[0]} and {real[1]} both list positions: keep one"
        )
    return [line._replace(fence=0) if line.fence in real else line for line in lines]


def _introduces_an_example(heading: str, above: str) -> bool:
    return bool(_EXAMPLE.search(f"{heading} {above}") or _NOT_OPEN.search(_words(heading)))


def _has_own_content(section: Sequence[Line]) -> bool:
    return any(not line.fence and (line.cells or states_flat(line)) for line in section)


def states_flat(line: Line) -> bool:
    """On a line of its own, or after the heading as in `Open positions: none`."""
    return not line.cells and any(map(says_flat, line.text.split(":", 1)))


def position_sections(lines: Sequence[Line]) -> list[list[Line]]:
    """Each section of open positions, from its heading on, without unrelated subsections."""
    return list(_sections(lines, plain=True)) or list(_sections(lines, plain=False))


def _sections(lines: Sequence[Line], *, plain: bool) -> Iterator[list[Line]]:
    section: list[Line] = []
    section_level = skipped_level = 0
    for line in lines:
        if line.fence or line.cells:
            section += [line] if section_level and not skipped_level else []
            continue
        opens = _opens(line, plain)
        # A label inside a section that a label opened is a subsection of it.
        level = LABEL_LEVEL if opens and not line.level else line.level
        level += level == LABEL_LEVEL and not opens
        if level and level <= skipped_level:
            skipped_level = 0
        if level and level <= section_level:
            yield section
            section, section_level = [], 0
        if skipped_level:
            continue
        if opens and not section:
            section_level = level
        elif level > 1 and not opens and _is_not_open(line):
            skipped_level = level
        if section_level and not skipped_level:
            section.append(line)
    if section:
        yield section


def _opens(line: Line, plain: bool) -> bool:
    title, *subtitles = (_words(part) for part in _SUBTITLE_START.split(line.text))
    if _NOT_OPEN.search(title) or any(map(_NOT_OPEN.fullmatch, subtitles)):
        return False
    if not line.level:
        return plain and bool(_OPEN.fullmatch(title))
    if plain:
        return any(_OPEN.search(part) for part in (title, *subtitles, _words(line.text)))
    return bool(_PERHAPS_OPEN.fullmatch(title))


def _is_not_open(line: Line) -> bool:
    title, *subtitles = (_words(part) for part in _SUBTITLE_START.split(line.text))
    if line.level == LABEL_LEVEL and len(title.split()) > 4:  # A sentence, not a heading.
        return False
    return bool(_NOT_OPEN.search(title)) or any(map(_NOT_OPEN.fullmatch, subtitles))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z]+|(?<=[a-z] )\d+", text.lower()))


def stated_defcons(lines: Sequence[Line]) -> list[Defcon]:
    """The level of each DEFCON line. Raises UserError if such lines name no level at all."""
    try:
        return _defcons(without_wrapping(lines))
    except UserError:  # Ambiguous code blocks do not affect a DEFCON line outside them.
        if outside := _defcons(lines):
            return outside
        raise


def _defcons(lines: Sequence[Line]) -> list[Defcon]:
    shown = [line for line in lines if not line.fence]
    found: list[Defcon] = []
    unreadable = None
    for line, below in zip(shown, [*shown[1:], Line(0, "")], strict=False):
        if line.heads_table and line.cells and (value := _under_header(line, below)):
            stated = value
        elif _ALONE.fullmatch(line.text):
            stated = below.text if _VALUE.match(below.text) else ""
        elif match := _STATED.search(line.text) or _BARE.search(line.text):
            stated = match[1]
        else:
            continue
        if level := _VALUE.match(stated):
            found += [each for each in get_args(Defcon) if each == level[1].upper()]
        elif stated:
            unreadable = line
    if not found:  # "DEFCON RED — sell-off" is a state, unless it is one of a legend's lines.
        commented = {
            match[1].upper() for line in shown if (match := _WITH_COMMENT.match(line.text))
        }
        found = [level for level in get_args(Defcon) if {level} == commented]
    if unreadable and not found:
        raise UserError(
            f"line {unreadable.number}, {one_line(unreadable.text, 40)!r},"
            " names none of GREEN, YELLOW, ORANGE and RED"
        )
    return found


def _under_header(header: Line, row: Line) -> str | None:
    """The value in a DEFCON column, unless the row itself goes on to give one."""
    if any(_VALUE.match(cell) for cell in header.cells):
        return None
    columns = zip(header.cells, row.cells, strict=False)
    return next((value for name, value in columns if _ALONE.fullmatch(name)), None)
