"""An earnings study's table and notes, shared by the command line and the desk."""

from collections.abc import Sequence
from typing import NamedTuple

from shared.events.citations import Point
from shared.events.earnings_studies import Move, Prediction
from shared.formats.text import counted
from shared.formats.times import show_date
from shared.views.earnings_study import (
    FLAT_PCT,
    MIN_BASELINE_QUARTERS,
    MIN_QUARTERS_TO_COMPARE,
    Forecast,
    Quarter,
    is_hit,
    score,
    show_accuracy,
    show_forecast,
    show_pct,
)
from shared.views.lessons import study_points

WARNING = (
    "A model may remember past quarters from its training, so those predictions can flatter it. "
    "Only a live one is a real test."
)
NOTES = (
    "A move is the stock's, from the last close before the release to the first after it. It is "
    "not option profit, and much of it is over before a prediction can be read.",
    "The baseline guesses the usual direction and the median size of the earlier moves, once "
    f"there are {MIN_BASELINE_QUARTERS}.",
    f"A hit is the right direction; under {FLAT_PCT:g}% is flat. Both are scored on the same "
    f"quarters, and fewer than {MIN_QUARTERS_TO_COMPARE} are too few to tell. "
    "Off by is the mean error.",
)
HEADINGS = ("Release", "When", "Actual", "Predicted", "Baseline", "State")

_TIMINGS = {
    "before_open": "before the open",
    "during_day": "during the day",
    "after_close": "after the close",
    "closed_day": "on a closed day",
}


class Call(NamedTuple):
    text: str = ""
    result: str = ""  # A hit or a miss, once the move is known.

    def __str__(self) -> str:
        return f"{self.text} {self.result}".strip()


class Row(NamedTuple):
    day: str
    when: str
    actual: str
    predicted: Call
    baseline: Call
    state: str


class ScoreRow(NamedTuple):
    title: str
    model: str
    baseline: str
    reading: str


def row(quarter: Quarter) -> Row:
    move = quarter.move
    return Row(
        day=show_date(quarter.release.accepted_at),
        when=_TIMINGS[move.timing] if move else "",
        actual=show_pct(move.pct) if move else "",
        predicted=_call(quarter.prediction, move),
        baseline=_call(quarter.baseline, move),
        state=_state(quarter),
    )


def _call(guess: Forecast | Prediction | None, move: Move | None) -> Call:
    if guess is None:
        return Call()
    return Call(
        show_forecast(guess), "" if move is None else "hit" if is_hit(guess, move) else "miss"
    )


def _state(quarter: Quarter) -> str:
    if quarter.live:
        return "live"
    return "skipped" if quarter.skipped else "past" if quarter.prediction else "move only"


def score_rows(quarters: Sequence[Quarter]) -> list[ScoreRow]:
    return [
        ScoreRow(
            counted(found.quarters, f"{name} quarter"),
            show_accuracy(found.model, found.quarters),
            show_accuracy(found.baseline, found.quarters),
            found.reading,
        )
        for name, live in (("live", True), ("past", False))
        if (found := score(quarters, live=live))
    ]


def skips(quarters: Sequence[Quarter]) -> list[str]:
    """Quarters that were skipped for one reason share a line."""
    days: dict[str, list[str]] = {}
    for each in quarters:
        if each.skipped:
            days.setdefault(each.skipped, []).append(row(each).day)
    return [f"Skipped {' and '.join(each)}: {reason}" for reason, each in days.items()]


def points(quarter: Quarter) -> list[tuple[str, Point]]:
    """The prediction's reasons and the review's points, by label. Older ones cite nothing."""
    reasons: Sequence[Point] = ()
    if call := quarter.prediction:
        reasons = call.points or [Point((), each) for each in call.reasons]
    review = study_points(quarter.feedback) if quarter.feedback else []
    return [*(("Reason", each) for each in reasons), *review]
