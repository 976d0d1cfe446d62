"""PIVOT: weighs the two cases and RISK's concerns, and makes the call."""

from collections.abc import Sequence
from typing import NamedTuple

from services.committee.analysis.concerns import Concern
from services.committee.analysis.evidence import Point, weight_of
from services.committee.analysis.prepare import Papers
from services.committee.analysis.track_record import track_records
from services.committee.evaluation import Sitting
from services.committee.phrasing import paragraph, sentence
from shared.events.recommendations import Action, Conviction, Plan, Synthesis
from shared.formats.numbers import show_price
from shared.formats.text import join_words
from shared.views.lessons import show_record

TAKE_EDGE = 4
HIGH_TAKE_EDGE = 7
HIGH_PASS_EDGE = -3
MANY_UNKNOWNS = 4


class Scales(NamedTuple):
    """The evidence and the concerns, as they bear on the side that the alert took."""

    backing: list[Point]
    opposing: list[Point]
    costs: list[Concern]
    vetoes: list[Concern]
    bars: list[Concern]

    @property
    def edge(self) -> float:
        cost = sum(concern.effect.cost for concern in self.costs + self.bars)
        return weight_of(self.backing) - weight_of(self.opposing) - cost

    @property
    def action(self) -> Action:
        if self.vetoes or self.edge < 0:
            return "PASS"
        return "TAKE" if self.edge >= TAKE_EDGE and not self.bars else "WATCHING"


def pivot(papers: Papers) -> Synthesis:
    sitting, points, concerns = papers.sitting, papers.points, papers.concerns
    scales = Scales(
        backing=[each for each in points if each.side == sitting.signal.direction],
        opposing=[each for each in points if each.side != sitting.signal.direction],
        costs=[each for each in concerns if each.effect.at_best == "TAKE" and each.effect.cost],
        vetoes=[each for each in concerns if each.effect.at_best == "PASS"],
        bars=[each for each in concerns if each.effect.at_best == "WATCHING"],
    )
    unsure = list(dict.fromkeys(gap.name for gap in papers.gaps))
    said = [_call(sitting, scales), _disagreement(sitting, scales), *_objections(scales)]
    if len(unsure) >= MANY_UNKNOWNS and not scales.vetoes:
        said.append("with this much unknown, I would not lean on the call")
    elif unsure and not scales.vetoes:
        said.append(f"I would be surer with better data on the {join_words(unsure)}")
    return Synthesis(
        synthesis=paragraph(said, closing=_for_the_record(sitting)),
        conviction=_conviction(scales, len(unsure)),
        action=scales.action,
        invalidation=_invalidation(sitting, scales, papers.plan),
    )


def _conviction(scales: Scales, unknowns: int) -> Conviction:
    if scales.vetoes:  # Nothing that is unknown could lift one.
        return "HIGH"
    clear = scales.edge >= HIGH_TAKE_EDGE or scales.edge <= HIGH_PASS_EDGE
    rank = 2 if clear and scales.action != "WATCHING" else 1
    rank -= (unknowns > 0) + (unknowns >= MANY_UNKNOWNS)
    return "HIGH" if rank == 2 else "MEDIUM" if rank == 1 else "LOW"


def _call(sitting: Sitting, scales: Scales) -> str:
    if scales.vetoes:
        return f"pass: {_gists(scales.vetoes)}"
    if scales.action == "PASS":
        return f"pass: more stands against this {sitting.side} than for it"
    if scales.action == "TAKE":
        return f"take the {sitting.side}"
    if scales.bars:
        return f"not yet: {_gists(scales.bars[:2])}"
    if weight_of(scales.backing) >= TAKE_EDGE:
        return "not yet: too little is left once the objections are counted"
    return f"not yet: the case for the {sitting.side} is too thin"


def _disagreement(sitting: Sitting, scales: Scales) -> str:
    """Who has what, the stronger first."""
    ally, rival = ("TORO", "URSA") if sitting.sign > 0 else ("URSA", "TORO")
    backing, opposing = _gists(scales.backing), _gists(scales.opposing)
    lead = weight_of(scales.backing) - weight_of(scales.opposing)
    if not (backing or opposing):
        bare = "alert" if sitting.has_alert else "idea"
        return f"neither side has a fact to stand on, and a bare {bare} is not evidence"
    if not backing:
        return f"{rival} has {opposing}, and {ally} has nothing"
    if not opposing and lead >= TAKE_EDGE:
        return f"{ally} has {backing}, and {rival} has no answer in the known facts"
    if not opposing:
        return f"all {ally} has is {backing}"
    if lead < 0:
        return f"{rival} has {opposing}; {ally} has only {backing}"
    if lead >= TAKE_EDGE:
        return f"{ally} has {backing}; {rival} has only {opposing}"
    return f"{ally} has {backing}, but {rival} answers with {opposing}"


def _objections(scales: Scales) -> list[str]:
    if scales.vetoes:
        return ["that no longer matters"] if scales.edge >= TAKE_EDGE else []
    said = []
    if scales.action == "PASS" and scales.bars:
        said.append(f"besides, {_gists(scales.bars[:2])}")
    if scales.costs and scales.action == "TAKE":
        said.append(f"the case survives RISK's objection to {_gists(scales.costs)}")
    elif scales.costs:
        said.append(f"RISK objects to {_gists(scales.costs)}")
    if scales.action == "WATCHING" and scales.bars:
        said.append(scales.bars[0].cure)
    return said


def _for_the_record(sitting: Sitting) -> str:
    """Nothing, until a card has been graded."""
    said = [
        f"{about} {show_record(each)}" for about, each in track_records(sitting.context.hindsight)
    ]
    if not said:
        return ""
    return sentence(f"for the record, on the underlying, recent cards {join_words(said)}")


def _invalidation(sitting: Sitting, scales: Scales, plan: Plan | None) -> str:
    if scales.vetoes:
        return paragraph([f"already invalid: {scales.vetoes[0].text}"])
    beyond = "below" if sitting.sign > 0 else "above"
    if plan is None:
        extreme = "low" if sitting.sign > 0 else "high"
        bar = "the alert's bar" if sitting.has_alert else "the bar you enter on"
        return f"There is no stop: go by a close {beyond} the {extreme} of {bar}."
    said = [f"a trade at or {beyond} {show_price(plan.stop)} kills the {sitting.side}"]
    if support := _support(sitting, plan):
        said.append(f"a close {beyond} {support} is the early warning")
    return paragraph(said)


def _support(sitting: Sitting, plan: Plan) -> str | None:
    """The first moving average that price would cross on its way to the stop."""
    if sitting.context.technicals.status != "ok" or (mark := sitting.latest) is None:
        return None
    between = [
        (abs(mark.price - level), days, level)
        for days, level in sitting.averages.items()
        if sitting.sign * plan.stop < sitting.sign * level < sitting.sign * mark.price
    ]
    if not between:
        return None
    _, days, level = min(between)
    return f"the {days}-day average ({show_price(level)})"


def _gists(items: Sequence[Point] | Sequence[Concern]) -> str:
    return join_words([item.gist for item in items], most=4)
