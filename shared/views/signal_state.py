"""A signal's state, folded from its trail."""

from collections.abc import Sequence
from functools import reduce

from shared.events.alerts import AlertRefused, BreakerReceived, ExitReceived, Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import DeadLetterClosed, DeadLetterEvent
from shared.events.decisions import CardExpired, DecisionMade
from shared.events.notices import ExitMatched, SignalExpired
from shared.events.posts import CardPosted, PromptPosted
from shared.events.recommendations import RecommendationMade
from shared.events.requests import ReviewRequested
from shared.events.verdicts import (
    BreakerStored,
    SignalAdmitted,
    SignalRejected,
    SignalVerdict,
    WhaleRouted,
)
from shared.events.whales import WhaleConfirmed, WhaleExpired, WhaleMerged, WhalePrompted

PAST_TENSE = {"TAKE": "taken", "PASS": "passed"}

_STATES: dict[type[Event], str] = {
    SignalReceived: "received",
    BreakerReceived: "received",
    ExitReceived: "received",
    AlertRefused: "refused",
    SignalRejected: "rejected",
    WhaleRouted: "routed",
    BreakerStored: "stored",
    SignalAdmitted: "admitted",
    RecommendationMade: "recommended",
    CardPosted: "carded",
    SignalExpired: "expired",
    ReviewRequested: "received",
    WhalePrompted: "prompted",
    WhaleMerged: "merged",
    WhaleConfirmed: "confirmed",
    WhaleExpired: "expired",
}
_STATE_NAMES = {
    "routed": "waiting",
    "prompted": "to confirm",
    "admitted": "evaluating",
    "recommended": "not posted",
    "carded": "open",
    "dead-lettered": "given up",
}
_PAST_THE_GATES = ("admitted", "recommended", "carded")
_ANSWERED = ("watching", "decided")
# Each worker that advances a signal, and the states in which a signal waits for it.
_AWAITED_IN = {
    "ingestor": ("received",),
    "gatekeeper": ("received",),
    "context": ("admitted",),
    "committee": ("admitted",),
    "discord-publisher": ("recommended", "prompted"),
    "trade-alerts": ("received",),
    "whale-timer": ("routed", "prompted"),
}


def state_of(trail: Sequence[Event]) -> str | None:
    """The last stage that a signal reached; None for a trail that is not a signal's."""
    own = (event for event in trail if event.subject == trail[0].subject)  # Not its reviews.
    return reduce(next_state, own, None)


def signal_in(trail: Sequence[Event]) -> Signal | None:
    """The trade idea that a trail is about, if it is about one."""
    return next((e.signal for e in trail if isinstance(e, SignalReceived | SignalVerdict)), None)


def show_state(trail: Sequence[Event]) -> str | None:
    """The state to display: `taken` or `passed` in place of `decided`."""
    if (state := state_of(trail)) != "decided":
        return state
    own = [e for e in trail if isinstance(e, DecisionMade) and e.subject == trail[0].subject]
    return PAST_TENSE[own[-1].request.decision]


def state_name(state: str) -> str:
    """A state in a trader's words."""
    return _STATE_NAMES.get(state, state)


def next_state(state: str | None, event: Event) -> str | None:
    if isinstance(event, DeadLetterEvent):
        return _after_dead_letter(state, event)
    if isinstance(event, PromptPosted) and state == "retried":
        return "prompted"
    if isinstance(event, DecisionMade):
        return "watching" if event.request.decision == "WATCHING" else "decided"
    if isinstance(event, ExitMatched):
        return "attached" if event.trade_ids else "unmatched"
    if isinstance(event, CardExpired):
        return "expired"
    is_revision = isinstance(event, RecommendationMade) and event.revision > 1
    if is_revision and state in ("recommended", "carded"):
        return state  # A revision does not change the card's state.
    new = _STATES.get(type(event))
    if new is None or state in _ANSWERED or (state == "expired" and new == "carded"):
        return state  # An outcome is final, whatever is posted after it.
    if state in _PAST_THE_GATES and new in ("received", "rejected"):
        return state  # If its alert is added again and rejected, its card is kept.
    return new


def _after_dead_letter(state: str | None, letter: DeadLetterEvent) -> str | None:
    """A failed side step, such as a chart, an edit or a grade, leaves a signal where it was."""
    if letter.worker not in _AWAITED_IN:
        return state
    if isinstance(letter, DeadLetterClosed):
        return "retried" if letter.retried and state == "dead-lettered" else state
    return "dead-lettered" if state in (None, "retried", *_AWAITED_IN[letter.worker]) else state
