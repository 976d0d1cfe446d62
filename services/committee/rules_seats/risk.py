"""RISK: describes the plan and lists its concerns."""

from services.committee.analysis.levels import Entry
from services.committee.analysis.prepare import Analysis
from services.committee.evaluation import Evaluation
from services.committee.phrasing import paragraph
from shared.events.recommendations import Plan, RiskAssessment
from shared.formats.numbers import show_number, show_price
from shared.formats.text import join_words
from shared.trading.levels import STOP_ATRS, TARGET_ATRS, TARGET_RISKS

_NOT_SET = "Not set"


def risk(analysis: Analysis) -> RiskAssessment:
    evaluation, plan, size = analysis.evaluation, analysis.plan, analysis.size
    return RiskAssessment(
        analysis=paragraph([concern.text for concern in analysis.concerns]),
        entry=_entry(evaluation, analysis.entry) if analysis.entry else _NOT_SET,
        stop=_stop(evaluation, plan) if plan else _NOT_SET,
        target=_target(plan) if plan else _NOT_SET,
        size=size.text if size else "Not sized: there is no plan.",
    )


def _entry(evaluation: Evaluation, entry: Entry) -> str:
    if entry.source == "quote" and (quote := evaluation.quote):
        return f"{show_price(entry.price)} ({quote.origin})"
    return f"{show_price(entry.price)} (alert)"


def _stop(evaluation: Evaluation, plan: Plan) -> str:
    origin = "alert" if plan.stop_source == "alert" else f"{STOP_ATRS} × {evaluation.atr_text}"
    return f"{show_price(plan.stop)} ({origin})"


def _target(plan: Plan) -> str:
    prices = ", then ".join(show_price(target) for target in plan.targets)
    if plan.target_source == "alert":
        return f"{prices} (alert)"
    multiples, unit = (
        (TARGET_ATRS, "ATR") if plan.target_source == "atr" else (TARGET_RISKS, "risk")
    )
    used = join_words([show_number(m) for m in multiples[: len(plan.targets)]])
    return f"{prices} ({used} × {unit})"
