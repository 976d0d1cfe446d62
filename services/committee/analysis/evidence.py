"""The evidence: each relevant fact becomes a weighted point for a rise or a fall."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.phrasing import one_decimal, percent
from shared.events.alerts import PRE_QUALIFIED
from shared.events.base import Direction
from shared.events.regime import Regime
from shared.formats.numbers import show_number, show_price, show_span
from shared.formats.text import join_words, one_line
from shared.formats.times import show_time
from shared.trading.regime import favoured_side

# These are judgement. They were not fitted to outcomes.
WEIGHTS = {
    "strong_alert": 3,
    "good_alert": 2,
    "fair_alert": 1,
    "prequalified_alert": 2,
    "major_bias": 2,
    "minor_bias": 1,
    "moving_average": 1,
    "stretched": 2,
    "very_stretched": 4,
    "calm_vix": 1,
    "high_vix": 1,
    "defcon_yellow": 1,
    "defcon_orange": 2,
    "defcon_red": 3,
    "stress_breaker": 2,
    "easing_breaker": 1,
}
# Stale evidence for the trade counts this much. Evidence against it keeps its full weight.
STALE_SHARE = 0.5

SCORE_GRADES = {"strong_alert": 80, "good_alert": 70, "fair_alert": 60}
CONFIDENCE_GRADES = {"strong_alert": 0.85, "good_alert": 0.75, "fair_alert": 0.7}
STRETCH_GRADES = {"very_stretched": 5, "stretched": 3}  # ATRs from the 20-day average.
CALM_VIX = 15
HIGH_VIX = 25

_ALERT_SUMMARIES = {
    "strong_alert": "a strong alert",
    "good_alert": "a good alert",
    "fair_alert": "a middling alert",
    "prequalified_alert": "a pre-qualified setup",
}
_EASING_TRIGGERS = ("spy_up_2pct", "spy_recovery")


class Point(NamedTuple):
    side: Direction
    weight: float
    text: str  # A clause that states the fact, with its numbers.
    summary: str  # A short name for it, which PIVOT uses.
    stale: bool


def gather_evidence(evaluation: Evaluation) -> list[Point]:
    """Every point, the heaviest first."""
    finders = [_alert, _trend, _stretch]
    if evaluation.follows_equities:
        finders += [_bias, _defcon, _vix, _breaker]
    points = [
        point._replace(weight=point.weight * STALE_SHARE)
        if point.stale and point.side == evaluation.signal.direction
        else point
        for find in finders
        for point in find(evaluation)
    ]
    return sorted(points, key=lambda point: -point.weight)


def weight_of(points: Iterable[Point]) -> float:
    return sum(point.weight for point in points)


def _alert(evaluation: Evaluation) -> Iterator[Point]:
    """One point at most: a score, a confidence and a type are three views of the same setup."""
    signal = evaluation.signal
    claims = []
    if signal.score is not None and (grade := _grade(signal.score, SCORE_GRADES)):
        claims.append((grade, f"scores {show_number(signal.score)} out of 100"))
    if signal.confidence is not None and (grade := _grade(signal.confidence, CONFIDENCE_GRADES)):
        claims.append((grade, f"has {percent(signal.confidence)} confidence"))
    if kind := PRE_QUALIFIED.get(signal.alert_type):
        claims.append(("prequalified_alert", f"is a pre-qualified {kind} setup"))
    if claims:
        name, claim = max(claims, key=lambda each: WEIGHTS[each[0]])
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
        yield _point(name, signal.direction, text, summary)


def _trend(evaluation: Evaluation) -> Iterator[Point]:
    averages, mark = evaluation.averages, evaluation.latest
    if mark is None:
        return
    stale = evaluation.context.technicals.status == "stale" or not mark.current
    sides: list[tuple[Direction, str, str, list[int]]] = [
        ("BULLISH", "above", "uptrend", [d for d in averages if mark.price > averages[d]]),
        ("BEARISH", "below", "downtrend", [d for d in averages if mark.price < averages[d]]),
    ]
    for side, where, trend, crossed in sides:
        if not crossed:
            continue
        noun = "average" if len(crossed) == 1 else "averages"
        levels = join_words([f"{days}-day ({show_price(averages[days])})" for days in crossed])
        text = f"{mark.text} is {where} the {levels} {noun}"
        summary = f"price {where} the {'/'.join(map(str, crossed))}-day {noun}"
        if len(crossed) == len(averages) > 2:
            summary = f"the {trend}"
        point = _point("moving_average", side, text, summary, stale)
        yield point._replace(weight=point.weight * len(crossed))


def _stretch(evaluation: Evaluation) -> Iterator[Point]:
    """A price far from its average is evidence for a reversion."""
    average, mark, atr = evaluation.averages.get(20), evaluation.latest, evaluation.atr
    if not (average and mark and atr):
        return
    atrs = round((mark.price - average) / atr, 1)
    if math.isfinite(atrs) and (grade := _grade(abs(atrs), STRETCH_GRADES)):
        stale = evaluation.context.technicals.status == "stale" or not mark.current
        where = "above" if atrs > 0 else "below"
        text = (
            f"{mark.text} is stretched, {one_decimal(abs(atrs))} ATRs {where} "
            f"the 20-day average of {show_price(average)}"
        )
        yield _point(grade, "BEARISH" if atrs > 0 else "BULLISH", text, "a stretched price", stale)


def _bias(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if (side := favoured_side(regime.bias)) and _is_known(regime, regime.bias_source):
        name = "major_bias" if regime.bias.endswith("MAJOR") else "minor_bias"
        lean = f"{'strongly' if name == 'major_bias' else 'mildly'} {side.lower()}"
        whose = "your pinned bias" if regime.bias_source == "pin" else "the market bias"
        text = f"{whose} is {lean} at {regime.bias}"
        summary = f"a {side.lower()} market bias"
        yield _point(name, side, text, summary, is_stale(regime, regime.bias_source))


def _defcon(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if regime.defcon != "GREEN" and _is_known(regime, regime.defcon_source):
        text = f"DEFCON is {'pinned at ' if regime.defcon_source == 'pin' else ''}{regime.defcon}"
        stale = is_stale(regime, regime.defcon_source)
        name = f"defcon_{regime.defcon.lower()}"
        yield _point(name, "BEARISH", text, f"DEFCON {regime.defcon}", stale)


def _vix(evaluation: Evaluation) -> Iterator[Point]:
    regime = evaluation.context.regime
    if regime.vix is None or regime.status == "unavailable":
        return
    # A full pin makes the regime "ok", but its VIX is still only as fresh as its source.
    sources = [each for each in evaluation.context.readings if each.vix == regime.vix]
    stale = all(each.status != "ok" for each in sources) if sources else regime.status == "stale"
    vix = round(regime.vix, 1)
    if vix >= HIGH_VIX:
        yield _point(
            "high_vix", "BEARISH", f"VIX is high at {show_number(vix)}", "a high VIX", stale
        )
    elif vix < CALM_VIX:
        yield _point(
            "calm_vix", "BULLISH", f"VIX is calm at {show_number(vix)}", "a calm VIX", stale
        )


def _breaker(evaluation: Evaluation) -> Iterator[Point]:
    """Only the latest counts: several breakers in one sell-off are one piece of news."""
    if not (breakers := usable(evaluation.context.breakers)):
        return
    last = max(breakers, key=lambda breaker: (breaker.active, breaker.fired_at))
    stale = evaluation.context.breakers.status == "stale"
    fired = f'the "{one_line(last.trigger, 40)}" circuit breaker fired {show_time(last.fired_at)}'
    if last.trigger.strip().lower() in _EASING_TRIGGERS:
        yield _point(
            "easing_breaker", "BULLISH", f"stress eased when {fired}", "easing stress", stale
        )
    else:
        text = f"{fired} (still active)" if last.active else fired
        yield _point("stress_breaker", "BEARISH", text, "a tripped circuit breaker", stale)


def is_stale(regime: Regime, source: str) -> bool:
    """Whether the bias or DEFCON that came from this source is out of date."""
    return regime.status == "stale" and source != "pin"


def _is_known(regime: Regime, source: str) -> bool:
    return source == "pin" or regime.status != "unavailable"


def _grade(value: float, grades: Mapping[str, float]) -> str | None:
    return next((name for name, least in grades.items() if value >= least), None)


def _point(name: str, side: Direction, text: str, summary: str, stale: bool = False) -> Point:
    label = stale_label(stale)
    return Point(side, WEIGHTS[name], text + label, summary + label, stale)
