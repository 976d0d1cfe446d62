"""Split a document into numbered passages, and search them."""

import re
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shared.formats.text import whole_words

PAGE_BREAK = "\f"
PASSAGE_CHARS = 500

_MAX_QUERY_WORDS = 200
_BLOCKS = re.compile(r"(?m)\n\s*\n|((?:^\|.*\n?)+)")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-−($€£ ]*\d[\d., ]*[%)]?")


class Passage(NamedTuple):
    number: int  # From 1, in reading order.
    text: str  # The document's own words.
    page: int | None = None  # Known if the document has page breaks.

    @property
    def place(self) -> str:
        return f"page {self.page}" if self.page else f"passage {self.number}"


def split_passages(text: str, size: int = PASSAGE_CHARS) -> list[Passage]:
    """Split text into runs of whole sentences or table rows, of about `size` characters.

    Nothing is left out, no word is split, and the rows of a Markdown table keep their headings.
    """
    pages = text.split(PAGE_BREAK)
    found = (
        (each, page if len(pages) > 1 else None)
        for page, page_text in enumerate(pages, 1)
        for each in _packed(_pieces(page_text, size), size, "\n")
    )
    return [Passage(number, each, page) for number, (each, page) in enumerate(found, 1)]


class SearchIndex:
    """A keyword index of some texts, which any thread may search."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._lock = threading.Lock()
        self._db = db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, db.close)
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize=porter, content='')")
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        db.commit()

    def search(self, query: str) -> list[int]:
        """Return the indexes of the texts that share a word stem with the query, best first."""
        words = list(dict.fromkeys(re.findall(r"[^\W_]+", query.lower())))[:_MAX_QUERY_WORDS]
        if not words:
            return []
        match = " OR ".join(f'"{word}"' for word in words)
        with self._lock:
            rows = self._db.execute("SELECT rowid FROM texts(?) ORDER BY rank, rowid", (match,))
            return [index for (index,) in rows]


def search(texts: Sequence[str], query: str) -> list[int]:
    """Search texts that are needed only once."""
    return SearchIndex(texts).search(query)


def best_passages(passages: Sequence[Passage], query: str, max_chars: int) -> list[Passage]:
    """Return as many passages as fit, in reading order: the best matches, then the earliest."""
    matches = search([each.text for each in passages], query)
    chosen = []
    for index in dict.fromkeys([*matches, *range(len(passages))]):
        if len(passages[index].text) <= max_chars:
            max_chars -= len(passages[index].text)
            chosen.append(index)
    return [passages[index] for index in sorted(chosen)]


def is_figure(cell: str) -> bool:
    """Whether a table's cell holds a number other than a year."""
    return bool(_FIGURE.fullmatch(cell.strip()))


def _pieces(text: str, size: int) -> Iterator[str]:
    for block in filter(None, _BLOCKS.split(text)):
        if block.startswith("|"):
            yield from _table_pieces(block.splitlines(), size)
        else:
            sentences = _SENTENCE_END.split(" ".join(block.split()))
            yield from _packed(_shortened(sentences, size), size, " ")


def _table_pieces(rows: list[str], size: int) -> Iterator[str]:
    """Up to three rows before the first figure are headings, which each piece repeats."""
    with_figures = (n for n, row in enumerate(rows[:4]) if any(map(is_figure, row.split("|"))))
    count = max(1, next(with_figures, 1))
    headings = "\n".join(rows[:count])
    if len(rows) == count or len(headings) > size:
        yield from _packed(_shortened(rows, size), size, "\n")
        return
    for body in _packed(_shortened(rows[count:], size), size - len(headings) - 1, "\n"):
        yield f"{headings}\n{body}"


def _shortened(texts: Iterable[str], size: int) -> Iterator[str]:
    for text in texts:
        start = 0
        while start < len(text):
            part = whole_words(text[start : start + size + 1], size)
            start += len(part)
            yield part.strip()


def _packed(pieces: Iterable[str], size: int, joiner: str) -> Iterator[str]:
    run = ""
    for piece in filter(None, pieces):
        if run and len(run) + 1 + len(piece) > size:
            yield run
            run = ""
        run = f"{run}{joiner}{piece}" if run else piece
    if run:
        yield run
