"""Text for grades and real fills."""

from shared.events.base import Event
from shared.events.outcomes import (
    FillRecorded,
    Grade,
    GradePending,
    GradingDue,
    ScorecardDue,
    SignalGraded,
)
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted

UNDERLYING = "the underlying's move, not option profit"


def describe_outcome_event(event: Event) -> str | None:
    match event:
        case SignalGraded(grade=grade):
            return " ".join([f"{_result(grade)}: {UNDERLYING}.", *grade.notes])
        case GradePending():
            return f"No grade yet: {event.reason}"
        case FillRecorded():
            return f"Real fill, by {event.by.label}: {show_fill(event)}"
        case GradingDue():
            return f"Time to grade {counted(len(event.signal_ids), 'signal')}"
        case ScorecardDue():
            return "Time for the week's scorecard"
    return None


def show_fill(fill: FillRecorded) -> str:
    size = abs(fill.quantity)
    unit = ("share" if fill.multiplier == 1 else "contract") + "s" * (size != 1)
    opened = f"{'bought' if fill.quantity > 0 else 'sold'} {show_number(size)} {unit}"
    opened += f" at {show_price(fill.entry)}"
    if fill.exit is None or (profit := fill.profit_usd) is None:
        return f"{opened}, still open"
    outcome = f"{'a loss' if profit < 0 else 'a profit'} of ${abs(profit):,.2f} before fees"
    return f"{opened}, out at {show_price(fill.exit)}, {outcome}"


def _result(grade: Grade) -> str:
    if grade.r is None or grade.fill is None or grade.exit is None:
        return f"Graded {grade.result}, with its entry at {show_price(grade.levels.entry)}"
    move = f"from {show_price(grade.fill)} to {show_price(grade.exit)}"
    return f"Graded {grade.result}, {grade.r:+.2f}R {move}"
