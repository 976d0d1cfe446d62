"""Verbatim excerpts of a document. Cuts never split a word, so they create no new figure."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from services.research.materials.tables import heading_rows
from shared.formats.text import whole_words

SUMMARY_CHARS = 600

_CHUNK_CHARS = 400
_GAP = "[…]"
_TERM = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]{2,}")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")


class _Chunk(NamedTuple):
    text: str
    headings: range = range(0)  # For a table row, the indexes of its header rows.


def summary_of(text: str) -> str:
    """Return the opening, then the passages that best match the most frequent words."""
    if len(text) <= SUMMARY_CHARS:
        return " ".join(text.split())
    opening = whole_words(text, SUMMARY_CHARS // 2)
    words = Counter(each for each in _terms(text) if len(each) > 5 and each.isalpha())
    themes = " ".join(word for word, _ in words.most_common(8))
    rest = passages(text[len(opening) :], themes, SUMMARY_CHARS - len(opening) - len(_GAP) - 2)
    return " ".join(f"{opening} {_GAP} {rest}".split())


def passages(text: str, about: str, limit_chars: int) -> str:
    """Return the passages most relevant to `about`, in order, or the whole text if it fits."""
    if len(text) <= limit_chars:
        return text
    chunks = list(_chunks(text, max(1, min(_CHUNK_CHARS, limit_chars // 2))))
    chosen: set[int] = set()
    room = limit_chars
    for index in _ranked(chunks, about):
        new = {index, *chunks[index].headings} - chosen
        if (cost := sum(len(chunks[each].text) + len(_GAP) + 2 for each in new)) <= room:
            chosen |= new
            room -= cost
    return "\n".join(
        chunks[each].text if each - 1 in chosen or each == 0 else f"{_GAP} {chunks[each].text}"
        for each in sorted(chosen)
    )


def _ranked(chunks: list[_Chunk], about: str) -> list[int]:
    """Rank chunks by shared terms, weighting rare terms higher. Ties go to the earlier chunk."""
    wanted = set(_terms(about))
    shared = [sorted(wanted.intersection(_terms(each.text))) for each in chunks]
    counts = Counter(term for terms in shared for term in terms)
    scores = [sum(math.log(1 + len(chunks) / counts[term]) for term in terms) for terms in shared]
    return sorted(range(len(chunks)), key=lambda index: -scores[index])


def _terms(text: str) -> list[str]:
    return [each.replace(",", "").removesuffix("s") for each in _TERM.findall(text.lower())]


def _chunks(text: str, size: int) -> Iterator[_Chunk]:
    """Split text into table rows and groups of whole sentences."""
    count = 0
    for block in re.split(r"(?m)\n\s*\n|((?:^\|.*\n?)+)", text):
        if block and block.startswith("|"):
            rows = block.splitlines()
            headings = range(count, count + heading_rows(rows))
            found = [_Chunk(row, headings) for row in rows]
        else:
            found = [_Chunk(run) for run in _sentence_groups(block or "", size)]
        count += len(found)
        yield from found


def _sentence_groups(prose: str, size: int) -> Iterator[str]:
    run = ""
    for sentence in _SENTENCE_END.split(" ".join(prose.split())):
        for part in _split_long_sentence(sentence, size):
            if run and len(run) + 1 + len(part) > size:
                yield run
                run = ""
            run = f"{run} {part}".lstrip()
    if run:
        yield run


def _split_long_sentence(sentence: str, size: int) -> Iterator[str]:
    start = 0
    while start < len(sentence):
        part = whole_words(sentence[start : start + size + 1], size)
        start += len(part)
        yield part.strip()
