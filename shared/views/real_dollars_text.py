"""The scorecard's sentences about real dollars. Each claim is limited by its interval."""

from typing import NamedTuple

from shared.formats.numbers import show_number, show_usd
from shared.formats.text import counted
from shared.trading.confidence_intervals import Mean
from shared.views.habits import OVERSIZED, STOP_GRACE, STRAIGHT_AFTER, USUAL_OF
from shared.views.scorecard import Fills, Habit, Scorecard
from shared.views.scorecard_findings import BUT_LUCK
from shared.views.scorecard_numbers import show_rate

TITLE = "Your real trades"
HABITS_TITLE = "Costly habits"

_NEEDS_GRADE = (
    "Only a graded card's own shares or options can show it, and an option's price may be modelled."
)
_HABITS = {
    "past_stop": (
        "Holding past the stop",
        f"Still in the card's trade {STOP_GRACE.seconds // 60} minutes after the bar that hit its "
        f"stop. Compared with getting out at the stop, so recoveries count too. {_NEEDS_GRADE}",
    ),
    "after_loss": (
        "Trading straight after a loss",
        f"Opened within {STRAIGHT_AFTER.seconds // 60} minutes of closing a loser. Compared with "
        "your other trades. Fills with no time of day cannot show it.",
    ),
    "oversizing": (
        "Oversizing",
        f"Opened at over {show_number(OVERSIZED)} times the median size of your last {USUAL_OF} "
        "like trades. Compared with your other trades, scaled to the same size.",
    ),
    "cutting_winners": (
        "Cutting winners",
        "Sold the card's trade at a profit before its target, stop or time limit. Compared with "
        f"holding to the first of those, so later stops count too. {_NEEDS_GRADE}",
    ),
}


class HabitLine(NamedTuple):
    name: str
    finding: str
    definition: str
    is_costly: bool


def summary(card: Scorecard) -> list[str]:
    """Empty if the journal has no trade in the period."""
    fills, real = card.fills, card.real_dollars
    still_open = [f"{counted(fills.open, 'trade')} still open."] if fills.open else []
    if not fills.closed:
        return still_open
    if not (real.with_card.closed and real.without_card.closed):
        which = "None" if real.without_card.closed else "All"
        return [_totals(fills, ", after fees"), f"{which} of them had a card.", *still_open]
    return [
        _totals(fills, ", after fees"),
        f"With a card: {_totals(real.with_card)}",
        f"Without a card: {_totals(real.without_card)}",
        _comparison(real.card_edge_usd),
        *still_open,
    ]


def habit_lines(card: Scorecard) -> list[HabitLine]:
    return [
        HabitLine(name, _finding(habit), definition, habit.usd.sign == "negative")
        for key, (name, definition) in _HABITS.items()
        if card.fills.closed and (habit := card.real_dollars.habits[key])
    ]


def post_lines(card: Scorecard) -> list[str]:
    """For the weekly post, which has room only for the habits that clearly cost money."""
    if not (said := summary(card)):
        return []
    costly = [each for each in habit_lines(card) if each.is_costly]
    named = [f"• {each.name}: {each.finding} {each.definition.split('. ')[0]}." for each in costly]
    none = ["No habit has a clear cost so far."] if card.fills.closed else []
    return [f"{TITLE}:", *said, *(named or none)]


def _totals(fills: Fills, note: str = "") -> str:
    each = fills.mean_usd
    doubt = {"too few": " That is too few to judge by.", "unclear": " That could be luck."}
    return (
        f"{show_usd(fills.total_usd)} on {counted(fills.closed, 'closed trade')}{note}: "
        f"{_a_trade(each)}, and {show_rate(fills.win_rate)} made money.{doubt.get(each.sign, '')}"
    )


def _comparison(edge: Mean) -> str:
    if edge.sign == "too few":
        return "There are too few to compare the two."
    way = "better" if (edge.value or 0) > 0 else "worse"
    claim = "did not clearly differ" if edge.sign == "unclear" else f"did {way}"
    if edge.is_borderline:
        claim = f"looked {way}, {BUT_LUCK}"
    return f"Trades with a card {claim}: {_a_trade(edge)}."


def _finding(habit: Habit) -> str:
    usd, trades = habit.usd, counted(habit.trades, "trade")
    still_open = f" Not counted: {habit.open:,} still open." if habit.open else ""
    if not habit.trades:
        return f"No trade to judge it by.{still_open}"
    if usd.sign == "too few" or habit.cost_usd is None:
        return f"{trades}, too few or too close together to judge by.{still_open}"
    if usd.sign == "negative":
        return f"It cost ${habit.cost_usd:,.0f} over {trades}: {_a_trade(usd)}.{still_open}"
    # No gain is claimed: a trader who waits for each loser to recover has closed only the gains.
    claim = "No clear cost"
    if usd.is_borderline and habit.cost_usd > 0:
        claim = f"It looks costly, {BUT_LUCK},"
    return f"{claim} over {trades}: {_a_trade(usd)}.{still_open}"


def _a_trade(each: Mean) -> str:
    span = ""
    if each.low is not None and each.high is not None:
        span = f" ({show_usd(each.low)} to {show_usd(each.high)})"
    return f"{show_usd(each.value or 0)} a trade{span}"
