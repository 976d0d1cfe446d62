"""Pure rules for a study: which data is visible when, and how replies are validated."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import count

from services.earnings.reply_types import Plan, PredictionReply, Query, Review
from shared.events.base import Event
from shared.events.earnings_studies import EARNINGS, Move, Prediction, QuarterPredicted, Release
from shared.events.lessons import MAX_LINES, Lesson, LessonPoint
from shared.llm.citations import Statement, checked_points, cited, plain_words
from shared.trading.hours import new_york_date, next_close
from shared.views.earnings_study import FLAT_PCT, Quarter, show_forecast, show_pct
from shared.views.lessons import show_point

MAX_TIERS = 3
MAX_SOURCES = 3  # In a tier.
MAX_WHY_POINTS = 3
MAX_MOVE_PCT = 100
FIRST_RETRY, LONGEST_RETRY = timedelta(hours=1), timedelta(days=1)

_CONTRADICTIONS = {("long", "down"), ("short", "up")}


def feedback_before(release: Release, quarters: Iterable[Quarter]) -> tuple[Lesson, ...]:
    """Return the lessons from earlier quarters that were known by the filing, oldest first."""
    filed = release.accepted_at
    lessons = (each.feedback for each in quarters if each.release.accepted_at < filed)
    return tuple(each for each in lessons if each and each.known_at <= filed)


def original_of(release: Release, others: Iterable[Release]) -> Release | None:
    """Return an earlier filing with the same price move, so that the move is not counted twice."""
    close = next_close(release.accepted_at)
    earlier = (each for each in others if each.accepted_at < release.accepted_at)
    return next((each for each in earlier if next_close(each.accepted_at) == close), None)


def normalize_plan(plan: Plan) -> Plan:
    """Apply the plan's size limits, make its keys unique, and remove the model's figures."""
    questions: dict[str, Query] = {}
    for each in plan.questions:
        stem = _slug(each.output_key) or "data"
        keys = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        key = next(key for key in keys if key not in questions)
        tiers = [names[:MAX_SOURCES] for tier in each.fetch if (names := source_names(tier))]
        questions[key] = Query(plain_words(each.question), key, tuple(tiers[:MAX_TIERS]))
    return Plan(tuple(questions.values()))


def source_names(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_slug, written))))


def prediction_from(
    reply: PredictionReply, shown: Sequence[Statement], model: str
) -> Prediction | str:
    """Return the prediction, or why it is invalid. A fall may be written without its sign."""
    if not abs(reply.move_pct) <= MAX_MOVE_PCT:
        return f"the predictor's move is over {MAX_MOVE_PCT}%"
    if _contradicts_itself(reply):
        return "the predictor's call contradicts itself"
    points = checked_points(reply.reasons, shown)
    return Prediction(
        signal=reply.signal,
        direction=reply.direction,
        move_pct=round(-abs(reply.move_pct) if reply.direction == "down" else reply.move_pct, 2),
        confidence=reply.confidence,
        reasons=tuple(map(show_point, points)),
        points=points,
        removed=sum(not cited(each.facts, shown) for each in reply.reasons),
        model=model,
    )


def _contradicts_itself(reply: PredictionReply) -> bool:
    return (
        (reply.signal, reply.direction) in _CONTRADICTIONS
        or (reply.direction == "up" and reply.move_pct < 0)
        or (reply.direction == "flat" and abs(reply.move_pct) > FLAT_PCT)
    )


def feedback_from(
    review: Review,
    shown: Sequence[Statement],
    ticker: str,
    prediction: Prediction,
    move: Move,
    end: datetime,
) -> Lesson:
    """Build a lesson from the computed comparison and the points of the learner's review."""
    written = {
        "what_worked": review.what_worked,
        "what_failed": review.what_failed,
        "why": review.why,
        "lessons": review.predictor_lessons,
        "planner_lessons": review.planner_lessons,
    }
    points = {
        part: checked_points(each, shown)[: MAX_LINES.get(part, MAX_WHY_POINTS)]
        for part, each in written.items()
    }

    def opinions(part: str) -> tuple[str, ...]:
        return tuple(each.inference for each in points[part] if each.inference)

    return Lesson(
        known_at=end,
        ticker=ticker,
        kind=EARNINGS,
        predicted=show_prediction(prediction),
        actual=show_move(move),
        what_worked=opinions("what_worked"),
        what_failed=opinions("what_failed"),
        why=" ".join(opinions("why")),
        lessons=opinions("lessons"),
        planner_lessons=opinions("planner_lessons"),
        points=tuple(LessonPoint(part, each) for part in points for each in points[part]),
    )


def show_prediction(call: Prediction) -> str:
    return f"{call.signal}, {show_forecast(call)}, {call.confidence} confidence"


def show_move(move: Move) -> str:
    return f"{show_pct(move.pct)} from the close of {move.from_day} to that of {move.to_day}"


def release_date(release: Release) -> str:
    return str(new_york_date(release.accepted_at))


def attribution_time(release: Release, after_days: float) -> datetime:
    filed = release.accepted_at
    return max(filed + timedelta(days=after_days), next_close(filed))


def window_end(
    release: Release, move: Move, following: Release | None, after_days: float, now: datetime
) -> datetime:
    """Return the learner's cutoff. It precedes the next release, which will read this lesson."""
    ends = [now, attribution_time(release, after_days)]
    ends += [following.accepted_at - timedelta(seconds=1)] if following else []
    return max(move.known_at, min(ends))


def is_waiting(
    release: Release, trail: Iterable[Event], following: Release | None, now: datetime
) -> bool:
    """Whether an attribution is not yet due. A later release ends the wait early."""
    for event in trail:
        if isinstance(event, QuarterPredicted) and event.release.accession == release.accession:
            return event.attribute_at is not None and now < event.attribute_at and not following
    return False


def next_retry(first_due: datetime, now: datetime) -> datetime:
    return now + min(LONGEST_RETRY, max(FIRST_RETRY, now - first_due))


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
