"""The `outcomes` stream: each signal's grade, and the trader's real fills."""

from typing import Literal

from shared.events.alerts import Asset, FullSignalEvent, Hold, Ticker
from shared.events.base import (
    TIMERS_TRAIL,
    Event,
    Price,
    Record,
    Requester,
    SignalEvent,
    SignalId,
    Time,
)

Result = Literal["BIG_WIN", "WIN", "LOSS", "EXPIRED", "NOT_FILLED"]
WINS: tuple[Result, ...] = ("WIN", "BIG_WIN")  # It reached its first target.
# Still running; or it lacks its card, bars, finer bars, levels or trusted prices; or we failed.
PendingKind = Literal["open", "card", "bars", "coarse", "levels", "prices", "error"]


class Levels(Record, frozen=True, kw_only=True):
    """What a signal is graded against, in the prices of its own time."""

    entry: Price
    stop: Price
    targets: tuple[Price, ...]  # One or two, nearest first.
    source: Literal["card", "alert", "atr"]


class Grade(Record, frozen=True, kw_only=True):
    """The underlying's move, never an option's profit."""

    result: Result
    r: float | None  # With a full exit at the first target. None if it was not filled.
    levels: Levels
    known_at: Time  # The close of the bar that made it final.
    starts_at: Time | None = None  # When the trade could first be entered.
    filled_at: Time | None = None  # The start, or the open of the bar that touched the entry.
    exited_at: Time | None = None  # The close of the exit's bar. Older grades have only `known_at`.
    fill: float | None = None  # A future can trade below zero.
    exit: float | None = None
    best_r: float | None = None  # The excursions, from the fill until the grade was final.
    worst_r: float | None = None
    days_held: int | None = None  # Trading days, from the fill to the exit.
    notes: tuple[str, ...] = ()  # Such as that the bars were adjusted for a split.


class SignalGraded(FullSignalEvent, frozen=True, kw_only=True, tag="signal.graded.v1"):
    """A signal got its final grade. It gets only one."""

    stream = "outcomes"

    grade: Grade


class BaselineMeasured(SignalEvent, frozen=True, kw_only=True, tag="baseline.measured.v1"):
    """What a graded signal's trade made when it was entered at random times instead."""

    stream = "outcomes"

    r: float  # The mean of the entries.
    entries: int
    known_at: Time  # When the last of them had run its time.


class GradePending(SignalEvent, frozen=True, kw_only=True, tag="grade.pending.v1"):
    """A signal cannot be graded yet. Recorded only when the kind of reason changes."""

    stream = "outcomes"

    reason: str
    kind: PendingKind = "open"


class GradingDue(Event, frozen=True, kw_only=True, tag="grading.due.v1"):
    """A timer: check whether these signals can be graded."""

    stream = "outcomes"
    subject = TIMERS_TRAIL

    signal_ids: tuple[SignalId, ...]


class RandomEntries(Record, frozen=True, kw_only=True):
    """A graded trade, and the other times at which to enter it."""

    signal_id: SignalId
    ticker: Ticker
    asset: Asset
    hold: Hold
    timeframe: str
    levels: Levels
    times: tuple[Time, ...]  # Earliest first.


class BaselineDue(Event, frozen=True, kw_only=True, tag="baseline.due.v1"):
    """A timer: measure a signal's baseline. It needs no trail, which is archived by then."""

    stream = "outcomes"
    subject = TIMERS_TRAIL

    entries: RandomEntries


class FillRecorded(SignalEvent, frozen=True, kw_only=True, tag="fill.recorded.v1"):
    """The trader recorded their real entry and exit. A later one replaces it."""

    stream = "outcomes"

    by: Requester
    entry: Price
    exit: float | None = None  # None while it is open. An option may go out at zero.
    quantity: float = 1  # Negative if it was sold first.
    multiplier: float = 100  # 1 for shares; a future's point value.

    @property
    def profit_usd(self) -> float | None:
        if self.exit is None:
            return None
        return round((self.exit - self.entry) * self.quantity * self.multiplier, 2)


class ScorecardDue(Event, frozen=True, kw_only=True, tag="scorecard.due.v1"):
    """A timer: a week has ended."""

    stream = "outcomes"
    subject = TIMERS_TRAIL
