"""What a seat is told besides its fact sheet. None of it tells of the trader's positions."""

import re
from collections.abc import Sequence

import msgspec

from services.committee.analysis.prepare import Papers
from services.committee.evaluation import usable
from services.committee.model_seats.reply_types import Caution, Reply
from services.committee.phrasing import paragraph
from shared.events.contexts import Objection
from shared.events.recommendations import Case, RecommendationMade
from shared.formats.text import join_words
from shared.llm.fact_check import KnownFigures, remove_unverified, sentences
from shared.llm.untrusted_text import quoted

MAX_DOUBTS_LISTED = 10

# How a holding is spoken of without its ticker: "your Nvidia calls", "the book is heavy in tech".
_OF_THE_BOOK = re.compile(
    r"\b(?:already|existing|book|portfolio|positions|holdings?|held|owns?|took|exposure|overlap\w*"
    r"|concentrat\w+|hedg\w+|(?:you|trader) (?:also |still )?(?:holds?|ha(?:ve|s)|are|is)|you['’]re"
    r"|(?:your|trader['’]s)(?! (?:stop|entry|target|limit|risk)))\b",
    re.IGNORECASE,
)


def asides(
    screenshot: str | None, objection: Objection | None, previous: RecommendationMade | None
) -> list[str]:
    """What every seat is told besides the facts."""
    parts = []
    if screenshot:
        parts.append(quoted("A model's reading of the whale screenshot", screenshot))
    if objection and previous:
        call = f"{previous.action} with {previous.seats.pivot.conviction} conviction"
        parts.append(f"The committee has sat on this before, and said {call}. The trader objects.")
        parts.append(quoted("The trader's objection", objection.text))
    return parts


def first_round(
    papers: Papers, cases: Sequence[Case], caution: Caution | None, known: KnownFigures
) -> list[str]:
    """The three seats' checked words, as PIVOT hears them."""
    parts = [
        quoted(f"{case.agent}, with {case.conviction} conviction", case.analysis) for case in cases
    ]
    if caution:
        told = _without_holdings(caution.analysis, papers, known)
        told = told or "My objections concern the trader's positions, which you are not shown."
        return [*parts, quoted(f"RISK, who rates the danger {caution.danger}", told)]
    return [*parts, quoted("RISK", paragraph([each.text for each in papers.public_concerns]))]


def _without_holdings(text: str, papers: Papers, known: KnownFigures) -> str:
    """Less each sentence that speaks of a holding, or has a figure that only RISK was shown."""
    context = papers.sitting.context
    book = usable(context.book)
    held = {each.ticker for each in (book.positions if book else ())}
    held |= {take.ticker for take in context.takes}
    others = held - {papers.sitting.signal.ticker}
    return " ".join(
        sentence
        for sentence in sentences(remove_unverified(text, known).text)
        if not (held and _OF_THE_BOOK.search(sentence))
        and not any(re.search(rf"(?<!\w){re.escape(ticker)}(?!\w)", sentence) for ticker in others)
    )


def correction(reply: Reply, doubts: Sequence[str]) -> list[str]:
    """What is added to a question for the one attempt at repair."""
    return [
        quoted("Your last reply", msgspec.json.encode(reply).decode()),
        quoted("Its figures that match no fact", join_words(doubts, most=MAX_DOUBTS_LISTED)),
        "Answer again. Copy each of those figures from the fact sheet, or leave it out.",
    ]
