"""The parts of a prompt other than the fact sheet. None reveals the trader's positions."""

import re
from collections.abc import Sequence

import msgspec

from services.committee.analysis.prepare import Analysis
from services.committee.evaluation import usable
from services.committee.model_seats.reply_types import Reply, RiskReply
from services.committee.phrasing import paragraph
from shared.events.contexts import Book, Objection
from shared.events.recommendations import Case, RecommendationMade
from shared.formats.text import join_words
from shared.llm.fact_check import KnownFigures, remove_unverified, sentences
from shared.llm.untrusted_text import quoted
from shared.portfolio.bets import bets_of

MAX_FIGURES_LISTED = 10

# Mentions of a holding without its ticker: "your Nvidia calls", "the book is heavy in tech".
_MENTIONS_HOLDINGS = re.compile(
    r"\b(?:already|existing|book|portfolio|positions|holdings?|held|owns?|took|exposure|overlap\w*"
    r"|concentrat\w+|hedg\w+|(?:you|trader) (?:also |still )?(?:holds?|ha(?:ve|s)|are|is)|you['’]re"
    r"|(?:your|trader['’]s)(?! (?:stop|entry|target|limit|risk)))\b",
    re.IGNORECASE,
)


def extras(
    screenshot: str | None, objection: Objection | None, previous: RecommendationMade | None
) -> list[str]:
    """The screenshot's description and the trader's objection, which every seat gets."""
    parts = []
    if screenshot:
        parts.append(quoted("A model's reading of the whale screenshot", screenshot))
    if objection and previous:
        call = f"{previous.action} with {previous.seats.pivot.conviction} conviction"
        parts.append(f"The committee's earlier call was {call}. The trader objects.")
        parts.append(quoted("The trader's objection", objection.text))
    return parts


def first_round(
    analysis: Analysis, cases: Sequence[Case], risk_reply: RiskReply | None, known: KnownFigures
) -> list[str]:
    """The three seats' checked replies, for PIVOT's prompt."""
    if risk_reply:
        text = _without_holdings(risk_reply.analysis, analysis, known)
        text = text or "My objections concern the trader's positions, which you are not shown."
        return model_replies(cases, msgspec.structs.replace(risk_reply, analysis=text))
    concerns = paragraph([each.text for each in analysis.public_concerns])
    return [*model_replies(cases, None), quoted("RISK", concerns)]


def model_replies(cases: Sequence[Case], risk_reply: RiskReply | None) -> list[str]:
    parts = [
        quoted(f"{case.agent}, with {case.conviction} conviction", case.analysis) for case in cases
    ]
    if risk_reply:
        parts.append(quoted(f"RISK, who rates the danger {risk_reply.danger}", risk_reply.analysis))
    return parts


def _without_holdings(text: str, analysis: Analysis, known: KnownFigures) -> str:
    """Remove each sentence that mentions a holding, or has a figure that only RISK was shown."""
    context = analysis.evaluation.context
    rows = (usable(context.book) or Book()).positions
    held = {each.ticker for each in rows} | {bet.ticker for bet in bets_of(context)}
    others = held - {analysis.evaluation.signal.ticker}
    return " ".join(
        sentence
        for sentence in sentences(remove_unverified(text, known).text)
        if not (held and _MENTIONS_HOLDINGS.search(sentence))
        and not any(re.search(rf"(?<!\w){re.escape(ticker)}(?!\w)", sentence) for ticker in others)
    )


def correction(reply: Reply, figures: Sequence[str]) -> list[str]:
    """What is added to the prompt for the one retry."""
    return [
        quoted("Your last reply", msgspec.json.encode(reply).decode()),
        quoted("Its figures that match no fact", join_words(figures, most=MAX_FIGURES_LISTED)),
        "Answer again. Copy each of those figures from the fact sheet, or leave it out.",
    ]
