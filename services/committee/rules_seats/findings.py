"""The rules' reasons and concerns one by one, from which a card is laid out."""

from collections.abc import Iterable

from services.committee.analysis.prepare import Analysis
from services.committee.rules_seats.reasons import Reason
from shared.events.recommendations import Finding


def findings(
    analysis: Analysis, reasons: Iterable[Reason], verdict: Iterable[str]
) -> tuple[Finding, ...]:
    """`verdict` is PIVOT's clauses."""
    size_notes = analysis.size.notes if analysis.size else ()
    return (
        *[
            Finding("TORO" if each.side == "BULLISH" else "URSA", "reason", each.text, each.summary)
            for each in reasons
        ],
        *[
            Finding("RISK", each.kind, each.text, each.summary, each.topic)
            for each in analysis.concerns
        ],
        *[Finding("RISK", "note", text, topic="size") for text in size_notes],
        *[Finding("PIVOT", analysis.call.action, text) for text in verdict],
    )
