"""The fact sheet's lines on the past: earlier cards, and earlier earnings reports."""

from collections.abc import Iterator

from services.committee.model_seats.facts import stamp
from services.committee.papers.earnings import each_move, move_sizes, priced_in
from services.committee.papers.track_record import track_records
from services.committee.sitting import Sitting, usable
from shared.events.contexts import EarningsOutlook
from shared.llm.quoting import data, inert
from shared.times import show_day, show_time
from shared.views.lessons import in_words, show_record

MAX_LESSON_CHARS = 1200


def record_lines(sitting: Sitting) -> Iterator[str]:
    for about, record in track_records(sitting.context.hindsight):
        yield (
            f"Track record [auditor, {show_time(record.known_at)}, ok]: recent cards {about}, "
            f"whatever their call, {show_record(record)} on the underlying"
        )


def earnings_lines(sitting: Sitting, outlook: EarningsOutlook | None) -> Iterator[str]:
    if outlook is None:
        return
    fact = outlook.moves
    moves = usable(fact)
    said = f"{move_sizes(moves)}; newest first, {each_move(moves)}" if moves else "unknown"
    yield (
        f"Past earnings moves, close to close, before the report of {show_day(outlook.on)} "
        f"{stamp(sitting, fact.source, fact.at, fact.status)}: {said}"
    )
    priced = priced_in(sitting, outlook)
    yield f"Expected move over earnings [code, from option quotes]: {priced or 'unknown'}"


def lesson_lines(sitting: Sitting, outlook: EarningsOutlook | None) -> Iterator[str]:
    """As data: their figures are of other trades, or a model's guesses, and vouch for nothing."""
    for note in sitting.context.hindsight.notes:
        yield (
            f"Lesson from another card, {inert(note.ticker, 40)} {inert(note.kind, 40)} "
            f"[auditor, {show_time(note.known_at)}, ok]: {data(in_words(note), MAX_LESSON_CHARS)}"
        )
    for lesson in outlook.lessons if outlook else ():
        yield (
            f"Lesson from an earlier report [earnings study, {lesson.known_at:%b %Y}, ok]: "
            f"{data(in_words(lesson), MAX_LESSON_CHARS)}"
        )
