"""An exhibit as plain text: a line for each paragraph, and one for each row of a table."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from shared.formats.text import printable

_BLOCKS = {"p", "div", "br", "hr", "li", "ul", "ol", "dt", "dd", "pre", "center", "blockquote"}
_BLOCKS |= {"h1", "h2", "h3", "h4", "h5", "h6", "caption", "section"}
_CELLS, _ROWS = {"td", "th"}, {"tr", "table"}
_INVISIBLE = {"script", "style", "title", "template", "noscript", "ix:header"}

_HIDDEN = re.compile(r";(display:none|visibility:hidden|opacity:0(?![.\d]))")
_RAISED = re.compile(r";(vertical-align:super|top:-)")
_FONT_SIZE = re.compile(r";font-size:(\d*\.?\d+)")
_ENVELOPE = re.compile(r"\A\s*<DOCUMENT>.{0,2000}?<TEXT>|</TEXT>\s*</DOCUMENT>\s*\Z", re.DOTALL)
_ZERO_WIDTH = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
# Filers put a figure's sign and unit in cells of their own.
_SPLIT_FIGURE = re.compile(r"(?<=[$€£¥(]) \| (?=[\d(.—–-])| \| (?=[)%]+(?: \||$))")


def text_of(document: str, *, is_html: bool) -> str:
    document = _ENVELOPE.sub("", document)
    if not is_html:
        return printable(document.replace("\f", "\n")).strip()
    from lxml import etree

    parser = etree.HTMLParser(target=_VisibleText(), encoding="utf-8", huge_tree=True)
    lines = _ZERO_WIDTH.sub("", etree.fromstring(document.encode(), parser)).split("\n")
    return printable("\n".join(filter(None, map(_row, lines))))


def _row(line: str) -> str:
    cells = (" ".join(cell.split()) for cell in line.split("\t"))
    return _SPLIT_FIGURE.sub("", " | ".join(filter(None, cells)))


class _Style(NamedTuple):
    is_hidden: bool = False
    has_no_size: bool = False  # Unlike hiding, a child element may undo this.
    is_in_cell: bool = False
    keeps_newlines: bool = False


class _VisibleText:
    """An lxml parser target that collects the visible text, with a tab around each cell."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._styles = [_Style()]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._separate(tag)
        parent = self._styles[-1]
        css = ";" + "".join(attributes.get("style", "").lower().split())
        hides = tag in _INVISIBLE or "hidden" in attributes or bool(_HIDDEN.search(css))
        size = _FONT_SIZE.search(css)
        self._styles.append(
            _Style(
                is_hidden=parent.is_hidden or hides,
                has_no_size=float(size[1]) == 0 if size else parent.has_no_size,
                is_in_cell=parent.is_in_cell or tag in _CELLS,
                keeps_newlines=parent.keeps_newlines or tag == "pre",
            )
        )
        if tag == "sup" or (tag in ("font", "span") and _RAISED.search(css)):
            self.data(" ^")  # Otherwise a footnote's mark would become a figure's last digit.

    def end(self, tag: str) -> None:
        self._styles.pop()
        self._separate(tag)

    def data(self, text: str) -> None:
        style = self._styles[-1]
        if not (style.is_hidden or style.has_no_size):
            text = text.replace("\t", " ")
            self._parts.append(text if style.keeps_newlines else text.replace("\n", " "))

    def close(self) -> str:
        return "".join(self._parts)

    def _separate(self, tag: str) -> None:
        if tag in _CELLS:
            self._parts.append("\t")
        elif tag in _ROWS:
            self._parts.append("\n")
        elif tag in _BLOCKS:
            self._parts.append(" " if self._styles[-1].is_in_cell else "\n")
