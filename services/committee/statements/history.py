"""Facts about the past: earlier cards, earlier earnings reports, and their lessons."""

from collections.abc import Iterator

from services.committee.analysis.earnings import each_move, move_sizes, priced_in, study_lessons
from services.committee.evaluation import Evaluation, usable
from services.committee.statements.line import Line, plain, stale
from shared.events.contexts import EarningsOutlook
from shared.events.earnings_studies import EARNINGS
from shared.events.lessons import Lesson
from shared.formats.text import one_line
from shared.formats.times import show_date
from shared.views.lessons import show_lesson, show_point, show_record
from shared.views.track_record_text import show_takes_record


def history_lines(evaluation: Evaluation, outlook: EarningsOutlook | None) -> Iterator[Line]:
    past = evaluation.context.hindsight
    if record := past.on_ticker:
        text = f"earlier cards on {record.of}, whatever their call, {show_record(record)}"
        yield Line("ticker_record", f"{text} on the underlying")
    if past.takes:
        yield plain("strategy_record", show_takes_record(past.takes, "this strategy"))
    if outlook and (moves := usable(outlook.moves)):
        text = f"{move_sizes(moves)}{stale(outlook.moves)}: {each_move(moves)}"
        yield Line("earnings_moves", text)
    if outlook and (expected := priced_in(evaluation, outlook)):
        yield Line("earnings_priced_in", expected)
    # A model may have written a lesson, so a card says only which one was cited.
    for number, lesson in enumerate([*past.notes, *(outlook.lessons if outlook else ())], 1):
        source = "earnings report" if lesson.r is None else "card"
        result = "" if lesson.r is None else f", which made {lesson.r:+.2f}R,"
        text = f"an earlier {one_line(lesson.ticker, 40)} {source}{result} left a lesson"
        text += f" on {show_date(lesson.known_at)}"
        yield Line(f"lesson_{number}", text, background=_background(lesson))


def _background(lesson: Lesson) -> str:
    if lesson.kind != EARNINGS or lesson.r is not None:
        return show_lesson(lesson)
    outcome = f"A model predicted: {lesson.predicted}. Actual: {lesson.actual}."
    return " ".join([outcome, *map(show_point, study_lessons(lesson))])
