"""A ticker's earnings study by quarter, and its predictions scored against a naive baseline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from msgspec import Struct

from shared.events.base import Event
from shared.events.earnings_studies import (
    Move,
    MoveDirection,
    Prediction,
    QuarterAttributed,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
    Release,
)
from shared.events.lessons import Lesson
from shared.formats.fit_summary import fit_summary
from shared.formats.text import counted
from shared.formats.times import show_date
from shared.trading.confidence_intervals import day_of, rate, sample_of

FLAT_PCT = 1.0
MIN_BASELINE_QUARTERS = 2
MIN_QUARTERS_TO_COMPARE = 20

_SIGNS = {"up": 1, "down": -1, "flat": 0}


class Forecast(Struct, frozen=True):
    direction: MoveDirection
    move_pct: float


@dataclass(frozen=True)
class Quarter:
    release: Release
    move: Move | None = None
    prediction: Prediction | None = None
    live: bool = False
    feedback: Lesson | None = None
    skipped: str | None = None  # Why it is unfinished.
    baseline: Forecast | None = None


class Accuracy(Struct, frozen=True):
    hits: int
    mean_error_pct: float


class Score(Struct, frozen=True):
    """Model and baseline, over the same quarters."""

    quarters: int
    model: Accuracy
    baseline: Accuracy
    reading: str


def quarters_of(trail: Iterable[Event]) -> list[Quarter]:
    """Oldest first, in whatever order they were studied."""
    found: dict[str, Quarter] = {}
    for event in trail:
        if isinstance(
            event, QuarterMeasured | QuarterPredicted | QuarterAttributed | QuarterSkipped
        ):
            key = event.release.accession
            found[key] = _evolve(found.get(key, Quarter(event.release)), event)
    quarters = sorted(found.values(), key=lambda each: each.release.accepted_at)
    moves = [each.move for each in quarters if each.move]
    return [replace(each, baseline=_baseline(each.release, moves)) for each in quarters]


def _evolve(quarter: Quarter, event: Event) -> Quarter:
    match event:
        case QuarterMeasured():
            return replace(quarter, move=event.move, skipped=None)
        case QuarterPredicted():
            return replace(quarter, prediction=event.prediction, live=event.live, skipped=None)
        case QuarterAttributed(prediction=guess, move=move, feedback=feedback):
            return replace(quarter, prediction=guess, move=move, feedback=feedback, skipped=None)
        case QuarterSkipped() if not quarter.feedback:
            return replace(quarter, skipped=event.reason)
    return quarter


def move_direction(pct: float) -> MoveDirection:
    return "flat" if abs(pct) < FLAT_PCT else "up" if pct > 0 else "down"


def is_hit(guess: Forecast | Prediction, move: Move) -> bool:
    return guess.direction == move_direction(move.pct)


def _baseline(release: Release, moves: Sequence[Move]) -> Forecast | None:
    """The usual direction and median size of the moves known by then. The latest breaks a tie."""
    earlier = [move.pct for move in moves if move.known_at < release.accepted_at]
    if len(earlier) < MIN_BASELINE_QUARTERS:
        return None
    [(direction, _)] = Counter(map(move_direction, reversed(earlier))).most_common(1)
    return Forecast(direction, round(_SIGNS[direction] * median(map(abs, earlier)), 2))


def score(quarters: Iterable[Quarter], *, live: bool) -> Score | None:
    """Live and past predictions are scored separately, since a model may remember past quarters."""
    rows = [
        (each.prediction, each.baseline, each.move)
        for each in quarters
        if each.prediction and each.baseline and each.move and each.live == live
    ]
    if not rows:
        return None
    model = _accuracy([(predicted, move) for predicted, _, move in rows])
    baseline = _accuracy([(guess, move) for _, guess, move in rows])
    return Score(len(rows), model, baseline, _comparison(rows))


def _accuracy(pairs: Sequence[tuple[Forecast | Prediction, Move]]) -> Accuracy:
    errors = [abs(guess.move_pct - move.pct) for guess, move in pairs]
    return Accuracy(sum(is_hit(*pair) for pair in pairs), round(fmean(errors), 2))


def _comparison(rows: Sequence[tuple[Prediction, Forecast, Move]]) -> str:
    """Which of the two leads. One does only if the hit rates' intervals do not overlap."""
    days = [day_of(move.known_at) for _, _, move in rows]
    model = rate(sample_of(days, [is_hit(predicted, move) for predicted, _, move in rows]))
    naive = rate(sample_of(days, [is_hit(guess, move) for _, guess, move in rows]))
    if len(rows) < MIN_QUARTERS_TO_COMPARE or model.low is None or naive.low is None:
        return "too few to tell"
    if model.low > (naive.high or 0):
        return "the model leads"
    return "the baseline leads" if naive.low > (model.high or 0) else "no clear difference"


def show_pct(pct: float) -> str:
    return f"{pct:+z.1f}%"


def show_forecast(guess: Forecast | Prediction) -> str:
    return f"{guess.direction} {show_pct(guess.move_pct)}"


def show_accuracy(accuracy: Accuracy, count: int) -> str:
    hits = f"{accuracy.hits} of {count} ({accuracy.hits / count:.0%})"
    return f"{hits}, off by {accuracy.mean_error_pct:.1f} points"


def headline(quarters: Sequence[Quarter]) -> str:
    counts = [counted(len(quarters), "quarter")]
    counts += [f"{sum(bool(each.prediction) for each in quarters)} predicted"]
    if skipped := sum(bool(each.skipped) for each in quarters):
        counts += [f"{skipped} skipped"]
    if sizes := [abs(each.move.pct) for each in quarters if each.move]:
        counts += [f"median move {median(sizes):.1f}% either way"]
    return ", ".join(counts)


def summary(ticker: str, quarters: Sequence[Quarter]) -> str:
    lines = [f"{ticker}: {headline(quarters)}.", _latest(quarters[-1])]
    for name, live in (("Live", True), ("Past", False)):
        if found := score(quarters, live=live):
            model = show_accuracy(found.model, found.quarters)
            naive = show_accuracy(found.baseline, found.quarters)
            lines += [f"{name} hits {model}; baseline {naive}: {found.reading}."]
    if any(each.prediction and not each.live for each in quarters):
        lines += ["A model may remember past quarters."]
    return fit_summary([*lines, "Stock moves, not option profit."])


def _latest(quarter: Quarter) -> str:
    predicted, live = quarter.prediction, " live" if quarter.live else ""
    parts = [f"predicted{live} {show_forecast(predicted)}"] if predicted else []
    parts += [f"moved {show_pct(quarter.move.pct)}" if quarter.move else "move not known"]
    return f"Latest, {show_date(quarter.release.accepted_at)}: {', '.join(parts)}."
