"""A sitting of the rules committee: each seat has its say on the papers."""

from datetime import datetime

from services.committee.analysis.earnings import card_lines
from services.committee.analysis.missing_data import unknown_lines
from services.committee.analysis.prepare import Papers
from services.committee.rules_seats.pivot import pivot
from services.committee.rules_seats.risk import risk
from services.committee.rules_seats.toro_and_ursa import toro, ursa
from shared.events.contexts import ContextBuilt
from shared.events.notices import SignalExpired
from shared.events.recommendations import AgentOutputs, RecommendationMade


def expired(built: ContextBuilt, now: datetime) -> SignalExpired | None:
    if now < built.expires_at:
        return None
    return SignalExpired(
        at=now, signal=built.signal, expires_at=built.expires_at, stage="committee"
    )


def build_recommendation(papers: Papers) -> RecommendationMade:
    sitting = papers.sitting
    return RecommendationMade(
        at=sitting.now,
        signal=sitting.signal,
        expires_at=papers.expires_at,
        context=sitting.context,
        seats=AgentOutputs(
            toro=toro(papers), ursa=ursa(papers), risk=risk(papers), pivot=pivot(papers)
        ),
        plan=papers.plan,
        unknowns=unknown_lines(papers.gaps),
        options=papers.options,
        earnings=card_lines(sitting, papers.options),
        revision=sitting.revision,
    )
