"""PIVOT: sums up the two cases and RISK's concerns, and explains the call."""

from collections.abc import Sequence

from msgspec import Struct

from services.committee.analysis.concerns import Concern
from services.committee.analysis.missing_data import DataGap, gaps_for_a_pass
from services.committee.analysis.points import SIDES
from services.committee.analysis.prepare import Analysis
from services.committee.analysis.trend_evidence import trend_averages
from services.committee.evaluation import Evaluation
from services.committee.phrasing import paragraph
from services.committee.rules_seats.reasons import Reason, is_overruled, weight_of
from shared.events.recommendations import Action, Plan, Synthesis
from shared.formats.numbers import show_price
from shared.formats.text import join_words, sentence
from shared.formats.times import show_day
from shared.trading.call import RANKS, Call
from shared.trading.holding import show_hold
from shared.views.lessons import show_record


class Tally(Struct, frozen=True):
    """The evidence and the concerns, grouped by their effect on the alert's side."""

    supporting: list[Reason]
    opposing: list[Reason]
    penalties: list[Concern]
    vetoes: list[Concern]
    blockers: list[Concern]
    action: Action
    edge: float
    take_edge: float


def pivot(analysis: Analysis, reasons: list[Reason]) -> tuple[Synthesis, list[str]]:
    """The call as a paragraph, and as clauses for a card, which do not repeat the other seats."""
    evaluation, call = analysis.evaluation, analysis.call
    concerns = [each for each in analysis.concerns if each.kind != "note"]
    side, weights = evaluation.signal.direction, analysis.weights
    tally = Tally(
        supporting=[each for each in reasons if each.side == side],
        opposing=[each for each in reasons if each.side != side],
        penalties=[
            each for each in concerns if weights.get(each.kind) and each.best_action == "TAKE"
        ],
        vetoes=[each for each in concerns if each.best_action == "PASS"],
        blockers=[each for each in concerns if each.best_action == "WATCHING"],
        action=call.action,
        edge=call.edge,
        take_edge=weights["take_edge"],
    )
    clauses = [_call(evaluation, tally), _disagreement(analysis, tally), *_objections(tally)]
    verdict = _verdict(evaluation, tally)
    if call.conviction != call.full_conviction:
        missing = join_words(_limiting_gaps(call, analysis.gaps))
        clauses.append(f"I would be surer with better data on the {missing}")
        verdict.append("missing data lowers my conviction")
    if record := _track_record_sentence(evaluation):
        verdict.append(record.removesuffix("."))
    synthesis = Synthesis(
        synthesis=paragraph(clauses, closing=record),
        conviction=call.conviction,
        action=tally.action,
        invalidation=_invalidation(evaluation, tally, analysis.plan),
    )
    return synthesis, verdict


def _verdict(evaluation: Evaluation, tally: Tally) -> list[str]:
    if tally.vetoes:
        return ["the worst risk rules it out, whatever the case for it"]
    if tally.action == "TAKE":
        if tally.opposing or tally.penalties:
            return [f"the case for the {evaluation.side} outweighs the objections"]
        return [f"the case for the {evaluation.side} is strong enough, and unopposed"]
    if tally.action == "WATCHING" and tally.blockers:
        return ["the worst risk rules out a TAKE for now", tally.blockers[0].remedy]
    return [_call(evaluation, tally).partition(": ")[2]]


def _limiting_gaps(call: Call, gaps: list[DataGap]) -> list[str]:
    return [
        gap.name
        for gap in (gaps_for_a_pass(gaps) if call.action == "PASS" else gaps)
        if RANKS[gap.max_conviction] < RANKS[call.full_conviction]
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
    if weight_of(tally.supporting) >= tally.take_edge:
        return "not yet: too little is left once the objections are counted"
    return f"not yet: the case for the {evaluation.side} is too thin"


def _disagreement(analysis: Analysis, tally: Tally) -> str:
    """Each side's evidence, the stronger side first."""
    evaluation = analysis.evaluation
    ally, rival = ("TORO", "URSA") if evaluation.sign > 0 else ("URSA", "TORO")
    supporting, opposing = _summaries(tally.supporting), _summaries(tally.opposing)
    lead = weight_of(tally.supporting) - weight_of(tally.opposing)
    if not (supporting or opposing):
        if is_overruled(analysis, "BULLISH") or is_overruled(analysis, "BEARISH"):
            return "neither side has a fact that your weights count"
        bare = "alert" if evaluation.has_alert else "idea"
        return f"neither side has a supporting fact, and a bare {bare} is not evidence"
    if not supporting:
        return f"{rival} has {opposing}, and {ally} has nothing"
    if not opposing and lead >= tally.take_edge:
        is_muted = is_overruled(analysis, SIDES[-evaluation.sign])
        answer = "that your weights count" if is_muted else "in the known facts"
        return f"{ally} has {supporting}, and {rival} has no answer {answer}"
    if not opposing:
        return f"all {ally} has is {supporting}"
    if lead < 0:
        return f"{rival} has {opposing}; {ally} has only {supporting}"
    if lead >= tally.take_edge:
        return f"{ally} has {supporting}; {rival} has only {opposing}"
    return f"{ally} has {supporting}, but {rival} answers with {opposing}"


def _objections(tally: Tally) -> list[str]:
    if tally.vetoes:
        return ["that no longer matters"] if tally.edge >= tally.take_edge else []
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
    """The ticker's record. The card has a line of its own for the strategy's."""
    if (record := evaluation.context.hindsight.on_ticker) is None:
        return ""
    cards = f"earlier cards on {record.of}"
    return sentence(f"for the record, on the underlying, {cards} {show_record(record)}")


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


def _summaries(items: Sequence[Reason] | Sequence[Concern]) -> str:
    return join_words([item.summary for item in items], 4) if items else ""
