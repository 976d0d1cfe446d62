"""TORO and URSA: the case for a rise and the case for a fall, whichever side the alert took."""

from services.committee.analysis.prepare import Analysis
from services.committee.evaluation import usable
from services.committee.phrasing import paragraph
from services.committee.rules_seats.reasons import Reason, is_overruled, weight_of
from shared.events.base import Direction
from shared.events.recommendations import Case
from shared.formats.text import join_words

HIGH_CASE = 6
MEDIUM_CASE = 3


def build_case(analysis: Analysis, reasons: list[Reason], side: Direction) -> Case:
    evaluation, move = analysis.evaluation, "rise" if side == "BULLISH" else "fall"
    own = [each for each in reasons if each.side == side]
    texts = [each.text for each in own]
    if not texts:
        fact = "fact that your weights count" if is_overruled(analysis, side) else "known fact"
        texts = [f"no {fact} argues for a {move} in {evaluation.signal.ticker}"]
        if usable(evaluation.context.technicals) is None:
            texts[0] += ", but I have no price history to look at"
    elif len(texts) > 3:  # The contract allows three sentences, so the lesser points share one.
        texts = [*texts[:2], f"also, {join_words(texts[2:])}"]
    weight = weight_of(own)
    return Case(
        agent="TORO" if side == "BULLISH" else "URSA",
        analysis=paragraph(texts),
        conviction="HIGH" if weight >= HIGH_CASE else "MEDIUM" if weight >= MEDIUM_CASE else "LOW",
    )
