"""Sections on the events since the last briefing: alerts, outcomes, violations and spending."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from services.briefing.text import Section, section
from shared.config.rules import LlmRules
from shared.events.alarms import AlarmRaised
from shared.events.alerts import (
    AlertRefused,
    AlertStored,
    BreakerReceived,
    ExitReceived,
    Signal,
    SignalReceived,
)
from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.control import DeskHalted
from shared.events.decisions import DecisionMade
from shared.events.model_calls import CallEvent, CallFinished
from shared.events.notices import ExitMatched, NoticeRequested, SignalExpired
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.replies import ReplyReceived
from shared.events.requests import DecisionRequested, RevisionRequested
from shared.events.verdicts import SignalAdmitted, SignalRejected, WhaleRouted
from shared.formats.text import counted
from shared.formats.times import show_time

STREAMS = (
    "alerts", "verdicts", "recommendations", "notices", "requests", "replies", "decisions",
    "outcomes", "calls", "control", "alarms", "dead",
)  # fmt: skip

_LIMIT_TOPICS = ("cap", "budget", "jobs-budget")  # Each has at most one notice a day.


@dataclass
class Overnight:
    zone: tzinfo
    received: dict[str, str] = field(default_factory=dict)  # Both by signal id.
    states: dict[str, tuple[str, str]] = field(default_factory=dict)  # State and details.
    grades: list[SignalGraded] = field(default_factory=list)
    violation_lines: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    calls: dict[str, CallEvent] = field(default_factory=dict)
    failed_calls: int = 0

    def add(self, event: Event) -> None:
        for kind, line in _violations(event):
            self.violation_lines[kind].append(f"{self._time(event.at)} {line}")
        if isinstance(event, AlertStored):
            self.received[event.subject] = f"{self._time(event.at)} {_describe_alert(event)}"
        if state := _alert_state(event):
            self.states[event.subject] = state
        match event:
            case SignalGraded():
                self.grades.append(event)
            case CallEvent():  # The finished call replaces its reservation.
                self.calls[event.call_id] = event
                self.failed_calls += isinstance(event, CallFinished) and event.outcome != "ok"

    def _time(self, at: datetime) -> str:
        return show_time(at, zone=self.zone)

    def alerts(self) -> Section:
        states = {each: self.states.get(each, ("waiting", "")) for each in self.received}
        counts = Counter(state for state, _ in states.values())
        lines = [
            f"{self.received[each]}: {state}{details}" for each, (state, details) in states.items()
        ]
        gist = ", ".join(f"{count:,} {state}" for state, count in counts.most_common())
        return section("Alerts", gist or "none", lines)

    def outcomes(self) -> Section:
        if not self.grades:
            return section("Outcomes", "none")
        lines = [
            f"{idea_and_id(each.signal)}: {each.grade.result}"
            + ("" if each.grade.r is None else f", {each.grade.r:+.2f}R")
            for each in self.grades
        ]
        filled = [each.grade.r for each in self.grades if each.grade.r is not None]
        total = f", {sum(filled):+.1f}R on the underlying" if filled else ", none filled"
        caveat = "Taken or not, each is graded on the underlying's move, not an option's profit"
        return section("Outcomes", f"{len(lines):,} graded{total}", [caveat, *lines])

    def violations(self, oversized: Sequence[str], limits: Sequence[str]) -> Section:
        found = {
            "loss limit": list(limits),
            **self.violation_lines,
            "oversized position": list(oversized),
        }
        gist = ", ".join(counted(len(lines), kind) for kind, lines in found.items() if lines)
        # The rarest first, so that a flood of one kind cannot push another off the page.
        lines = [line for lines in sorted(found.values(), key=len) for line in lines]
        return section("Violations", gist or "none", lines)

    def spending(self, rules: LlmRules) -> Section:
        if not self.calls:
            return section("Spending", "no model calls")
        by_model = defaultdict(list)
        for call in self.calls.values():
            by_model[call.model + (", for jobs" if call.job_id else "")].append(call.counted_usd)
        lines = [f"{model}: {_cost(costs)}" for model, costs in by_model.items()]
        lines += [f"{counted(self.failed_calls, 'call')} failed"] if self.failed_calls else []
        lines.append(f"The caps are {rules.daily_calls:,} calls and ${rules.daily_usd:,.2f} a day")
        if any(call.job_id for call in self.calls.values()):
            calls, usd = rules.jobs_daily_calls, rules.jobs_daily_usd
            lines.append(f"Jobs have {calls:,} calls and ${usd:,.2f} a day besides")
        return section("Spending", _cost([call.counted_usd for call in self.calls.values()]), lines)


def idea_and_id(signal: Signal) -> str:
    return f"{signal.named_idea} ({signal.id})"


def _describe_alert(event: AlertStored) -> str:
    if isinstance(event, SignalReceived):
        return idea_and_id(event.signal)
    if isinstance(event, BreakerReceived):
        return f"Circuit breaker {event.breaker.trigger}"
    if isinstance(event, ExitReceived):
        return f"Exit from {event.exit.ticker}"
    return event.subject


def _alert_state(event: Event) -> tuple[str, str] | None:
    match event:
        case AlertRefused():
            return "unreadable", f", {event.reason}"
        case BreakerReceived():
            return "stored", ""
        case ExitMatched():
            return "attached" if event.trade_ids else "unmatched", f", {event.outcome}"
        case SignalRejected():
            return "rejected", f", {event.reason}"
        case WhaleRouted():
            return "routed", " to a whale prompt"
        case SignalAdmitted():
            return "admitted", ""
        case SignalExpired():
            return "expired", " before it had a card"
        case RecommendationMade():
            return "carded", f", the committee said {event.action}"
        case DecisionMade():
            said = f", the committee said {event.card.action}"
            return "carded", f"{said} and you said {event.request.decision}"
    return None


def _violations(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case DeskHalted():
            yield "halt", f"Halted by {event.by.label}: {event.reason or 'no reason given'}"
        case AlarmRaised():
            yield "alarm", f"Alarm: {event.title}"
        case EntryDeadLettered():
            about = event.about or event.entry_id
            yield "dead letter", f"The {event.worker} worker failed on {about}: {event.error}"
        case DecisionRequested() | RevisionRequested() | ReplyReceived() if not event.by.allowed:
            yield "refused attempt", f"{event.by.label} may not answer, and tried {event.subject}"
        case RecommendationMade():
            for result in filter(lambda result: result.removed, event.seat_results):
                lost = f"{result.seat} lost {counted(result.removed, 'claim')}"
                card = idea_and_id(event.signal)
                why = "with no fact to rest on"
                yield "dropped point", f"{lost} on {card}, {why}"
        case DecisionMade(recheck=recheck) if recheck and event.request.decision == "TAKE":
            faults = [recheck.defcon_block, "through its stop" if recheck.through_stop else None]
            faults += (f"it overrode your {limit.label}" for limit in recheck.past_limits)
            if why := "; ".join(filter(None, faults)):
                yield "risky Take", f"You took {idea_and_id(event.card.signal)}: {why}"
        case NoticeRequested() if event.topic in _LIMIT_TOPICS:
            yield "limit", f"{event.title}: {event.text}"


def _cost(costs: Sequence[float | None]) -> str:
    calls, priced = counted(len(costs), "call"), [usd for usd in costs if usd is not None]
    if not priced:
        return f"{calls}, price unknown"
    unpriced = f", {len(costs) - len(priced):,} unpriced" if len(priced) < len(costs) else ""
    return f"{calls}, ${sum(priced):,.{2 if sum(priced) >= 0.1 else 4}f}{unpriced}"
