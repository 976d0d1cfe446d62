"""The fact sheet's lines on the past: earlier cards, and earlier earnings reports."""

from collections.abc import Iterator

from services.committee.analysis.earnings import each_move, move_sizes, priced_in
from services.committee.evaluation import Evaluation, usable
from services.committee.model_seats.market_facts import stamp
from shared.events.contexts import EarningsOutlook
from shared.formats.times import show_day, show_time
from shared.llm.untrusted_text import data, sanitize_line
from shared.views.lessons import show_lesson, show_record
from shared.views.track_record_text import show_takes_record

MAX_LESSON_CHARS = 1200


def record_lines(evaluation: Evaluation) -> Iterator[str]:
    past = evaluation.context.hindsight
    if record := past.on_ticker:
        yield (
            f"Track record [auditor, {show_time(record.known_at)}, ok]: earlier cards on "
            f"{record.of}, whatever their call, {show_record(record)} on the underlying"
        )
    if past.takes and past.takes.verdict != "too few":
        yield f"Track record of this strategy [auditor]: {show_takes_record(past.takes)}"


def earnings_lines(evaluation: Evaluation, outlook: EarningsOutlook | None) -> Iterator[str]:
    if outlook is None:
        return
    fact = outlook.moves
    moves = usable(fact)
    text = f"{move_sizes(moves)}; newest first, {each_move(moves)}" if moves else "unknown"
    yield (
        f"Past earnings moves, close to close, before the report of {show_day(outlook.on)} "
        f"{stamp(evaluation, fact.source, fact.at, fact.status)}: {text}"
    )
    priced = priced_in(evaluation, outlook)
    yield f"Expected move over earnings [code, from option quotes]: {priced or 'unknown'}"


def lesson_lines(evaluation: Evaluation, outlook: EarningsOutlook | None) -> Iterator[str]:
    """In data tags: their figures come from other trades or a model, and must not be cited."""
    for note in evaluation.context.hindsight.notes:
        yield (
            f"Lesson from another card, {sanitize_line(note.ticker, 40)} "
            f"{sanitize_line(note.kind, 40)} "
            f"[auditor, {show_time(note.known_at)}, ok]: "
            f"{data(show_lesson(note), MAX_LESSON_CHARS)}"
        )
    for lesson in outlook.lessons if outlook else ():
        yield (
            f"Lesson from an earlier report [earnings study, {lesson.known_at:%b %Y}, ok]: "
            f"{data(show_lesson(lesson), MAX_LESSON_CHARS)}"
        )
