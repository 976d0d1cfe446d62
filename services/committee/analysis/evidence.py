"""The evidence: each relevant fact becomes a point for a rise or a fall."""

from collections.abc import Iterator

from services.committee.analysis.chart_evidence import chart_points
from services.committee.analysis.points import Point, grade_of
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
    signal = evaluation.signal
    claims = []
    if signal.score is not None and (grade := grade_of(signal.score, SCORE_GRADES)):
        claims.append((grade, f"scores {show_number(signal.score)} out of 100"))
    if signal.confidence is not None and (grade := grade_of(signal.confidence, CONFIDENCE_GRADES)):
        claims.append((grade, f"has {percent(signal.confidence)} confidence"))
    kind = one_line(evaluation.strategy.label or "", 40)
    if evaluation.strategy.pre_qualified:
        claims.append(
            ("prequalified_alert", " ".join(filter(None, ("is a pre-qualified", kind, "setup"))))
        )
    if claims:
        name, claim = max(claims, key=lambda each: POINT_WEIGHTS[each[0]])
        chart = f"{one_line(signal.timeframe, 8)} " if signal.timeframe else ""
        setup = signal.strategy or signal.metadata.get("ict_model")
        strategy = f' ("{one_line(str(setup), 40)}")' if setup and not kind else ""
        text = f"the {chart}alert{strategy} {claim}"
        summary = _ALERT_SUMMARIES[name]
        if whale := signal.whale:
            confirmed = (
                f"a whale alert fired {show_time(whale.fired_at)} and you confirmed it "
                f"{show_span(whale.confirmed_at - whale.fired_at)} later, "
                "with a screenshot that the rules cannot read"
            )
            text = confirmed if name == "prequalified_alert" else f"{text}: {confirmed}"
            summary = "the whale flow that you confirmed"
        yield Point(name, signal.direction, text, summary)
    if evaluation.has_alert:
        yield Point("any_alert", signal.direction, "the alert fired", "the alert itself")
