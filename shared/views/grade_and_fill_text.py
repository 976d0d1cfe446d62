"""Text for grades and real fills."""

import math

from shared.events.outcomes import FillRecorded, Grade, SignalGraded
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted
from shared.trading.holding import hold_of, intraday_length
from shared.trading.hours import trading_time_between

UNDERLYING = "the underlying's move, not option profit"


def show_fill(fill: FillRecorded) -> str:
    size = abs(fill.quantity)
    unit = ("share" if fill.multiplier == 1 else "contract") + "s" * (size != 1)
    opened = f"{'bought' if fill.quantity > 0 else 'sold'} {show_number(size)} {unit}"
    opened += f" at {show_price(fill.entry)}"
    if fill.exit is None or (profit := fill.profit_usd) is None:
        return f"{opened}, still open"
    outcome = f"{'a loss' if profit < 0 else 'a profit'} of ${abs(profit):,.2f} before fees"
    return f"{opened}, out at {show_price(fill.exit)}, {outcome}"


def show_time_held(graded: SignalGraded) -> str | None:
    """In trading minutes if the hold was set in minutes or hours, and else in trading days."""
    signal, grade = graded.signal, graded.grade
    if grade.filled_at and grade.exited_at and intraday_length(hold_of(signal)):
        held = trading_time_between(signal.asset, grade.filled_at, grade.exited_at)
        return counted(math.ceil(held.total_seconds() / 60), "trading minute")
    return None if grade.days_held is None else counted(grade.days_held, "trading day")


def show_grade(grade: Grade) -> str:
    if grade.r is None or grade.fill is None or grade.exit is None:
        return f"Graded {grade.result}, with its entry at {show_price(grade.levels.entry)}"
    move = f"from {show_price(grade.fill)} to {show_price(grade.exit)}"
    return f"Graded {grade.result}, {grade.r:+.2f}R {move}"
