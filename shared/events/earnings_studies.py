"""The `studies` stream: the prediction and the actual move for each earnings release."""

from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from shared.events.base import TIMERS_TRAIL, Event, Record, Requester, Time
from shared.events.citations import Point
from shared.events.lessons import Lesson

EARNINGS = "earnings"  # The kind of job and of lesson, the worker, and its notices' topic.
ACCESSION_PATTERN = r"\A[0-9]{10}-[0-9]{2}-[0-9]{6}\Z"

Timing = Literal["before_open", "during_day", "after_close", "closed_day"]
MoveDirection = Literal["up", "down", "flat"]


def study_trail(ticker: str) -> str:
    """The trail of one ticker's quarters, without their bundles, which are large."""
    return f"@study/{ticker}"


def bundle_trail(ticker: str, accession: str) -> str:
    return f"@bundle/{ticker}/{accession}"


class StudyArguments(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    ticker: Annotated[str, Meta(min_length=1, max_length=12)]
    live: bool = False  # The newest release, to be attributed on a timer.
    accession: Annotated[str, Meta(pattern=ACCESSION_PATTERN)] | None = None  # Only that one.
    quarters: Annotated[int, Meta(ge=1, le=40)] | None = None  # None: as the rules say.
    by: Requester | None = None


class Release(Record, frozen=True, kw_only=True):
    """A company's earnings 8-K."""

    ticker: str
    accession: str
    accepted_at: Time  # From the filing's own header.


class Move(Record, frozen=True, kw_only=True):
    """From the last close before a release to the first one after it."""

    timing: Timing
    from_day: date
    from_close: float
    to_day: date
    to_close: float
    pct: float
    known_at: Time
    source: str


class Prediction(Record, frozen=True, kw_only=True):
    """A model's prediction for a release."""

    signal: Literal["long", "short", "hold"]
    direction: MoveDirection
    move_pct: float  # Signed. A forecast, never shown as a fact.
    confidence: Literal["high", "medium", "low"]
    reasons: tuple[str, ...] = ()  # The points as text. In older events, the model's own words.
    points: tuple[Point, ...] = ()
    removed: int = msgspec.field(default=0, name="struck")  # Reasons that rested on no fact.
    model: str


class QuarterEvent(Event, frozen=True, kw_only=True):
    stream = "studies"

    release: Release

    @property
    def subject(self) -> str:
        return study_trail(self.release.ticker)


class QuarterMeasured(QuarterEvent, frozen=True, kw_only=True, tag="quarter.measured.v1"):
    """The price move at a release was measured. No model is needed."""

    move: Move


class QuarterSkipped(QuarterEvent, frozen=True, kw_only=True, tag="quarter.skipped.v1"):
    """A quarter could not be finished. A later run tries again."""

    reason: str


class BundleAssembled(QuarterEvent, frozen=True, kw_only=True, tag="bundle.assembled.v1"):
    """The planner's plan, and all that the predictor was then shown."""

    plan: dict[str, Any]
    bundle: dict[str, Any]  # It names its own version.

    @property
    def subject(self) -> str:
        return bundle_trail(self.release.ticker, self.release.accession)


class QuarterPredicted(QuarterEvent, frozen=True, kw_only=True, tag="quarter.predicted.v1"):
    """A release's move was predicted. Each is predicted only once."""

    prediction: Prediction
    live: bool = False  # Made before the move was known, so the model cannot have remembered it.
    attribute_at: Time | None = None  # When its timer is due, if it was given one.


class QuarterAttributed(QuarterEvent, frozen=True, kw_only=True, tag="quarter.attributed.v1"):
    """A prediction was compared with the actual move, which finishes its quarter."""

    prediction: Prediction
    move: Move
    feedback: Lesson


class AttributionDue(QuarterEvent, frozen=True, kw_only=True, tag="attribution.due.v1"):
    """A timer: a live prediction is old enough to learn from."""

    subject = TIMERS_TRAIL


class FilingsDue(Event, frozen=True, kw_only=True, tag="filings.due.v1"):
    """A timer: check whether a held or listed ticker has filed its earnings."""

    stream = "studies"
    subject = TIMERS_TRAIL
