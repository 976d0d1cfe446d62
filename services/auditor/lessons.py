"""Writes the lesson of a graded card. It uses R, so an old price is never read as today's."""

from collections.abc import Iterator

from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.lessons import Lesson, LessonLearned
from shared.events.outcomes import WINS, Grade, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.trading.holding import hold_calendar_days, hold_of, intraday_length, show_hold
from shared.trading.levels import side_of
from shared.trading.regime import is_counter_bias
from shared.views.card import CardView
from shared.views.grade_and_fill_text import show_time_held
from shared.views.lessons import kind_of, ticker_of

NEAR_R = 0.25  # A move smaller than this is negligible.
WELL_AHEAD_R = 1.0
NEARLY_STOPPED_R = 0.75

_WHY = {
    "BIG_WIN": "price reached both targets before the stop",
    "WIN": "price reached the first target before the stop",
    "LOSS": "price reached the stop before the first target, or within the same bar",
    "EXPIRED": "price reached neither the stop nor the first target in time",
    "NOT_FILLED": "the entry was never filled",
}


def lessons_from(graded: SignalGraded, card: CardView) -> list[Event]:
    """Use only the grade's numbers, never the trader's positions or decision."""
    if (made := card.made) is None or graded.signal.is_sample:
        return []
    signal, grade = graded.signal, graded.grade
    side = side_of(signal.direction)
    lesson = Lesson(
        known_at=max(grade.known_at, made.at),
        ticker=ticker_of(signal),
        kind=kind_of(signal),
        predicted=(
            f"{made.action} with {made.seats.pivot.conviction} conviction on a {side} "
            f"with its first target {_r(_reward(grade))} away{_hold(signal)}"
        ),
        actual=_actual(graded),
        what_worked=tuple(_what_worked(made, grade)),
        what_failed=tuple(_what_failed(made, grade)),
        why=_WHY[grade.result],
        lessons=tuple(_lessons(made, grade)),
        r=grade.r,
        hold_days=hold_calendar_days(signal),
        won=grade.result in WINS,
    )
    return [LessonLearned(at=graded.at, about=signal.id, lesson=lesson)]


def _hold(signal: Signal) -> str:
    """A ticker's lessons come from trades of every length."""
    return f", to be held for {show_hold(signal.hold)}" if signal.hold else ""


def _actual(graded: SignalGraded) -> str:
    if (grade := graded.grade).r is None:
        return grade.result
    has_length = grade.days_held or intraday_length(hold_of(graded.signal))
    held = f" in {show_time_held(graded)}" if has_length else ""
    return f"{grade.result}, {grade.r:+.2f}R on the underlying{held}"


def _what_worked(made: RecommendationMade, grade: Grade) -> Iterator[str]:
    if grade.r is None:
        return
    if made.action == "TAKE" and grade.r > 0:
        yield f"the call to go in earned {_r(grade.r)}"
    if made.action != "TAKE" and grade.r < 0:
        yield f"the call to stay out saved {_r(grade.r)}"
    if grade.r > 0 and grade.worst_r is not None and abs(grade.worst_r) < NEAR_R:
        yield f"the entry was never more than {_r(grade.worst_r)} under water"


def _what_failed(made: RecommendationMade, grade: Grade) -> Iterator[str]:
    if grade.r is None:
        return
    if made.action == "TAKE" and grade.r < 0:
        yield f"the call to go in lost {_r(grade.r)}"
    if made.action != "TAKE" and grade.r > 0:
        yield f"the call to stay out missed {_r(grade.r)}"
    if grade.r < -1 - NEAR_R:
        yield f"a gap cost {_r(grade.r + 1)} more than the stop allowed"
    if grade.r < 0 and grade.best_r is not None and grade.best_r < NEAR_R:
        yield f"it was never more than {_r(max(grade.best_r, 0))} ahead"


def _lessons(made: RecommendationMade, grade: Grade) -> Iterator[str]:
    if not grade.r:
        return
    gained, best = grade.r > 0, grade.best_r or 0
    if made.seats.pivot.conviction == "HIGH" and gained != (made.action == "TAKE"):
        yield "HIGH conviction was wrong here"
    if grade.result in ("LOSS", "EXPIRED") and WELL_AHEAD_R <= best < _reward(grade):
        yield f"the first target was too far for a move that ended at {_r(best)}"
    if gained and (worst := abs(grade.worst_r or 0)) >= NEARLY_STOPPED_R:
        yield f"it needed its room, having been {_r(worst)} under water"
    bias = made.context.regime.bias
    if is_counter_bias(made.signal, bias):
        yield f"it {'gained' if gained else 'lost'} against a {bias} bias"


def _reward(grade: Grade) -> float:
    levels = grade.levels
    return abs((levels.targets[0] - levels.entry) / (levels.entry - levels.stop))


def _r(value: float) -> str:
    return f"{abs(value):.2f}R"
