"""A short row for every signal, folded from history: what is searched and counted."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice, takewhile
from typing import NamedTuple

import msgspec

from shared.events.alerts import AlertRefused, BreakerReceived, Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import DeadLetterClosed, EntryDeadLettered
from shared.events.decisions import DecisionMade
from shared.events.notices import SignalExpired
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
    *("prompted", "confirmed", "merged", "stored", "dead-lettered"),
)

_OPEN = ("recommended", "carded", "watching", "prompted")
_NEWS_IN_ANY_STATE = (RecommendationMade, SignalGraded, GradePending)
_STALLED = ("dead-lettered", "retried")  # A card that Discord refused is needed here all the more.
_SIDES = {"BULLISH": "bullish long", "BEARISH": "bearish short"}


class Row(msgspec.Struct, gc=False):
    id: str
    at: datetime
    state: str = "received"
    ticker: str = ""
    direction: str = ""
    alert_type: str = ""
    gate: str = ""  # The one that rejected it, or `routing`, or `passed`.
    action: str = ""  # The committee's call.
    decision: str = ""
    reason: str = ""
    excerpt: str = ""  # Of an alert that could not be read.
    result: str = ""  # Its grade.
    r: float | None = None
    pending: str = ""  # Why it has none yet.
    words: str = ""  # All that a search looks through, in lower case.

    @property
    def status(self) -> str:
        """Its state, saying which way a decided card went."""
        return PAST_TENSE[self.decision] if self.state == "decided" else self.state


class Query(NamedTuple):
    text: str = ""
    status: str = ""
    gate: str = ""
    since: datetime | None = None


class Funnel(NamedTuple):
    alerts: int
    refused: int
    gates: Counter[str]
    outcomes: Counter[str]  # Of those admitted.


class SignalHistory:
    def __init__(self) -> None:
        self._rows: dict[str, Row] = {}  # Oldest first.
        self._open: dict[str, Row] = {}
        self._tickers: set[str] = set()

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, signal_id: str) -> bool:
        return signal_id in self._rows

    def note(self, event: Event) -> None:
        subject = event.subject
        row = self._rows.get(subject)
        if subject.startswith("@") or not (state := next_state(row.state if row else None, event)):
            return
        if row is None:
            row = self._rows[subject] = Row(subject, event.at)
        if state != row.state or not row.words or isinstance(event, _NEWS_IN_ANY_STATE):
            row.state = state
            _fill_in(row, event)
            parts = (row.id, row.ticker, _SIDES.get(row.direction, ""), row.alert_type, row.status)
            row.words = " ".join((*parts, row.reason, row.excerpt, row.result)).lower()
            self._tickers.add(row.ticker)
        if state in _OPEN:
            self._open[subject] = row
        elif state not in _STALLED:
            self._open.pop(subject, None)

    def apply_recovered(self, decisions: Sequence[DecisionMade]) -> None:
        """Decisions that were lost from their stream, often with the rest of their signal."""
        unlisted = {each.subject: each for each in decisions if each.subject not in self._rows}
        for subject, decision in unlisted.items():
            row = self._rows[subject] = Row(subject, decision.card.made_at, gate="passed")
            _name(row, decision.card.signal)
            row.action = decision.card.action
        if unlisted:
            self._rows = dict(sorted(self._rows.items(), key=lambda pair: pair[1].at))
        for decision in decisions:
            self.note(decision)

    def keep_newest(self, count: int) -> int:
        """Forget the other rows, and return how many they were."""
        older = list(islice(self._rows, max(0, len(self._rows) - count)))
        for subject in older:
            del self._rows[subject]
            self._open.pop(subject, None)
        return len(older)

    def open_ids(self) -> list[str]:
        """The cards and prompts that nothing has closed yet, newest first."""
        return list(reversed(self._open))

    def open_cards(self) -> int:
        return sum(bool(row.action) for row in self._open.values())

    def search(self, query: Query, page: int = 1) -> tuple[list[Row], int]:
        """A page of the rows that match, newest first, and how many match in all."""
        rows = list(self._newest_first(query.since))
        for word in query.text.lower().split():
            rows = [row for row in rows if word in row.words]
            if (ticker := word.upper()) in self._tickers:  # Or T and F would match every row.
                rows = [row for row in rows if ticker in (row.ticker, *_tokens(row.excerpt))]
        if query.gate:
            rows = [row for row in rows if row.gate == query.gate]
        if query.status:
            rows = [row for row in rows if row.status == query.status]
        return rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS], len(rows)

    def funnel(self, since: datetime) -> Funnel:
        rows = list(self._newest_first(since))
        return Funnel(
            alerts=len(rows),
            refused=sum(row.state == "refused" for row in rows),
            gates=Counter(row.gate for row in rows),
            outcomes=Counter(row.status for row in rows if row.gate == "passed"),
        )

    def _newest_first(self, since: datetime | None) -> Iterator[Row]:
        rows = reversed(self._rows.values())
        return takewhile(lambda row: row.at >= since, rows) if since else rows


def _tokens(text: str) -> list[str]:
    return re.findall(r"[A-Z0-9.!]+", text.upper()) if text else []


def _name(row: Row, signal: Signal) -> None:
    row.ticker, row.direction = signal.ticker, signal.direction
    row.alert_type = "review" if signal.override else signal.alert_type


def _fill_in(row: Row, event: Event) -> None:
    """Take in what the event that changed a row's state has to say."""
    if isinstance(event, SignalReceived | SignalVerdict):
        _name(row, event.signal)
    match event:
        case BreakerReceived() | BreakerStored():
            row.alert_type, row.gate = "circuit_breaker", "routing"
            row.reason = event.breaker.trigger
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
            | EntryDeadLettered()
            | DeadLetterClosed()
            | WhaleMerged()
            | WhaleConfirmed()
            | WhaleExpired()
        ):
            row.reason = describe_event(event)
