"""Counts over all of history, which only ever grow. Every key is from a fixed set."""

from collections import Counter

from shared.events.alerts import AlertRefused
from shared.events.base import Event
from shared.events.decisions import CardExpired, DecisionMade, DecisionRefused
from shared.events.model_calls import CallFinished
from shared.events.verdicts import BreakerStored, SignalAdmitted, SignalRejected, WhaleRouted
from shared.views.scorecard_sections import GATES

_PAST_NO_GATE: dict[type[Event], str] = {
    AlertRefused: "refused",
    SignalAdmitted: "admitted",
    WhaleRouted: "routed",
    BreakerStored: "stored",
}


class Totals:
    """Each count starts at nought, or Prometheus would not see its first rise."""

    def __init__(self) -> None:
        kinds = [(outcome, "") for outcome in _PAST_NO_GATE.values()]
        self.alerts = Counter(dict.fromkeys([*kinds, *(("rejected", gate) for gate in GATES)], 0))
        self.decisions = Counter({"take": 0, "pass": 0, "watching": 0, "expired": 0, "refused": 0})
        self.calls = Counter({"ok": 0, "failed": 0})
        self.usd = 0.0

    def note(self, event: Event) -> None:
        match event:
            case SignalRejected():
                self.alerts["rejected", event.gate if event.gate in GATES else "other"] += 1
            case DecisionMade():
                self.decisions[event.request.decision.lower()] += 1
            case DecisionRefused():
                self.decisions["refused"] += 1
            case CardExpired():
                self.decisions["expired"] += 1
            case CallFinished():
                self.calls["ok" if event.outcome == "ok" else "failed"] += 1
                self.usd += event.counted_usd or 0
            case _ if outcome := _PAST_NO_GATE.get(type(event)):
                self.alerts[outcome, ""] += 1
