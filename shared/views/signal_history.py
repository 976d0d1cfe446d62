"""A signal's row in History, folded from its events."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

import msgspec

from shared.events.alerts import AlertRefused, BreakerReceived, ExitReceived, Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import DeadLetterClosed, EntryDeadLettered
from shared.events.decisions import DecisionMade
from shared.events.notices import ExitMatched, SignalExpired
from shared.events.outcomes import GradePending, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.requests import ReviewRequested
from shared.events.verdicts import (
    BreakerStored,
    SignalAdmitted,
    SignalRejected,
    SignalVerdict,
    WhaleRouted,
)
from shared.events.whales import WhaleConfirmed, WhaleExpired, WhaleMerged
from shared.formats.names import plain_name, plain_text
from shared.formats.text import capital, one_line
from shared.formats.times import show_time
from shared.trading.tickers import normalize_ticker
from shared.views.event_text import describe_event
from shared.views.scorecard_numbers import show_r
from shared.views.signal_state import PAST_TENSE, next_state, state_name

PAGE_ROWS = 50
STATUSES = (
    *("carded", "watching", "taken", "passed", "expired", "rejected", "refused"),
    *("prompted", "confirmed", "merged", "stored", "attached", "unmatched", "dead-lettered"),
)

_OPEN = ("recommended", "carded", "watching", "prompted")
_UPDATES_IN_ANY_STATE = (RecommendationMade, SignalGraded, GradePending)
_STALLED = ("dead-lettered", "retried")  # A card that Discord refused stays open on the desk.
_SIDES = {"BULLISH": "long ▲ bullish", "BEARISH": "short ▼ bearish"}


class Row(msgspec.Struct, array_like=True, gc=False):
    id: str
    at: datetime
    state: str = ""
    ticker: str = ""
    direction: str = ""
    alert_type: str = ""
    strategy: str = ""
    gate: str = "waiting"  # The one that rejected it, or `unread`, `routing` or `passed`.
    # `alert` or `review`. Empty for a confirmed whale alert, since its new signal counts for it.
    counts_as: str = "alert"
    action: str = ""  # The committee's call.
    decision: str = ""
    reason: str = ""
    excerpt: str = ""  # Of an alert that could not be read.
    result: str = ""  # Its grade.
    r: float | None = None
    pending: str = ""  # Why it has none yet.
    is_open: bool = False  # It has a card or a prompt that nothing has closed.

    @property
    def status(self) -> str:
        """Its state, saying which way a decided card went."""
        return PAST_TENSE[self.decision] if self.state == "decided" else self.state

    @property
    def title(self) -> str:
        return self.ticker or ("Circuit breaker" if self.alert_type else "Refused alert")

    @property
    def strategy_label(self) -> str:
        return "" if self.strategy == "custom" else plain_name(self.strategy)

    @property
    def why(self) -> str:
        """What the list says about it."""
        if self.reason:
            return self.reason if self.decision else capital(plain_text(self.reason))
        if self.action:
            return f"The committee said {self.action}"
        if self.state == "prompted":
            return "A whale alert, waiting for your screenshot"
        return "Your own idea" if self.counts_as == "review" and not self.strategy else ""

    @property
    def pending_note(self) -> str:
        return f"Grade pending: {self.pending}" if self.pending and not self.result else ""

    @property
    def words(self) -> str:
        """What a search looks through, in lower case: all that the list shows, and the ids."""
        grade = self.result.replace("_", " ") + ("" if self.r is None else f" {show_r(self.r)}")
        shown = (
            *(show_time(self.at), self.title, _SIDES.get(self.direction, "")),
            *(state_name(self.status), self.strategy_label, self.why),
            *(self.excerpt, self.pending_note, grade),
        )
        stored = (
            *(self.id, self.alert_type, self.strategy, self.status),
            *(self.action, self.decision, self.reason, self.result),
        )
        return " ".join(dict.fromkeys(each.lower() for each in ("", *shown, *stored)))

    @property
    def symbols(self) -> list[str]:
        """Its ticker, and anything that may be one in an alert that could not be read."""
        found = re.findall(r"[A-Z0-9.!]+(?:[-_/][ABC]\b)?", self.excerpt.upper())
        return [*map(normalize_ticker, (self.ticker, *found))]


class Query(NamedTuple):
    text: str = ""
    status: str = ""
    gate: str = ""
    counts_as: str = ""
    since: datetime | None = None
    ticker: str = ""
    before: str = ""  # A signal's id: only those listed after it.


class Funnel(msgspec.Struct):
    """Each of the day's alerts is at one gate. Each admitted alert or review has one outcome."""

    gates: Counter[str] = msgspec.field(default_factory=Counter)
    reviews: int = 0  # Those admitted.
    outcomes: Counter[str] = msgspec.field(default_factory=Counter)


