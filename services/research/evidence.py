"""What counts as evidence, and what code makes of the verifier's verdict on it."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from services.research.claims import Minutes, Ruling
from services.research.reply_types import Verdict
from services.research.text_checks import overlap
from shared.events.base import Record
from shared.llm.fact_check import KnownFigures, sentences, unverified
from shared.llm.fact_check.figures import Amount, Figure
from shared.llm.untrusted_text import sanitize_line

MIN_QUOTED_CHARS = 12  # Anything shorter is found by chance.
MAX_CONTEXT_CHARS = 120  # On each side of a quotation, within its sentence.


class Exhibit(Record, frozen=True, kw_only=True):
    """Some data, or part of a document. Never a model's words, nor the user's question."""

    source: str  # With its time.
    text: str
    ticker: str | None = None
    document: str | None = None  # Its id.


class Citable(KnownFigures):
    """For a topic, a step or a question: the evidence's figures, less those only misused.

    A true figure can be pinned on the wrong thing, and the synthesiser may repeat such a claim
    before the last check withdraws it.
    """

    def __init__(self, exhibits: Iterable[Exhibit], minutes: Minutes, today: date) -> None:
        super().__init__("\n".join(each.text for each in exhibits), today=today)
        fallen = (claim.text for claim in minutes.claims.values() if claim.has_fallen)
        self._fallen = KnownFigures("\n".join(fallen))
        self._standing = KnownFigures("\n".join(claim.text for claim in minutes.standing))

    def lacks(self, sentence: str) -> list[Figure]:
        innocent = self._fallen.lacks(sentence)
        misused = (each for each in self._standing.lacks(sentence) if each not in innocent)
        return [*super().lacks(sentence), *filter(_is_amount, misused)]


def rule(
    claim: str, exhibits: Sequence[Exhibit], today: date, verdict: Verdict | None, silence: str = ""
) -> Ruling:
    """The number checker first, then the verifier. With no verdict, `silence` says why."""
    known = KnownFigures("\n".join(each.text for each in exhibits), today=today)
    unfounded = tuple(unverified(claim, known))
    quoted = (_find(each, exhibits) for each in (verdict.quotations if verdict else ()))
    found = dict(each for each in quoted if each and overlap(claim, each[0]))
    basis = "; ".join(f"“{words}” ({source})" for words, source in found.items())

    if verdict and verdict.verdict == "contradicted" and found:
        return Ruling("contradicted", basis, unfounded)
    if unfounded:
        return Ruling("unverifiable", "A figure in it matches no data or document.", unfounded)
    if not exhibits:
        return Ruling("unverifiable", "There is no data or document to check it against.")
    if verdict is None:
        return Ruling("unverifiable", f"Only the number checker has read it: {silence}.")
    if verdict.verdict == "unverifiable":
        return Ruling("unverifiable", "The data and documents do not settle it.")
    if not found or not _holds_the_figures_of(claim, found, today):
        return Ruling("unverifiable", "The verifier quoted no evidence that bears its verdict out.")
    return Ruling("verified", basis)


def _find(quotation: str, exhibits: Sequence[Exhibit]) -> tuple[str, str] | None:
    """The evidence's own words and their source."""
    wanted = _flat(quotation).strip("\"'“”…. ")
    if len(wanted) < MIN_QUOTED_CHARS:
        return None
    pattern = re.compile(r"\s".join(map(re.escape, wanted.split())), re.IGNORECASE)
    for exhibit in exhibits:
        text = "\n".join(filter(None, map(_flat, sentences(exhibit.text))))
        if found := pattern.search(text):
            return _in_context(text, *found.span()), exhibit.source
    return None


def _in_context(text: str, start: int, end: int) -> str:
    """Out to the ends of its lines, so that it cannot shed a "not", a label or a "billion"."""
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    if len(before) > MAX_CONTEXT_CHARS:
        before = "… " + before[-MAX_CONTEXT_CHARS:].partition(" ")[2]
    if len(after) > MAX_CONTEXT_CHARS:
        after = after[:MAX_CONTEXT_CHARS].rpartition(" ")[0] + " …"
    return f"{before}{text[start:end]}{after}".replace("\n", " ")


def _flat(text: str) -> str:
    """As a model is shown it, less the bars that stand for its line breaks."""
    return sanitize_line(text.replace("|", " "), 4 * len(text) + 1)


def _holds_the_figures_of(claim: str, quotations: Iterable[str], today: date) -> bool:
    """Or else a true figure would vouch for a claim that pins it on something else.

    A date may stand in a heading, far from its amount, so it need not be quoted beside one.
    """
    quoted = KnownFigures("\n".join(quotations), today=today)
    cited = [each for sentence in sentences(claim) for each in KnownFigures("").lacks(sentence)]
    lacking = [each for sentence in sentences(claim) for each in quoted.lacks(sentence)]
    return not cited or (len(lacking) < len(cited) and not any(map(_is_amount, lacking)))


def _is_amount(figure: Figure) -> bool:
    return all(isinstance(each, Amount) for each in figure.meanings)
