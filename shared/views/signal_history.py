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
from shared.events.verdicts import (
    BreakerStored,
    SignalAdmitted,
    SignalRejected,
    SignalVerdict,
    WhaleRouted,
)
from shared.events.whales import WhaleConfirmed, WhaleExpired, WhaleMerged
from shared.formats.text import one_line
from shared.views.event_text import describe_event
from shared.views.signal_state import PAST_TENSE, next_state

PAGE_ROWS = 50
STATUSES = (
    *("carded", "watching", "taken", "passed", "expired", "rejected", "refused"),
    *("prompted", "confirmed", "merged", "stored", "attached", "unmatched", "dead-lettered"),
)

_OPEN = ("recommended", "carded", "watching", "prompted")
_UPDATES_IN_ANY_STATE = (RecommendationMade, SignalGraded, GradePending)
_STALLED = ("dead-lettered", "retried")  # A card that Discord refused stays open on the desk.
_SIDES = {"BULLISH": "bullish long", "BEARISH": "bearish short"}


class Row(msgspec.Struct, array_like=True, gc=False):
    id: str
    at: datetime
    state: str = ""
    ticker: str = ""
    direction: str = ""
    alert_type: str = ""
    strategy: str = ""
    gate: str = ""  # The one that rejected it, or `routing`, or `passed`.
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
    def words(self) -> str:
        """The text that a search looks through, in lower case."""
        names = (self.id, self.ticker, _SIDES.get(self.direction, ""), self.alert_type)
        return " ".join(
            (*names, self.strategy, self.status, self.reason, self.excerpt, self.result)
        ).lower()

    @property
    def symbols(self) -> list[str]:
        """Its ticker, and anything that may be one in an alert that could not be read."""
        return [self.ticker, *re.findall(r"[A-Z0-9.!]+", self.excerpt.upper())]


class Query(NamedTuple):
    text: str = ""
    status: str = ""
    gate: str = ""
    since: datetime | None = None
    ticker: str = ""
    before: str = ""  # A signal's id: only those listed after it.


class Funnel(msgspec.Struct):
    alerts: int = 0
    refused: int = 0
    gates: Counter[str] = msgspec.field(default_factory=Counter)
    outcomes: Counter[str] = msgspec.field(default_factory=Counter)  # Of those admitted.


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


def _copy_signal(row: Row, signal: Signal) -> None:
    row.ticker, row.direction = signal.ticker, signal.direction
    row.alert_type = "review" if signal.override else signal.alert_type
    is_own_idea = signal.override and not signal.override.of
    row.strategy = "" if is_own_idea else signal.strategy_name


def _copy_details(row: Row, event: Event) -> None:
    """Copy the details of the event that changed the row's state."""
    if isinstance(event, SignalReceived | SignalVerdict):
        _copy_signal(row, event.signal)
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
