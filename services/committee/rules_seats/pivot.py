"""PIVOT: weighs the two cases and RISK's concerns, and makes the call."""

from collections.abc import Sequence
from typing import NamedTuple

from services.committee.analysis.concerns import Concern
from services.committee.analysis.missing_data import EARNINGS_DATES, DataGap
from services.committee.analysis.points import Point, weight_of
from services.committee.analysis.prepare import Analysis
from services.committee.analysis.track_record import track_records
from services.committee.analysis.trend_evidence import trend_averages
from services.committee.evaluation import Evaluation
from services.committee.phrasing import paragraph, sentence
from shared.events.recommendations import Action, Conviction, Plan, Synthesis
from shared.formats.numbers import show_price
from shared.formats.text import join_words
from shared.formats.times import show_day
from shared.trading.holding import show_hold
from shared.views.lessons import show_record

TAKE_EDGE = 4
HIGH_TAKE_EDGE = 7
HIGH_PASS_EDGE = -4
MEDIUM_EDGE = 2  # Nearer to zero than this, the evidence is about even.

_RANKS: dict[Conviction, int] = {"LOW": 0, "MEDIUM": 1, "HIGH": 2}


class Tally(NamedTuple):
    """The evidence and the concerns, grouped by their effect on the alert's side."""

    supporting: list[Point]
    opposing: list[Point]
    penalties: list[Concern]
    vetoes: list[Concern]
    blockers: list[Concern]

    @property
    def edge(self) -> float:
        cost = sum(concern.effect.cost for concern in self.penalties + self.blockers)
        return weight_of(self.supporting) - weight_of(self.opposing) - cost

    @property
    def action(self) -> Action:
        if self.vetoes or self.edge < 0:
            return "PASS"
        return "TAKE" if self.edge >= TAKE_EDGE and not self.blockers else "WATCHING"

    @property
    def conviction(self) -> Conviction:
        """How one-sided the evidence is."""
        is_clear = self.edge >= HIGH_TAKE_EDGE or self.edge <= HIGH_PASS_EDGE
        if self.vetoes or (is_clear and self.action != "WATCHING"):
            return "HIGH"
        return "MEDIUM" if abs(self.edge) >= MEDIUM_EDGE else "LOW"


def pivot(analysis: Analysis) -> Synthesis:
    evaluation, points, concerns = analysis.evaluation, analysis.points, analysis.concerns
    tally = Tally(
        supporting=[each for each in points if each.side == evaluation.signal.direction],
        opposing=[each for each in points if each.side != evaluation.signal.direction],
        penalties=[
            each for each in concerns if each.effect.best_action == "TAKE" and each.effect.cost
        ],
        vetoes=[each for each in concerns if each.effect.best_action == "PASS"],
        blockers=[each for each in concerns if each.effect.best_action == "WATCHING"],
    )
    clauses = [_call(evaluation, tally), _disagreement(evaluation, tally), *_objections(tally)]
    conviction = tally.conviction
    if gaps := _limiting_gaps(tally, analysis.gaps):
        conviction = min((gap.max_conviction for gap in gaps), key=_RANKS.__getitem__)
        missing = join_words([gap.name for gap in gaps])
        clauses.append(f"I would be surer with better data on the {missing}")
    return Synthesis(
        synthesis=paragraph(clauses, closing=_track_record_sentence(evaluation)),
        conviction=conviction,
        action=tally.action,
        invalidation=_invalidation(evaluation, tally, analysis.plan),
    )


def _limiting_gaps(tally: Tally, gaps: Sequence[DataGap]) -> list[DataGap]:
    """No missing fact could overturn a veto, and no earnings date could rescue a PASS."""
    return [
        gap
        for gap in gaps
        if _RANKS[gap.max_conviction] < _RANKS[tally.conviction]
        and not tally.vetoes
        and (gap.name, tally.action) != (EARNINGS_DATES, "PASS")
    ]


def _call(evaluation: Evaluation, tally: Tally) -> str:
    if tally.vetoes:
        return f"pass: {_summaries(tally.vetoes)}"
    if tally.action == "PASS":
        return f"pass: there is more against this {evaluation.side} than for it"
    if tally.action == "TAKE":
        return f"take the {evaluation.side}"
    if tally.blockers:
        return f"not yet: {_summaries(tally.blockers[:2])}"
    if weight_of(tally.supporting) >= TAKE_EDGE:
        return "not yet: too little is left once the objections are counted"
    return f"not yet: the case for the {evaluation.side} is too thin"


