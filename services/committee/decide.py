"""Build the rule-based recommendation from the analysis."""

from msgspec.structs import replace

from services.committee.analysis.earnings import card_lines
from services.committee.analysis.missing_data import completeness, unknown_lines
from services.committee.analysis.prepare import Analysis
from services.committee.rules_seats.findings import findings
from services.committee.rules_seats.pivot import pivot
from services.committee.rules_seats.reasons import reasons_of
from services.committee.rules_seats.risk import risk
from services.committee.rules_seats.toro_and_ursa import build_case
from shared.events.contexts import Context
from shared.events.recommendations import AgentOutputs, RecommendationMade


def build_recommendation(analysis: Analysis) -> RecommendationMade:
    evaluation, reasons = analysis.evaluation, reasons_of(analysis)
    synthesis, verdict = pivot(analysis, reasons)
    return RecommendationMade(
        at=evaluation.now,
        signal=evaluation.signal,
        expires_at=analysis.expires_at,
        context=_with_proposed_contracts(analysis),
        seats=AgentOutputs(
            toro=build_case(analysis, reasons, "BULLISH"),
            ursa=build_case(analysis, reasons, "BEARISH"),
            risk=risk(analysis),
            pivot=synthesis,
        ),
        plan=analysis.plan,
        unknowns=unknown_lines(analysis.gaps),
        completeness=completeness(evaluation, analysis.gaps),
        evidence=analysis.evidence,
        findings=findings(analysis, reasons, verdict),
        options=analysis.options,
        earnings=card_lines(evaluation, analysis.options),
        revision=evaluation.revision,
    )


def _with_proposed_contracts(analysis: Analysis) -> Context:
    """The rest of the chain is large, and `ContextBuilt` already stores it."""
    context, idea = analysis.evaluation.context, analysis.options
    if not ((fact := context.chain) and fact.value and idea):
        return context
    legs = {leg for each in idea.candidates for leg in (each.structure.long, each.structure.short)}
    kept = tuple(each for each in fact.value.contracts if each in legs)
    return replace(context, chain=replace(fact, value=replace(fact.value, contracts=kept)))
