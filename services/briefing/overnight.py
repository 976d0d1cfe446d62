"""What has happened since the last briefing, folded from its events."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from services.briefing.text import Section, section
from shared.config.rules import LlmRules
from shared.events.alarms import AlarmRaised
from shared.events.alerts import AlertRefused, AlertStored, BreakerReceived, Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.control import DeskHalted
from shared.events.decisions import DecisionMade
from shared.events.model_calls import CallEvent, CallFinished
from shared.events.notices import NoticeRequested, SignalExpired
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

_LIMIT_TOPICS = ("cap", "budget", "jobs-budget")  # Each is noticed at most once a day.


@dataclass
class Night:
    zone: tzinfo
    heard: dict[str, str] = field(default_factory=dict)  # By signal id, as is the next.
    fates: dict[str, tuple[str, str]] = field(default_factory=dict)  # A word, and its details.
    grades: list[SignalGraded] = field(default_factory=list)
    breaches: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    calls: dict[str, CallEvent] = field(default_factory=dict)
    failed_calls: int = 0

    def note(self, event: Event) -> None:
        for kind, line in _breaches(event):
            self.breaches[kind].append(f"{self.when(event.at)} {line}")
        if isinstance(event, AlertStored):
            self.heard[event.subject] = f"{self.when(event.at)} {_alert(event)}"
        if fate := _fate(event):
            self.fates[event.subject] = fate
        match event:
            case SignalGraded():
                self.grades.append(event)
            case CallEvent():  # Its end replaces its reservation.
                self.calls[event.call_id] = event
                self.failed_calls += isinstance(event, CallFinished) and event.outcome != "ok"

    def when(self, at: datetime) -> str:
        return show_time(at, zone=self.zone)

    def alerts(self) -> Section:
        fates = {each: self.fates.get(each, ("waiting", "")) for each in self.heard}
        words = Counter(word for word, _ in fates.values())
        lines = [f"{self.heard[each]}: {word}{more}" for each, (word, more) in fates.items()]
        gist = ", ".join(f"{count:,} {word}" for word, count in words.most_common())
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

    def violations(self, oversized: Sequence[str]) -> Section:
        found = {**self.breaches, "oversized position": list(oversized)}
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
    return f"{signal.idea} ({signal.id})"


def _alert(event: AlertStored) -> str:
    if isinstance(event, SignalReceived):
        return idea_and_id(event.signal)
    if isinstance(event, BreakerReceived):
        return f"Circuit breaker {event.breaker.trigger}"
    return event.subject


def _fate(event: Event) -> tuple[str, str] | None:
    match event:
        case AlertRefused():
            return "unreadable", f", {event.reason}"
        case BreakerReceived():
            return "stored", ""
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


def _breaches(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case DeskHalted():
            yield "halt", f"Halted by {event.by.label}: {event.reason or 'no reason given'}"
        case AlarmRaised():
            yield "alarm", f"Alarm: {event.title}"
        case EntryDeadLettered():
            about = event.about or event.entry_id
            yield "dead letter", f"The {event.worker} worker gave up on {about}: {event.error}"
        case DecisionRequested() | RevisionRequested() | ReplyReceived() if not event.by.allowed:
            yield "refused attempt", f"{event.by.label} may not answer, and tried {event.subject}"
        case RecommendationMade():
            for chair in filter(lambda chair: chair.struck, event.chairs):
                lost = f"{chair.seat} lost {counted(chair.struck, 'sentence')}"
                card = idea_and_id(event.signal)
                yield "struck seat", f"{lost} on {card}, for figures of its own"
        case DecisionMade(recheck=recheck) if recheck and event.request.decision == "TAKE":
            faults = [recheck.defcon_block, "through its stop" if recheck.through_stop else None]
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
