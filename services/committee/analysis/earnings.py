"""Card lines for an earnings report during the trade: past moves, and the expected move."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from services.committee.analysis.option_proposal import MAX_DRIFT
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.phrasing import cause, one_decimal, percent
from shared.events.citations import Point
from shared.events.contexts import CATALYST_DAYS, EarningsOutlook
from shared.events.earnings_studies import Move
from shared.events.lessons import Lesson
from shared.events.options import OptionIdea
from shared.events.recommendations import Plan
from shared.formats.numbers import show_price
from shared.formats.text import counted, one_line, sentence
from shared.formats.times import show_day, show_time
from shared.options.straddle import straddle
from shared.views.lessons import show_point, study_points


def card_lines(evaluation: Evaluation, options: OptionIdea | None) -> tuple[str, ...]:
    if (outlook := in_window(evaluation, options)) is None:
        return ()
    first, *rest = _past_move_lines(outlook)
    expected = _expected_move_line(evaluation, outlook)
    return (f"{_due_line(evaluation, outlook)} {first}", *rest, expected, *_lesson_lines(outlook))


def past_moves_vs_stop(evaluation: Evaluation, plan: Plan | None) -> str:
    """A clause for RISK's warning, if past moves are known."""
    outlook = evaluation.context.earnings
    if outlook is None or plan is None or not (moves := usable(outlook.moves)):
        return ""
    room_pct = abs(plan.entry - plan.stop) / plan.entry * 100
    larger = sum(abs(move.pct) > room_pct for move in moves)
    return (
        f"; {larger} of {counted(len(moves), 'past report')}"
        f"{stale_label(outlook.moves.status == 'stale')} moved it, one way or the other, "
        f"by more than the {one_decimal(room_pct)}% to the stop"
    )


def in_window(evaluation: Evaluation, options: OptionIdea | None) -> EarningsOutlook | None:
    """A distant report counts only if the hold or the option that was picked spans it."""
    if (outlook := evaluation.context.earnings) is None or outlook.on < evaluation.today:
        return None
    if evaluation.is_day_trade:
        return None
    is_near = (
        outlook.on - evaluation.today
    ).days <= CATALYST_DAYS or outlook.on <= evaluation.last_day
    return outlook if is_near or (options and options.earnings == "before_expiry") else None


def _due_line(evaluation: Evaluation, outlook: EarningsOutlook) -> str:
    due = f"Due {evaluation.earnings_day(outlook.on)}"
    if outlook.on == evaluation.today:  # A calendar gives the day, and not the hour.
        return f"{due}, today: it may be out already."
    return f"{due}."


def _past_move_lines(outlook: EarningsOutlook) -> Iterator[str]:
    fact = outlook.moves
    if not (moves := usable(fact)):
        yield f"Past moves are unknown: {cause(fact.note)}."
        return
    yield sentence(move_sizes(moves))
    if fact.note:  # On its own line, since Discord truncates the ends of long lines.
        yield f"{'Stale' if fact.status == 'stale' else 'Incomplete'}: {cause(fact.note)}."
    origin = f"{one_line(fact.source, 20)}, closes from {one_line(moves[0].source, 20)}"
    yield f"Close to close: {each_move(moves)} ({origin})."


def move_sizes(moves: Sequence[Move]) -> str:
    sizes = [abs(move.pct) for move in moves]
    if len(sizes) == 1:
        return f"in one past report it moved {one_decimal(sizes[0])}%"
    return (
        f"in {len(sizes)} past reports it moved {one_decimal(fmean(sizes))}% on average, "
        f"and {one_decimal(max(sizes))}% at most"
    )


def each_move(moves: Sequence[Move]) -> str:
    return ", ".join(f"{move.to_day:%b %Y} {_signed(move.pct)}%" for move in moves)


def _signed(pct: float) -> str:
    return f"{'-' if round(pct, 1) < 0 else '+'}{one_decimal(abs(pct))}"


def _expected_move_line(evaluation: Evaluation, outlook: EarningsOutlook) -> str:
    if priced := priced_in(evaluation, outlook):
        return sentence(priced)
    if outlook.chain and usable(outlook.chain):
        return "No expected move: the first expiry after it has no straddle that fits the price."
    return f"No expected move: {cause(outlook.chain.note if outlook.chain else None)}."


def priced_in(evaluation: Evaluation, outlook: EarningsOutlook) -> str | None:
    fact, mark = outlook.chain, evaluation.latest
    if not (fact and fact.at and mark and (chain := usable(fact)) and chain.contracts):
        return None
    pair = straddle(chain.contracts, mark.price)
    if pair is None or abs(pair.forward / mark.price - 1) > MAX_DRIFT:
        return None
    move, expiry = pair.price, chain.contracts[0].expiry
    stale = f" (stale quotes, {show_time(fact.at)})" if fact.status == "stale" else ""
    caveat = ". If the report comes later than estimated, this may leave it out"
    return (
        f"options price in ±{show_price(move)} ({percent(move / mark.price)}) "
        f"by {show_day(expiry)}, the first quoted expiry after the report{stale}. That is for all "
        f"{counted((expiry - evaluation.today).days, 'day')}, not the report's day alone"
        f"{caveat if evaluation.is_earnings_estimated else ''}"
    )


def _lesson_lines(outlook: EarningsOutlook) -> Iterator[str]:
    """The newest lesson, after what it cites. Discord would truncate them on one line."""
    for point in [point for each in outlook.lessons for point in study_lessons(each)][:1]:
        yield from (f"Its study cites: {show_point(Point((each,)))}" for each in point.facts)
        yield f"A model's opinion, from its study: “{point.inference}”"


def study_lessons(lesson: Lesson) -> list[Point]:
    """A study's rules for the next report, without the figures that an older one may hold."""
    from shared.llm.citations import plain_words  # Slow to import.

    points = (point for _, point in study_points(lesson, "lessons"))
    return [Point(e.facts, words) for e in points if (words := plain_words(e.inference, e.facts))]
