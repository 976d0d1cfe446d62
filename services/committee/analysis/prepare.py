"""Run the whole analysis of a signal once, for both the rules and the models to use."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.analysis.book_concerns import book_concerns
from services.committee.analysis.concerns import Concern, by_severity
from services.committee.analysis.event_risks import event_concerns
from services.committee.analysis.evidence import gather_evidence
from services.committee.analysis.levels import Entry, set_levels
from services.committee.analysis.loss_limits import limit_concerns
from services.committee.analysis.missing_data import (
    DataGap,
    find_gaps,
    gaps_for_a_pass,
    max_conviction,
)
from services.committee.analysis.obstacles import obstacle_concerns
from services.committee.analysis.option_proposal import propose
from services.committee.analysis.points import Point
from services.committee.analysis.reward_to_risk import payoff_concerns
from services.committee.analysis.sizing import Size, size_position
from services.committee.evaluation import Evaluation
from shared.config.rules import Rules
from shared.events.contexts import ContextBuilt
from shared.events.options import OptionIdea
from shared.events.recommendations import Evidence, EvidencePoint, Plan
from shared.trading.call import Call, Weights, make_call
from shared.trading.strategies import strategy_for


class Analysis(NamedTuple):
    evaluation: Evaluation
    expires_at: datetime
    points: list[Point]
    gaps: list[DataGap]
    entry: Entry | None  # It may be known even when there is no plan.
    plan: Plan | None
    size: Size | None
    options: OptionIdea | None
    concerns: list[Concern]  # The most severe first.
    public_concerns: list[Concern]  # Those that do not reveal the trader's positions.
    evidence: Evidence  # Its points are `points`, in the same order.
    weights: Weights
    call: Call  # The rules' own.


def prepare(built: ContextBuilt, rules: Rules, now: datetime) -> Analysis:
    strategy = strategy_for(built.signal, rules)
    evaluation = Evaluation(
        built.signal, built.context, strategy.risk, now, built.revision, strategy.own
    )
    entry, plan, level_concerns = set_levels(evaluation)
    options = propose(evaluation, plan, strategy.options)
    size, payoff = None, []
    if plan:
        size = size_position(evaluation, plan, options)
        plan = replace(plan, risk_usd=size.risk_usd, shares=size.shares, contracts=size.contracts)
        payoff = [*payoff_concerns(evaluation, plan, options), *obstacle_concerns(evaluation, plan)]
    trade_concerns = [*level_concerns, *payoff, *event_concerns(evaluation, plan)]
    concerns = by_severity(
        [*trade_concerns, *book_concerns(evaluation), *limit_concerns(evaluation)]
    )
    points, gaps = gather_evidence(evaluation), find_gaps(evaluation)
    evidence = _record(evaluation, points, concerns, gaps)
    return Analysis(
        evaluation=evaluation,
        expires_at=built.expires_at,
        points=points,
        gaps=gaps,
        entry=entry,
        plan=plan,
        size=size,
        options=options,
        concerns=concerns,
        public_concerns=by_severity(trade_concerns),
        evidence=evidence,
        weights=strategy.weights,
        call=make_call(evidence, strategy.weights),
    )


def _record(
    evaluation: Evaluation, points: list[Point], concerns: list[Concern], gaps: list[DataGap]
) -> Evidence:
    side = evaluation.signal.direction
    return Evidence(
        points=tuple(
            EvidencePoint(each.name, each.factor if each.side == side else -each.factor, each.stale)
            for each in points
        ),
        concerns=tuple(each.kind for each in concerns if each.kind != "note"),
        max_conviction=max_conviction(gaps),
        max_pass_conviction=max_conviction(gaps_for_a_pass(gaps)),
    )
