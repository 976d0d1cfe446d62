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
from shared.events.options import Contract, Kind

TRACKED_TRAIL = "@tracked"

Result = Literal["BIG_WIN", "WIN", "LOSS", "EXPIRED", "NOT_FILLED"]
WINS: tuple[Result, ...] = ("WIN", "BIG_WIN")  # It reached its first target.
# Still running; or it lacks its card, bars, finer bars, levels or trusted prices; or we failed.
PendingKind = Literal["open", "card", "bars", "coarse", "levels", "prices", "error"]
Basis = Literal["quoted", "modelled"]  # Quoted if both the entry and the exit had a quote nearby.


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


class OptionGrade(Record, frozen=True, kw_only=True):
    """What one contract of a card's structure made, from the underlying's fill to its exit."""

    kind: Kind
    name: str  # As on the card: `Mar 20 600/602 call spread`.
    legs: tuple[str, ...]  # OCC symbols, the long one first.
    choice: int  # Which of the card's structures, from 1.
    basis: Basis
    entered_at: Time
    closed_at: Time  # The settlement, if it expired first.
    entry: float  # For one share, at the bid or the ask. Negative for a credit spread.
    exit: float
    profit_usd: float  # After the spread and fees. The next four add up to it.
    direction_usd: float
    time_usd: float
    volatility_usd: float
    spread_usd: float  # With the fees.
    fees_usd: float
    notes: tuple[str, ...] = ()  # Where each price came from, and what was assumed.


class SignalGraded(FullSignalEvent, frozen=True, kw_only=True, tag="signal.graded.v1"):
    """A signal got its final grade. It gets only one."""

    stream = "outcomes"

    grade: Grade
    option: OptionGrade | None = None  # Only for a filled card with a structure.
    option_problem: str | None = None  # Why such a card has no option grade.


class BaselineMeasured(SignalEvent, frozen=True, kw_only=True, tag="baseline.measured.v1"):
    """What a graded signal's trade made when it was entered at random times instead."""

    stream = "outcomes"

    r: float  # The mean of the entries.
    entries: int
    known_at: Time  # When the last of them had run its time.


class GradePending(SignalEvent, frozen=True, kw_only=True, tag="grade.pending.v1"):
    """A signal cannot be graded yet. Recorded whenever the reason changes."""

    stream = "outcomes"

    reason: str
    kind: PendingKind = "open"
    since: Time | None = None  # When this kind of reason began, if that was before `at`.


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


def quotes_trail(signal_id: str) -> str:
    return f"@quotes/{signal_id}"


class OptionQuotesEvent(SignalEvent, frozen=True, kw_only=True):
    """These are many and change nothing on a card, so they stay off the signal's own trail."""

    stream = "outcomes"

    @property
    def subject(self) -> str:
        return quotes_trail(self.signal_id)


class OptionTracked(OptionQuotesEvent, frozen=True, kw_only=True, tag="option.tracked.v1"):
    """A card's option is to be quoted until a time, for its grade. A later one replaces it."""

    ticker: Ticker
    asset: Asset
    legs: tuple[str, ...]  # OCC symbols.
    levels: Levels
    price: float  # The underlying's at the start. Unless it is the entry, that must be touched.
    every_minutes: int | None  # Between routine quotes. None for once a day, near the close.
    until: Time

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, TRACKED_TRAIL)


class OptionQuoted(OptionQuotesEvent, frozen=True, kw_only=True, tag="option.quoted.v1"):
    """A tracked option's quotes were recorded, as a live source cannot give them later."""

    cause: Literal["entry", "exit", "routine"]
    legs: tuple[Contract, ...]  # Empty if the source had none.
    quoted_at: Time
    price: float | None = None  # The underlying's at that time, if the source gave it.


class QuotesDue(Event, frozen=True, kw_only=True, tag="quotes.due.v1"):
    """A timer: check which tracked options need a quote."""

    stream = "outcomes"
    subject = TIMERS_TRAIL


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
