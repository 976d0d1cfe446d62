"""An exhibit as plain text: a line for each paragraph, and one for each row of a table."""

import re
from collections import Counter
from html.parser import HTMLParser
from typing import NamedTuple

from shared.formats.text import printable

_BLOCKS = {"p", "div", "br", "hr", "li", "ul", "ol", "dt", "dd", "pre", "center", "blockquote"}
_BLOCKS |= {"h1", "h2", "h3", "h4", "h5", "h6", "caption", "section"}
_CELLS, _ROWS = {"td", "th"}, {"tr", "table"}
_VOID = {"br", "hr", "img", "meta", "link", "col", "input", "area", "base", "wbr"}
_UNSEEN = {"script", "style", "title", "template", "noscript", "ix:header"}
# The open elements that a start tag ends, as their end tags may be left out.
_ENDS = {"p": {"p"}, "li": {"p", "li"}, "td": {"p", *_CELLS}, "th": {"p", *_CELLS}}
_ENDS |= {"tr": {"p", "tr", *_CELLS}, "div": {"p"}, "table": {"p"}}

_HIDDEN = re.compile(r";(display:none|visibility:hidden|opacity:0(?![.\d]))")
_RAISED = re.compile(r";(vertical-align:super|top:-)")
_FONT_SIZE = re.compile(r";font-size:(\d*\.?\d+)")
_ENVELOPE = re.compile(r"\A\s*<DOCUMENT>.{0,2000}?<TEXT>|</TEXT>\s*</DOCUMENT>\s*\Z", re.DOTALL)
_NO_WIDTH = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
# Filers give a figure's sign and unit cells of their own.
_SPLIT_FIGURE = re.compile(r"(?<=[$€£¥(]) \| (?=[\d(.—–-])| \| (?=[)%]+(?: \||$))")


def text_of(document: str, *, is_html: bool) -> str:
    document = _ENVELOPE.sub("", document)
    if not is_html:
        return printable(document.replace("\f", "\n")).strip()
    reader = _Reader()
    reader.feed(document)
    reader.close()
    lines = _NO_WIDTH.sub("", "".join(reader.parts)).split("\n")
    return printable("\n".join(filter(None, map(_row, lines))))


def _row(line: str) -> str:
    cells = (" ".join(cell.split()) for cell in line.split("\t"))
    return _SPLIT_FIGURE.sub("", " | ".join(filter(None, cells)))


class _Element(NamedTuple):
    tag: str = ""
    is_hidden: bool = False
    has_no_size: bool = False  # Unlike hiding, an element inside may undo this.
    is_in_cell: bool = False


class _Reader(HTMLParser):
    """Collects what a reader would see, with a tab before each cell."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open = [_Element()]
        self._counts: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self._open[-1].tag in _ENDS.get(tag, ()):
            self._leave()
        self._separate(tag)
        if tag in _VOID:
            return
        outer, given = self._open[-1], dict(attrs)
        style = ";" + "".join((given.get("style") or "").lower().split())
        hides = tag in _UNSEEN or "hidden" in given or bool(_HIDDEN.search(style))
        size = _FONT_SIZE.search(style)
        self._counts[tag] += 1
        self._open.append(
            _Element(
                tag,
                is_hidden=outer.is_hidden or hides,
                has_no_size=float(size[1]) == 0 if size else outer.has_no_size,
                is_in_cell=outer.is_in_cell or tag in _CELLS,
            )
        )
        if tag == "sup" or (tag in ("font", "span") and _RAISED.search(style)):
            self.handle_data(" ^")  # Or a footnote's mark would become a figure's last digit.

    def handle_endtag(self, tag: str) -> None:
        if self._counts[tag]:
            while self._leave() != tag:
                pass
            self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not (self._open[-1].is_hidden or self._open[-1].has_no_size):
            data = data.replace("\t", " ")
            self.parts.append(data if self._counts["pre"] else data.replace("\n", " "))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """A browser skips Word's `<![if ...]>` and its like; the base class raises at some."""
        return self.rawdata.find(">", i) + 1 or -1

    def _leave(self) -> str:
        tag = self._open.pop().tag
        self._counts[tag] -= 1
        return tag

    def _separate(self, tag: str) -> None:
        if tag in _CELLS:
            self.parts.append("\t")
        elif tag in _ROWS:
            self.parts.append("\n")
        elif tag in _BLOCKS:
            self.parts.append(" " if self._open[-1].is_in_cell else "\n")
