"""The lessons that are relevant to a signal, as of a given time."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from shared.config.rules import fold_name
from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.citations import Point
from shared.events.earnings_studies import EARNINGS
from shared.events.lessons import Lesson, LessonLearned, TrackRecord
from shared.trading.confidence_intervals import MIN_TRADES

MAX_RECENT_LESSONS = 40  # Per ticker or kind, so that a long history is no slower to read.
MAX_NOTES_PER_TRAIL = 2

_STUDY_LABELS = {
    "lessons": "Lesson",
    "why": "Why",
    "what_worked": "Worked",
    "what_failed": "Failed",
    "planner_lessons": "Look up",
}


def ticker_of(signal: Signal) -> str:
    """The key for a signal's lessons. A foreign listing or a future has its own record."""
    if signal.foreign_venue:
        return f"{signal.foreign_venue}:{signal.ticker}"
    is_listed = signal.asset in ("stock", "index")
    return signal.ticker if is_listed else f"{signal.asset}:{signal.ticker}"


def kind_of(signal: Signal) -> str:
    """The declared strategy, else the alert type. The trader's own idea says nothing of either."""
    if signal.override and signal.override.of is None:
        return "review"
    is_declared = signal.declared not in (None, signal.alert_type)
    return _strategy_kind(signal.declared) if is_declared else signal.alert_type


def kinds_named(written: str, declared: Collection[str]) -> list[str]:
    """The kinds that a name may mean, the likeliest first. Its strategy may have been removed."""
    name = written.strip()
    short = re.sub(r"(?i)^strategy\s+", "", name)
    same = [each for n in (name, short) for each in declared if fold_name(each) == fold_name(n)]
    return list(dict.fromkeys([*map(_strategy_kind, same), fold_name(name), _strategy_kind(short)]))


def _strategy_kind(name: str | None) -> str:
    return f"strategy {name}"


def known_by(now: datetime, trail: Iterable[Event]) -> list[Lesson]:
    """The last lessons on a trail whose outcome was known by then."""
    lessons = (event.lesson for event in trail if isinstance(event, LessonLearned))
    return [lesson for lesson in lessons if lesson.known_at <= now][-MAX_RECENT_LESSONS:]


def card_lessons(trail: Iterable[Event]) -> list[Event]:
    """Without a study's lessons, which are about a report and not about a trade."""
    return [
        event
        for event in trail
        if isinstance(event, LessonLearned)
        and (event.lesson.kind != EARNINGS or event.lesson.r is not None)
    ]


def recent_notes(on_ticker: Sequence[Lesson], on_kind: Sequence[Lesson]) -> tuple[Lesson, ...]:
    notes = newest_first(on_ticker)[:MAX_NOTES_PER_TRAIL]
    notes += newest_first(on_kind)[:MAX_NOTES_PER_TRAIL]
    return tuple(newest_first(dict.fromkeys(notes)))


def newest_first(lessons: Iterable[Lesson]) -> list[Lesson]:
    """By when each was known: an old outcome may have been graded late."""
    return sorted(lessons, key=lambda lesson: lesson.known_at, reverse=True)


def show_record(record: TrackRecord) -> str:
    """The win count, and the mean R only if it has a confidence interval."""
    low, high = record.low_r, record.high_r
    if low is None or high is None:
        worth = "too few to judge" if record.count < MIN_TRADES else "too close in time to judge"
    else:
        doubt = ", could be luck" if low <= 0 <= high else ""
        worth = f"mean {record.mean_r:+.2f}R, range {low:+.2f}R to {high:+.2f}R{doubt}"
    return f"won {record.wins} of {record.count} ({worth})"


def show_lesson(lesson: Lesson) -> str:
    """The whole note, on one line."""
    if lesson.kind == EARNINGS and lesson.r is None:
        points = (f"{name}: {show_point(point)}" for name, point in study_points(lesson))
        return " ".join(
            [f"A model predicted: {lesson.predicted}. Actual: {lesson.actual}.", *points]
        )
    parts = {
        "Predicted": [lesson.predicted],
        "Actual": [lesson.actual],
        "Worked": lesson.what_worked,
        "Failed": lesson.what_failed,
        "Why": [lesson.why] if lesson.why else [],
        "Lessons": lesson.lessons,
    }
    return " ".join(f"{name}: {'; '.join(lines)}." for name, lines in parts.items() if lines)


def study_points(lesson: Lesson, *parts: str) -> list[tuple[str, Point]]:
    """A study's points by label, from these parts or from all. An older one's cite nothing."""
    found = []
    for part in parts or _STUDY_LABELS:
        lines = [lesson.why] if part == "why" else getattr(lesson, part)
        points = [each.point for each in lesson.points if each.part == part]
        points = points or [Point((), line) for line in lines if line]
        found += [(_STUDY_LABELS[part], point) for point in points]
    return found


def show_point(point: Point) -> str:
    """Each cited passage or sentence with its source, and then the inference as opinion."""
    facts = []
    for fact in point.facts:
        text = " ".join(fact.text.split())
        text = f"“{text}”" if fact.is_quoted else text
        facts.append(f"{text} ({fact.source})" if fact.source else text)
    return " ".join([*facts, Point((), point.inference).text]).strip()
