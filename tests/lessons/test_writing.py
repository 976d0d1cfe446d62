import msgspec
import pytest

from services.auditor.lessons import lessons_from
from services.replay.record import ideas_in
from shared.events.alerts import Override
from shared.events.lessons import MAX_LINE_CHARS, MAX_WHY_CHARS, Lesson
from shared.views.card import card_view
from shared.views.event_text import describe_event
from tests.builders import NOW, a_signal, admitted, recommended
from tests.context.cards import TRADER, decided
from tests.lessons.notes import graded, learned


def test_a_lost_card_leaves_what_was_predicted_against_what_happened():
    event = learned(best_r=1.4, worst_r=-1, days_held=3)

    assert describe_event(event) == (
        "Lesson recorded. Predicted: TAKE with MEDIUM conviction on a short with its first target "
        "2.00R away. Actual: LOSS, -1.00R on the underlying in 3 trading days. "
        "Failed: the call to go in lost 1.00R. "
        "Why: price reached the stop before the first target, or within the same bar. "
        "Lessons: the first target was too far for a move that ended at 1.40R."
    )


@pytest.mark.parametrize(
    ("action", "result", "r", "worked", "failed"),
    [
        ("TAKE", "WIN", 2, ("the call to go in earned 2.00R",), ()),
        ("PASS", "LOSS", -1, ("the call to stay out saved 1.00R",), ()),
        ("WATCHING", "BIG_WIN", 2, (), ("the call to stay out missed 2.00R",)),
        ("TAKE", "EXPIRED", 0, (), ()),
        ("TAKE", "NOT_FILLED", None, (), ()),
    ],
)
def test_a_call_is_judged_by_what_following_it_came_to(action, result, r, worked, failed):
    lesson = learned(action=action, result=result, r=r).lesson

    assert (lesson.what_worked, lesson.what_failed, lesson.r) == (worked, failed, r)


def test_a_signal_with_no_card_leaves_nothing():
    assert lessons_from(graded(a_signal()), card_view([])) == []


@pytest.mark.parametrize(("strategy", "count"), [("sample_alert", 0), ("breakout", 1)])
def test_the_sample_alert_leaves_no_lesson_and_no_row_in_the_scorecard(strategy, count):
    signal = a_signal(strategy=strategy)
    events = [admitted(signal), recommended(signal), graded(signal)]

    assert len(lessons_from(events[-1], card_view(events[:-1]))) == count
    assert len(ideas_in(events)) == count


def test_a_lesson_is_the_same_whatever_the_trader_did():
    made = recommended()
    trails = [made], [made, decided(made, "TAKE")], [made, decided(made, "PASS")]

    lessons = {lessons_from(graded(made.signal), card_view(trail))[0] for trail in trails}

    assert len(lessons) == 1


@pytest.mark.parametrize(
    ("fields", "ticker", "kind"),
    [
        ({}, "ES", "cta_scanner"),
        ({"asset": "future"}, "future:ES", "cta_scanner"),
        ({"foreign_venue": "LSE"}, "LSE:ES", "cta_scanner"),
        ({"override": Override(by=TRADER)}, "ES", "review"),
    ],
)
def test_a_lesson_is_filed_under_what_it_is_really_about(fields, ticker, kind):
    assert learned(a_signal("ES", **fields)).trails == (
        "sig_ES",
        f"@lessons/ticker/{ticker}",
        f"@lessons/kind/{kind}",
    )


def test_a_lessons_size_limits_are_enforced():
    long = "word " * 500
    texts = dict.fromkeys(("predicted", "actual", "why"), long)
    lists = dict.fromkeys(("what_worked", "what_failed", "lessons"), (long,) * 9)

    lesson = Lesson(known_at=NOW, ticker="AMD", kind="earnings", **texts | lists)

    assert [len(getattr(lesson, name)) for name in lists] == [2, 3, 3]
    assert max(map(len, (lesson.predicted, lesson.actual, *lesson.lessons))) <= MAX_LINE_CHARS
    assert len(lesson.why) <= MAX_WHY_CHARS
    assert msgspec.json.decode(msgspec.json.encode(lesson), type=Lesson) == lesson