class Today(msgspec.Struct):
    open_ids: list[str]  # Of the cards and prompts that nothing has closed yet, newest first.
    latest: list[Row] = []
    funnel: Funnel = msgspec.field(default_factory=Funnel)
    is_empty: bool = False  # There has never been a signal.


def evolve(row: Row | None, event: Event) -> Row | None:
    """The row after an event about its signal. It is changed in place."""
    state = next_state(row.state if row else None, event)
    if event.subject.startswith("@") or not state:
        return row
    if row is None and _is_review_request(event):
        return None  # A review is listed once it is accepted. Whoever asked is given any refusal.
    row = row or Row(event.subject, event.at)
    if state != row.state or isinstance(event, _UPDATES_IN_ANY_STATE):
        row.state = state
        _copy_details(row, event)
    if state not in _STALLED:
        row.is_open = state in _OPEN
    return row


def restore_decision(row: Row | None, event: Event) -> Row | None:
    """Apply a decision that was lost from its stream, often with the rest of its signal."""
    if row is None and isinstance(event, DecisionMade):
        row = Row(event.subject, event.card.made_at, gate="passed", action=event.card.action)
        _copy_signal(row, event.card.signal)
    return evolve(row, event)


def _is_review_request(event: Event) -> bool:
    is_refusal = isinstance(event, AlertRefused) and event.receipt.origin == "review"
    return is_refusal or isinstance(event, ReviewRequested)


def _copy_signal(row: Row, signal: Signal) -> None:
    row.counts_as = "review" if signal.override else "alert"
    row.ticker, row.direction = signal.ticker, signal.direction
    row.alert_type = "review" if signal.override else signal.alert_type
    is_own_idea = signal.override and not signal.override.of
    row.strategy = "" if is_own_idea else signal.strategy_name


def _copy_details(row: Row, event: Event) -> None:
    """Copy the details of the event that changed the row's state."""
    if isinstance(event, SignalReceived | SignalVerdict):
        _copy_signal(row, event.signal)
    if isinstance(event, WhaleConfirmed):
        row.counts_as = ""
    match event:
        case BreakerReceived() | BreakerStored():
            row.alert_type, row.gate = "circuit_breaker", "routing"
            row.reason = event.breaker.trigger
        case ExitReceived(exit=alert):
            row.ticker, row.strategy = alert.ticker, alert.strategy or ""
            row.alert_type, row.gate, row.reason = "exit", "routing", describe_event(event)
        case WhaleRouted():
            row.gate = "routing"
        case AlertRefused():
            row.gate = "unread"
            row.reason, row.excerpt = event.reason, one_line(event.receipt.body, 200)
        case SignalRejected():
            row.gate, row.reason = event.gate, event.reason
        case SignalAdmitted():
            row.gate, row.reason = "passed", ""
        case RecommendationMade():
            row.action = event.action
        case SignalGraded():
            row.result, row.r = event.grade.result, event.grade.r
        case GradePending():
            row.pending = event.reason
        case DecisionMade():
            row.decision = event.request.decision
            row.reason = one_line(event.request.reason or "", 200)
        case (
            SignalExpired()
            | ExitMatched()
            | EntryDeadLettered()
            | DeadLetterClosed()
            | WhaleMerged()
            | WhaleConfirmed()
            | WhaleExpired()
        ):
            row.reason = describe_event(event)
