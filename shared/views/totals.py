"""Counters over all of history, for Prometheus and Set-up. Every key is from a fixed set."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from shared.events.alerts import AlertRefused, AlertStored, ExitReceived
from shared.events.base import Event
from shared.events.decisions import CardExpired, DecisionMade, DecisionRefused
from shared.events.model_calls import CallFinished
from shared.events.verdicts import BreakerStored, SignalAdmitted, SignalRejected, WhaleRouted
from shared.views.scorecard_sections import GATES

_OUTCOMES: dict[type[Event], str] = {
    AlertRefused: "refused",
    ExitReceived: "exit",
    SignalAdmitted: "admitted",
    WhaleRouted: "routed",
    BreakerStored: "stored",
}


def _zeros(keys: Iterable[str]) -> Any:
    """Each counter starts at zero, or Prometheus would not see its first increase."""
    return msgspec.field(default_factory=dict.fromkeys(keys, 0).copy)


class Totals(msgspec.Struct):
    outcomes: dict[str, int] = _zeros(_OUTCOMES.values())  # Of the alerts that no gate rejected.
    rejected: dict[str, int] = _zeros(GATES)
    decisions: dict[str, int] = _zeros(("take", "pass", "watching", "expired", "refused"))
    calls: dict[str, int] = _zeros(("ok", "failed"))
    usd: float = 0.0
    first_alert_at: datetime | None = None  # Of the first that came from outside, and was read.


def evolve(totals: Totals | None, event: Event) -> Totals:
    totals = totals or Totals()
    totals.first_alert_at = totals.first_alert_at or _outside_alert_at(event)
    match event:
        case AlertRefused() if event.receipt.origin == "review":
            pass
        case SignalRejected():
            gate = event.gate if event.gate in GATES else "other"
            totals.rejected[gate] = totals.rejected.get(gate, 0) + 1
        case DecisionMade():
            totals.decisions[event.request.decision.lower()] += 1
        case DecisionRefused():
            totals.decisions["refused"] += 1
        case CardExpired():
            totals.decisions["expired"] += 1
        case CallFinished():
            totals.calls["ok" if event.outcome == "ok" else "failed"] += 1
            totals.usd += event.counted_usd or 0
        case _ if outcome := _OUTCOMES.get(type(event)):
            totals.outcomes[outcome] += 1
    return totals


def _outside_alert_at(event: Event) -> datetime | None:
    if not isinstance(event, AlertStored) or isinstance(event, AlertRefused):
        return None
    return event.at if event.receipt.origin in ("webhook", "poll") else None
