"""The evidence: each relevant fact becomes a point for a rise or a fall."""

from collections.abc import Iterator

from services.committee.analysis.chart_evidence import chart_points
from services.committee.analysis.points import Point, Words, grade_of
from services.committee.analysis.regime_evidence import regime_points
from services.committee.evaluation import Evaluation
from services.committee.phrasing import percent
from shared.config.weights import POINT_WEIGHTS
from shared.formats.numbers import show_number, show_span
from shared.formats.text import one_line
from shared.formats.times import show_time

SCORE_GRADES = {"strong_alert": 80, "good_alert": 70, "fair_alert": 60}
CONFIDENCE_GRADES = {"strong_alert": 0.85, "good_alert": 0.75, "fair_alert": 0.7}

_ALERT_SUMMARIES = {
    "strong_alert": "a strong alert",
    "good_alert": "a good alert",
    "fair_alert": "a middling alert",
    "prequalified_alert": "a pre-qualified setup",
}


def gather_evidence(evaluation: Evaluation) -> list[Point]:
    return [*_alert(evaluation), *chart_points(evaluation), *regime_points(evaluation)]


def _alert(evaluation: Evaluation) -> Iterator[Point]:
    """One point at most: a score, a confidence and a type are three views of the same setup."""
    signal, claims = evaluation.signal, []
    if signal.score is not None and (grade := grade_of(signal.score, SCORE_GRADES)):
        claims.append((grade, "score"))
    if signal.confidence is not None and (grade := grade_of(signal.confidence, CONFIDENCE_GRADES)):
        claims.append((grade, "confidence"))
    if evaluation.strategy.pre_qualified:
        claims.append(("prequalified_alert", "type"))
    if claims:
        name, basis = max(claims, key=lambda each: POINT_WEIGHTS[each[0]])
        yield Point(name, signal.direction, lambda: _alert_words(evaluation, name, basis))
    if evaluation.has_alert:
        yield Point("any_alert", signal.direction, lambda: ("the alert fired", "the alert itself"))


def _alert_words(evaluation: Evaluation, name: str, basis: str) -> Words:
    signal, label = evaluation.signal, evaluation.strategy.label
    kind = one_line(label, 40) if label else ""
    if basis == "score":
        claim = f"scores {show_number(signal.score or 0)} out of 100"
    elif basis == "confidence":
        claim = f"has {percent(signal.confidence)} confidence"
    else:
        claim = " ".join(filter(None, ("is a pre-qualified", kind, "setup")))
    chart = f"{one_line(signal.timeframe, 8)} " if signal.timeframe else ""
    setup = signal.strategy or signal.metadata.get("ict_model")
    strategy = f' ("{one_line(str(setup), 40)}")' if setup and not kind else ""
    text = f"the {chart}alert{strategy} {claim}"
    if (whale := signal.whale) is None:
        return text, _ALERT_SUMMARIES[name]
    confirmed = (
        f"a whale alert fired {show_time(whale.fired_at)} and you confirmed it "
        f"{show_span(whale.confirmed_at - whale.fired_at)} later, "
        "with a screenshot that the rules cannot read"
    )
    text = confirmed if basis == "type" else f"{text}: {confirmed}"
    return text, "the whale flow that you confirmed"
