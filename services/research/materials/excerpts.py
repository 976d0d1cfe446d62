"""Parts of a document in its own words. No cut falls inside a word, so none makes a new figure."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from services.research.materials.tables import heading_rows

SUMMARY_CHARS = 600

_PIECE_CHARS = 400
_GAP = "[…]"
_TERM = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]{2,}")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")


class _Piece(NamedTuple):
    text: str
    headings: range = range(0)  # For a table's row, the places of those that name its columns.


def summary_of(text: str) -> str:
    """The opening, and then whatever is most about the words that the whole uses most."""
    if len(text) <= SUMMARY_CHARS:
        return " ".join(text.split())
    opening = _opening(text, SUMMARY_CHARS // 2)
    words = Counter(each for each in _terms(text) if len(each) > 5 and each.isalpha())
    themes = " ".join(word for word, _ in words.most_common(8))
    rest = passages(text[len(opening) :], themes, SUMMARY_CHARS - len(opening) - len(_GAP) - 2)
    return " ".join(f"{opening} {_GAP} {rest}".split())


def passages(text: str, about: str, limit_chars: int) -> str:
    """The parts that bear most on a claim or a question, in their own order; all, if it fits."""
    if len(text) <= limit_chars:
        return text
    pieces = list(_pieces(text, max(1, min(_PIECE_CHARS, limit_chars // 2))))
    chosen: set[int] = set()
    room = limit_chars
    for place in _ranked(pieces, about):
        new = {place, *pieces[place].headings} - chosen
        if (cost := sum(len(pieces[each].text) + len(_GAP) + 2 for each in new)) <= room:
            chosen |= new
            room -= cost
    return "\n".join(
        pieces[each].text if each - 1 in chosen or each == 0 else f"{_GAP} {pieces[each].text}"
        for each in sorted(chosen)
    )


def _ranked(pieces: list[_Piece], about: str) -> list[int]:
    """A shared term counts for more, the fewer pieces have it. Ties go to the earlier."""
    wanted = set(_terms(about))
    shared = [sorted(wanted.intersection(_terms(each.text))) for each in pieces]
    counts = Counter(term for terms in shared for term in terms)
    scores = [sum(math.log(1 + len(pieces) / counts[term]) for term in terms) for terms in shared]
    return sorted(range(len(pieces)), key=lambda place: -scores[place])


def _terms(text: str) -> list[str]:
    return [each.replace(",", "").removesuffix("s") for each in _TERM.findall(text.lower())]


def _pieces(text: str, size: int) -> Iterator[_Piece]:
    """Each row of a table, and prose in runs of whole sentences."""
    count = 0
    for block in re.split(r"(?m)\n\s*\n|((?:^\|.*\n?)+)", text):
        if block and block.startswith("|"):
            rows = block.splitlines()
            headings = range(count, count + heading_rows(rows))
            found = [_Piece(row, headings) for row in rows]
        else:
            found = [_Piece(run) for run in _runs(block or "", size)]
        count += len(found)
        yield from found


def _runs(prose: str, size: int) -> Iterator[str]:
    run = ""
    for sentence in _SENTENCE_END.split(" ".join(prose.split())):
        for part in _parts(sentence, size):
            if run and len(run) + 1 + len(part) > size:
                yield run
                run = ""
            run = f"{run} {part}".lstrip()
    if run:
        yield run


def _parts(sentence: str, size: int) -> Iterator[str]:
    start = 0
    while start < len(sentence):
        part = _opening(sentence[start : start + size + 1], size)
        start += len(part)
        yield part.strip()


def _opening(text: str, size: int) -> str:
    """Up to the last space that fits; in a script with no spaces, the last letter."""
    if len(text) <= size:
        return text
    cut = re.match(r"(?s).+(?=\s)|.*[^\W\d]", text[: size + 1])
    return cut[0][:size] if cut else text[:size]