def _disagreement(evaluation: Evaluation, tally: Tally) -> str:
    """Each side's evidence, the stronger side first."""
    ally, rival = ("TORO", "URSA") if evaluation.sign > 0 else ("URSA", "TORO")
    supporting, opposing = _summaries(tally.supporting), _summaries(tally.opposing)
    lead = weight_of(tally.supporting) - weight_of(tally.opposing)
    if not (supporting or opposing):
        bare = "alert" if evaluation.has_alert else "idea"
        return f"neither side has a supporting fact, and a bare {bare} is not evidence"
    if not supporting:
        return f"{rival} has {opposing}, and {ally} has nothing"
    if not opposing and lead >= TAKE_EDGE:
        return f"{ally} has {supporting}, and {rival} has no answer in the known facts"
    if not opposing:
        return f"all {ally} has is {supporting}"
    if lead < 0:
        return f"{rival} has {opposing}; {ally} has only {supporting}"
    if lead >= TAKE_EDGE:
        return f"{ally} has {supporting}; {rival} has only {opposing}"
    return f"{ally} has {supporting}, but {rival} answers with {opposing}"


def _objections(tally: Tally) -> list[str]:
    if tally.vetoes:
        return ["that no longer matters"] if tally.edge >= TAKE_EDGE else []
    clauses = []
    if tally.action == "PASS" and tally.blockers:
        clauses.append(f"besides, {_summaries(tally.blockers[:2])}")
    if tally.penalties and tally.action == "TAKE":
        clauses.append(f"the case survives RISK's objection to {_summaries(tally.penalties)}")
    elif tally.penalties:
        clauses.append(f"RISK objects to {_summaries(tally.penalties)}")
    if tally.action == "WATCHING" and tally.blockers:
        clauses.append(tally.blockers[0].remedy)
    return clauses


def _track_record_sentence(evaluation: Evaluation) -> str:
    """Empty until a card has been graded."""
    clauses = [
        f"{about} {show_record(each)}"
        for about, each in track_records(evaluation.context.hindsight)
    ]
    if not clauses:
        return ""
    return sentence(f"for the record, on the underlying, recent cards {join_words(clauses)}")


def _invalidation(evaluation: Evaluation, tally: Tally, plan: Plan | None) -> str:
    if tally.vetoes:
        return paragraph([f"already invalid: {tally.vetoes[0].text}"])
    beyond = "below" if evaluation.sign > 0 else "above"
    if plan is None:
        extreme = "low" if evaluation.sign > 0 else "high"
        bar = "the alert's bar" if evaluation.has_alert else "the bar you enter on"
        no_stop = f"there is no stop: go by a close {beyond} the {extreme} of {bar}"
        return paragraph([no_stop, time_limit(evaluation)])
    clauses = [f"a trade at or {beyond} {show_price(plan.stop)} kills the {evaluation.side}"]
    if support := _support(evaluation, plan):
        clauses.append(f"a close {beyond} {support} is the early warning")
    return paragraph([*clauses, time_limit(evaluation)])


def time_limit(evaluation: Evaluation) -> str:
    day = "" if evaluation.hold_sessions < 1 else f" ({show_day(evaluation.last_day)})"
    return f"time is up after {show_hold(evaluation.hold)}{day}"


def _support(evaluation: Evaluation, plan: Plan) -> str | None:
    """The first moving average that price would cross on its way to the stop."""
    if evaluation.context.technicals.status != "ok" or (mark := evaluation.latest) is None:
        return None
    if evaluation.hold_sessions < 1:  # A daily close comes too late to warn of anything.
        return None
    between = [
        (abs(mark.price - level), days, level)
        for days, level in trend_averages(evaluation).items()
        if days >= evaluation.hold_sessions  # A long hold crosses a shorter average many times.
        and evaluation.sign * plan.stop < evaluation.sign * level < evaluation.sign * mark.price
    ]
    if not between:
        return None
    _, days, level = min(between)
    return f"the {days}-day average ({show_price(level)})"


def _summaries(items: Sequence[Point] | Sequence[Concern]) -> str:
    return join_words([item.summary for item in items], most=4)
