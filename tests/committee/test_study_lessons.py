from msgspec.structs import replace

from shared.events.citations import Point, Statement
from shared.events.lessons import LessonPoint
from tests.committee.test_earnings import SIGNAL, recommend, reporting
from tests.context.reports import a_lesson


def test_a_card_prints_the_passage_behind_a_studys_lesson_and_then_the_opinion():
    passage = Statement("p1", "We expect $5 million.", "8-K of 2026-01-09", is_quoted=True)
    point = LessonPoint("lessons", Point((passage,), "Its outlook runs low."))

    made = recommend(SIGNAL, **reporting(lessons=(replace(a_lesson(60), points=(point,)),)))

    assert made.earnings[-2:] == (
        "Its study cites: “We expect $5 million.” (8-K of 2026-01-09)",
        "A model's opinion, from its study: “Its outlook runs low.”",
    )
