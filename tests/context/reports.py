"""What an earnings study leaves behind, so many days before the tests' day."""

from datetime import timedelta

from shared.events.earnings_studies import (
    Move,
    Prediction,
    QuarterAttributed,
    QuarterMeasured,
    Release,
)
from shared.events.lessons import Lesson, LessonLearned
from tests.builders import NOW


def a_move(days_ago, pct):
    known_at = NOW - timedelta(days_ago)
    return Move(
        timing="after_close",
        from_day=known_at.date() - timedelta(1),
        from_close=100,
        to_day=known_at.date(),
        to_close=100 + pct,
        pct=pct,
        known_at=known_at,
        source="test",
    )


def a_lesson(days_ago, **fields):
    usual = {"ticker": "AMD", "kind": "earnings", "predicted": "up", "actual": "down"}
    return Lesson(known_at=NOW - timedelta(days_ago), **usual | fields)


def measured(days_ago, pct):
    return QuarterMeasured(at=NOW, release=_release(days_ago), move=a_move(days_ago, pct))


def attributed(days_ago):
    lesson, release = a_lesson(days_ago), _release(days_ago)
    call = Prediction(signal="long", direction="up", move_pct=4, confidence="low", model="test")
    return (
        QuarterAttributed(
            at=NOW, release=release, prediction=call, move=a_move(days_ago, -2), feedback=lesson
        ),
        LessonLearned(at=NOW, about=f"@study/AMD/{release.accession}", lesson=lesson),
    )


def _release(days_ago):
    accession = f"0000002488-25-{days_ago + 1000:06}"
    return Release(ticker="AMD", accession=accession, accepted_at=NOW - timedelta(days_ago + 1))
