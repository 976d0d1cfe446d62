"""The papers of one sitting, worked out once for whoever takes the seats."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.analysis.concerns import Concern, gravest_first
from services.committee.analysis.event_risks import hazards
from services.committee.analysis.evidence import Point, gather_evidence
from services.committee.analysis.holdings import holding_concerns
from services.committee.analysis.levels import Entry, set_levels
from services.committee.analysis.missing_data import Gap, find_gaps
from services.committee.analysis.options.proposal import propose
from services.committee.analysis.recent_takes import take_concerns
from services.committee.analysis.reward_to_risk import payoff_concerns
from services.committee.analysis.sizing import Size, size_up
from services.committee.evaluation import Sitting
from shared.config.rules import Rules
from shared.events.contexts import ContextBuilt
from shared.events.options import OptionIdea
from shared.events.recommendations import Plan


class Papers(NamedTuple):
    sitting: Sitting
    expires_at: datetime
    points: list[Point]
    gaps: list[Gap]
    entry: Entry | None  # It may be known even when there is no plan.
    plan: Plan | None
    size: Size | None
    options: OptionIdea | None
    concerns: list[Concern]  # The gravest first.
    public_concerns: list[Concern]  # Those that tell nothing of what the trader holds.


def prepare(built: ContextBuilt, rules: Rules, now: datetime) -> Papers:
    sitting = Sitting(built.signal, built.context, rules.risk, now, built.revision)
    entry, plan, of_levels = set_levels(sitting)
    options, of_options = propose(sitting, plan)
    size, of_payoff = None, []
    if plan:
        size = size_up(sitting, plan, options.structure if options else None)
        plan = replace(plan, risk_usd=size.risk_usd, shares=size.shares, contracts=size.contracts)
        of_payoff = list(payoff_concerns(sitting, plan))
    of_trade = [*of_levels, *of_payoff, *hazards(sitting, plan)]
    of_book = [*take_concerns(sitting), *holding_concerns(sitting)]
    return Papers(
        sitting=sitting,
        expires_at=built.expires_at,
        points=gather_evidence(sitting),
        gaps=find_gaps(sitting),
        entry=entry,
        plan=plan,
        size=size,
        options=options,
        concerns=gravest_first([*of_trade, *of_book, *of_options]),
        public_concerns=gravest_first([*of_trade, *of_options]),
    )
