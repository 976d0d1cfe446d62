"""The `lessons` stream: predictions compared with outcomes, for later decisions."""

from typing import Literal

from msgspec.structs import force_setattr

from shared.events.base import Record, SubjectEvent, Time
from shared.events.citations import Point
from shared.formats.text import clip

MAX_LINE_CHARS = 160
MAX_WHY_CHARS = 320
MAX_LINES = {"what_worked": 2, "what_failed": 3, "lessons": 3, "planner_lessons": 3}


def ticker_trail(ticker: str) -> str:
    return f"@lessons/ticker/{ticker}"


def kind_trail(kind: str) -> str:
    return f"@lessons/kind/{kind}"


class LessonPoint(Record, frozen=True):
    """One point of a model's review, and the field of `Lesson` that holds its inference."""

    part: str
    point: Point


class Lesson(Record, frozen=True, kw_only=True):
    """A short note, truncated to its limits when it is created.

    Every seat may read it, so it holds no position and no decision of the trader's.
    """

    known_at: Time  # It is visible only from then.
    ticker: str  # With its venue or asset, unless it is a US stock or index: `future:ES`.
    kind: str  # What prompted the prediction, such as an alert type.
    predicted: str
    actual: str
    what_worked: tuple[str, ...] = ()
    what_failed: tuple[str, ...] = ()
    why: str = ""
    lessons: tuple[str, ...] = ()
    planner_lessons: tuple[str, ...] = ()  # What to look up next time. Only a study has any.
    points: tuple[LessonPoint, ...] = ()  # A study's, with what each cites. Not in older events.
    r: float | None = None  # None for a study, and for a card that was never filled.
    won: bool = False  # As on the scorecard: it reached its first target.
    hold_days: float = 14  # Calendar days.

    def __post_init__(self) -> None:
        force_setattr(self, "predicted", clip(self.predicted, MAX_LINE_CHARS))
        force_setattr(self, "actual", clip(self.actual, MAX_LINE_CHARS))
        force_setattr(self, "why", clip(self.why, MAX_WHY_CHARS))
        for name, most in MAX_LINES.items():
            lines = getattr(self, name)[:most]
            force_setattr(self, name, tuple([clip(line, MAX_LINE_CHARS) for line in lines]))


class TrackRecord(Record, frozen=True, kw_only=True):
    """How the graded cards of one ticker or kind came out, whatever their call was."""

    of: str
    count: int  # At least one. Cards that were never filled are left out.
    wins: int
    mean_r: float
    too_few: bool  # Cards, or independent blocks of time.
    known_at: Time  # The record is as of then.
    low_r: float | None = None  # The mean's 95% interval, unless there are too few.
    high_r: float | None = None


class CallRecord(Record, frozen=True, kw_only=True):
    """How the graded cards with one call came out, in R on the underlying."""

    action: str
    conviction: str | None  # None for any.
    is_own_strategy: bool  # If not, it is of every strategy's cards.
    count: int  # Cards that were never filled are left out.
    mean_r: float | None = None  # With its 95% interval, unless there are too few.
    low_r: float | None = None
    high_r: float | None = None


class TakesRecord(Record, frozen=True, kw_only=True):
    """What the committee's TAKEs of one strategy made over its other cards, in R a trade."""

    verdict: Literal["too few", "better", "not better", "worse"]
    takes: int
    others: int
    difference_r: float | None = None  # With its 95% interval, unless there are too few.
    low_r: float | None = None
    high_r: float | None = None

    @property
    def shows_no_edge(self) -> bool:
        return self.verdict in ("not better", "worse")


class PastOutcomes(Record, frozen=True, kw_only=True):
    """What earlier outcomes have to say about a signal."""

    on_ticker: TrackRecord | None = None
    on_kind: TrackRecord | None = None  # Only in older events.
    notes: tuple[Lesson, ...] = ()  # Newest first.
    # The call is not known yet, so these cover all that have a grade. The first that fits applies.
    calls: tuple[CallRecord, ...] = ()
    takes: TakesRecord | None = None  # None in older events, and with a problem.
    problem: str | None = None  # Why the grades could not be read.


class LessonLearned(SubjectEvent, frozen=True, kw_only=True, tag="lesson.learned.v1"):
    """A lesson was recorded from an outcome."""

    stream = "lessons"

    lesson: Lesson

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, ticker_trail(self.lesson.ticker), kind_trail(self.lesson.kind))
