"""Evidence, and the rules that accept a verifier's verdict only if its quotations support it."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from services.research.claims import CheckResult, PanelState
from services.research.reply_types import Verdict
from services.research.text_checks import overlap
from shared.events.base import Record
from shared.llm.fact_check import KnownFigures, sentences, unverified
from shared.llm.fact_check.figures import Amount, Figure, figures
from shared.llm.untrusted_text import sanitize_line

MIN_QUOTED_CHARS = 12  # Anything shorter is found by chance.
MAX_CONTEXT_CHARS = 120  # On each side of a quotation, within its sentence.


class Evidence(Record, frozen=True, kw_only=True):
    """Market data or part of a document. Never a model's text or the user's question."""

    source: str  # With its time.
    text: str
    ticker: str | None = None
    document: str | None = None  # Its id.


class CitableFigures(KnownFigures):
    """The figures that the synthesis may cite: the evidence's, except any only in failed claims.

    A claim can attach a true figure to the wrong thing, and the synthesiser may repeat it before
    the final check withdraws it.
    """

    def __init__(self, evidence: Iterable[Evidence], state: PanelState, today: date) -> None:
        super().__init__("\n".join(each.text for each in evidence), today=today)
        failed = (claim.text for claim in state.claims.values() if claim.has_failed)
        self._failed = KnownFigures("\n".join(failed))
        self._valid = KnownFigures("\n".join(claim.text for claim in state.valid_claims))

    def unmatched(self, sentence: str) -> list[Figure]:
        not_in_failed = self._failed.unmatched(sentence)
        misused = (each for each in self._valid.unmatched(sentence) if each not in not_in_failed)
        return [*super().unmatched(sentence), *filter(_is_amount, misused)]


def check_claim(
    claim: str, evidence: Sequence[Evidence], today: date, verdict: Verdict | None, why: str = ""
) -> CheckResult:
    """Check a claim's figures, then the verifier's verdict. `why` explains a missing verdict."""
    known = KnownFigures("\n".join(each.text for each in evidence), today=today)
    unmatched = tuple(unverified(claim, known))
    quoted = (_find_quotation(each, evidence) for each in (verdict.quotations if verdict else ()))
    found = dict(each for each in quoted if each and overlap(claim, each[0]))
    basis = "; ".join(f"“{words}” ({source})" for words, source in found.items())

    if verdict and verdict.verdict == "contradicted" and found:
        return CheckResult("contradicted", basis, unmatched)
    if unmatched:
        return CheckResult("unverifiable", "A figure in it matches no data or document.", unmatched)
    if not evidence:
        return CheckResult("unverifiable", "There is no data or document to check it against.")
    if verdict is None:
        return CheckResult("unverifiable", f"Only its figures were checked: {why}.")
    if verdict.verdict == "unverifiable":
        return CheckResult("unverifiable", "The data and documents do not settle it.")
    if not found or not _figures_are_quoted(claim, found, today):
        return CheckResult("unverifiable", "The verifier's quotations do not support its verdict.")
    return CheckResult("verified", basis)


def _find_quotation(quotation: str, evidence: Sequence[Evidence]) -> tuple[str, str] | None:
    """Locate a quotation in the evidence, and return the original text and its source."""
    wanted = _flatten(quotation).strip("\"'“”…. ")
    if len(wanted) < MIN_QUOTED_CHARS:
        return None
    pattern = re.compile(r"\s".join(map(re.escape, wanted.split())), re.IGNORECASE)
    for item in evidence:
        text = "\n".join(filter(None, map(_flatten, sentences(item.text))))
        if found := pattern.search(text):
            return _in_context(text, *found.span()), item.source
    return None


def _in_context(text: str, start: int, end: int) -> str:
    """Extend a quotation to whole lines, so that it cannot drop a "not", a label or a "billion"."""
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    if len(before) > MAX_CONTEXT_CHARS:
        before = "… " + before[-MAX_CONTEXT_CHARS:].partition(" ")[2]
    if len(after) > MAX_CONTEXT_CHARS:
        after = after[:MAX_CONTEXT_CHARS].rpartition(" ")[0] + " …"
    return f"{before}{text[start:end]}{after}".replace("\n", " ")


def _flatten(text: str) -> str:
    """Normalize text as it is in a prompt, without the bars that replace line breaks."""
    return sanitize_line(text.replace("|", " "), 4 * len(text) + 1)


def _figures_are_quoted(claim: str, quotations: Iterable[str], today: date) -> bool:
    """Whether the quotations hold the claim's figures, so a true one cannot be misattributed.

    A date may be in a heading, far from its amount, so it need not be quoted with the amount.
    """
    quoted = KnownFigures("\n".join(quotations), today=today)
    cited = [each for sentence in sentences(claim) for each in figures(sentence)]
    unmatched = [each for sentence in sentences(claim) for each in quoted.unmatched(sentence)]
    return not cited or (len(unmatched) < len(cited) and not any(map(_is_amount, unmatched)))


def _is_amount(figure: Figure) -> bool:
    return all(isinstance(each, Amount) for each in figure.meanings)
