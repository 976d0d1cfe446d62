"""One line of text for each event."""

import msgspec

from shared.events.alarms import AlarmCleared, AlarmRaised
from shared.events.alerts import AlertRefused, BreakerReceived, ExitReceived, Signal, SignalReceived
from shared.events.base import Event, tag_of
from shared.events.book import TakeCleared
from shared.events.bus_events import AnswerRecorded, DeadLetterClosed, EntryDeadLettered, EntryLost
from shared.events.contexts import Context, ContextBuilt, Fact
from shared.events.control import DeskHalted, DeskResumed, RulesRecorded
from shared.events.decisions import (
    CardDue,
    CardExpired,
    DecisionMade,
    DecisionRefused,
    ObjectionAnswered,
    ReminderSent,
)
from shared.events.earnings_studies import (
    AttributionDue,
    BundleAssembled,
    FilingsDue,
    QuarterAttributed,
    QuarterMeasured,
    QuarterPredicted,
    QuarterSkipped,
)
from shared.events.intents import (
    IntentAnswered,
    IntentDispatched,
    IntentDue,
    IntentReceived,
    ResponseDelivered,
)
from shared.events.jobs import JobFinished, JobProgressed, JobRequested
from shared.events.journal import JournalEvent
from shared.events.lessons import LessonLearned
from shared.events.lookups import (
    BookRead,
    ChartDrawn,
    LevelCrossed,
    PayoffDrawn,
    PriceChecked,
    VolatilityRecorded,
)
from shared.events.model_calls import CallFinished, CallReserved, ProviderPaused
from shared.events.notices import (
    DigestClosed,
    DigestDue,
    ExitMatched,
    NoticeRequested,
    SignalExpired,
)
from shared.events.outcomes import (
    BaselineDue,
    BaselineMeasured,
    FillRecorded,
    GradePending,
    GradingDue,
    OptionQuoted,
    OptionTracked,
    QuotesDue,
    ScorecardDue,
    SignalGraded,
)
from shared.events.posts import CardPosted, NoticePosted, Post, PromptPosted
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.events.regime import RegimeObserved, RegimePinned, RegimeUnpinned
from shared.events.replies import RepliesDue, RepliesRead, ReplyReceived
from shared.events.requests import (
    BookRequested,
    DecisionRequested,
    ReviewRequested,
    RevisionRequested,
)
from shared.events.sessions import SessionCheckpointed, SessionClosed, SessionOpened
from shared.events.verdicts import BreakerStored, SignalAdmitted, SignalRejected, WhaleRouted
from shared.events.whales import (
    ReplyRefused,
    WhaleConfirmed,
    WhaleDue,
    WhaleExpired,
    WhaleMerged,
    WhalePrompted,
)
from shared.formats.names import plain_text
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted, one_line
from shared.formats.times import show_time
from shared.views.grade_and_fill_text import UNDERLYING, show_fill, show_grade
from shared.views.journal_text import describe_journal_event
from shared.views.lessons import show_lesson
from shared.views.model_spending import describe_call_event
from shared.views.option_grade_text import show_option_grade
from shared.views.recommendation_text import call_change

_FIXED_TEXTS: dict[type[Event], str] = {
    WhaleRouted: "Kept from the committee: a whale alert is no trade idea until confirmed",
    ChartDrawn: "Chart drawn",
    PayoffDrawn: "Option payoff drawn",
    CardExpired: "Expired with no Take and no Pass",
    ReminderSent: "Reminded",
    RegimeUnpinned: "Unpinned",
    DigestDue: "Check for expiries to report",
    DigestClosed: "Expiries gathered into a digest",
    RepliesRead: "Replies read past the deadline",
    QuotesDue: "Check which options need a quote",
    ScorecardDue: "Time for the week's scorecard",
    IntentDispatched: "Dispatched to a worker",
    IntentDue: "Check for an answer",
    ResponseDelivered: "Delivered to the assistant",
    SessionOpened: "Session opened",
    SessionClosed: "Session closed",
    BundleAssembled: "Context gathered for the predictor",
    FilingsDue: "Check for new filings",
}


def as_json(event: Event) -> dict[str, object]:
    """An event in the shape that `--json` and the API give."""
    return {"type": tag_of(event), "at": event.at, "data": msgspec.to_builtins(event)}


def describe_event(event: Event) -> str:
    """One line of plain text, which may quote a sender."""
    return plain_text(_describe(event))


def _describe(event: Event) -> str:
    match event:
        case SignalReceived(signal=signal) if signal.override and signal.override.of:
            return f"{_idea(signal)}: {signal.override.of} is reviewed as {signal.id}"
        case SignalReceived():
            return f"{_idea(event.signal)}, by {event.receipt.origin}"
        case BreakerReceived():
            return f"Circuit breaker {event.breaker.trigger}, by {event.receipt.origin}"
        case ExitReceived():
            return f"Exit from {event.exit.ticker}: {event.exit.evidence}"
        case ExitMatched():
            return event.outcome
        case AlertRefused():
            return f"Refused: {event.reason}"
        case SignalAdmitted(signal=signal) if signal.override:
            return f"Skipped the gates, as an override by {signal.override.by.label}"
        case SignalAdmitted():
            return f"Passed every gate in {event.regime.bias}, DEFCON {event.regime.defcon}"
        case SignalRejected():
            return f"Rejected: {event.reason}"
        case BreakerStored():
            return f"Circuit breaker {event.breaker.trigger} stored as context"
        case ContextBuilt():
            return _facts(event.context)
        case RecommendationMade() if event.revision > 1:
            return f"Revision {event.revision}, by {event.made_by}: {call_change(event)}"
        case RecommendationMade():
            pivot = event.seats.pivot
            return f"{pivot.action}, {pivot.conviction} conviction, by {event.made_by}"
        case CardPosted():
            return f"Card {_where(event.post)}"
        case SignalExpired():
            return f"Expired with no card, while waiting for {event.stage}"
        case CallReserved() | CallFinished() | ProviderPaused():
            return describe_call_event(event)
        case AnswerRecorded():
            return f"Recorded {event.name}"
        case EntryDeadLettered():
            return f"Failed in {event.worker}: {event.error}"
        case DecisionRequested():
            reason = f": {one_line(event.reason, 200)}" if event.reason else ""
            choice = f" of choice {event.choice}" if event.choice else ""
            return f"{event.decision}{choice} asked for by {event.by.label}{reason}"
        case ReviewRequested():
            idea = one_line(f"{event.ticker} {event.side}")
            return f"Review of {idea} asked for by {event.by.label}"
        case BookRequested():
            return f"Positions asked for by {event.by.label}"
        case VolatilityRecorded():
            return f"30-day implied volatility of {event.ticker}: {event.iv:.1%}"
        case TakeCleared(reason="not_filled"):
            return "The Take was not filled"
        case TakeCleared():
            return "The positions file shows the Take"
        case BookRead():
            return f"Positions read ({event.book.status})"
        case PriceChecked(quote=quote):
            price = "unknown" if quote.value is None else show_price(quote.value)
            return f"Price at the click: {price} ({quote.status})"
        case LevelCrossed():
            return f"Price crossed the {event.level} of {show_price(event.level_price)}"
        case RevisionRequested():
            return f"Objection by {event.by.label}: {one_line(event.objection, 500)}"
        case RevisionDropped():
            return f"Revision {event.revision} was dropped: {event.reason}"
        case DecisionMade() | DecisionRefused() | ObjectionAnswered():
            return " ".join(event.reply.splitlines())
        case CardDue():
            return f"Check the card of {event.signal_id}"
        case RegimeObserved():
            regime = event.measured
            return f"Measured {regime.bias}, DEFCON {regime.defcon} ({regime.status})"
        case RegimePinned():
            pinned = ", ".join(filter(None, (event.bias, event.defcon)))
            return f"Pinned {pinned} until {show_time(event.until)}"
        case EntryLost():
            return f"An entry of {event.source} was deleted from Redis"
        case NoticePosted():
            return f"Notice {_where(event.post)}"
        case NoticeRequested() if event.trade:
            return f"{event.title}. {' '.join(event.text.splitlines())}"
        case NoticeRequested():
            return event.title
        case LessonLearned():
            return f"Lesson recorded. {show_lesson(event.lesson)}"
        case DeskHalted():
            reason = f": {one_line(event.reason, 200)}" if event.reason else ""
            return f"Halted by {event.by.label}{reason}"
        case DeskResumed():
            return f"Resumed by {event.by.label}"
        case RulesRecorded():
            fault = f", as the file cannot be used: {event.fault}" if event.fault else ""
            return f"Rules {event.rules_id} are in force{fault}"
        case AlarmRaised():
            return f"Alarm: {event.title}"
        case AlarmCleared():
            return f"All clear: {event.title}"
        case JobRequested():
            return f"Job asked for: {event.kind}"
        case JobProgressed():
            return one_line(f"{event.part}: {event.stage}. {event.note}", 200)
        case JobFinished():
            return f"Job finished: {event.kind}"
        case DeadLetterClosed():
            return f"Retried in {event.worker}" if event.retried else "Dead letter dismissed"
        case WhalePrompted():
            return f"A screenshot is needed by {show_time(event.deadline)}"
        case PromptPosted():
            return f"Prompt {_where(event.post)}"
        case WhaleMerged():
            return f"Merged into the open prompt for {event.into}"
        case ReplyReceived():
            image = " with an image" if event.image else ""
            text = f": {one_line(event.text)}" if event.text else ""
            return f"Reply{image} from {event.by.label}{text}"
        case ReplyRefused():
            return event.reason
        case WhaleConfirmed():
            return f"Confirmed, and sent to the gates as {event.confirmed_id}"
        case WhaleExpired(cause="unseen"):
            return "Expired, and its prompt was never shown"
        case WhaleExpired():
            return "Skipped" if event.cause == "skip" else "Expired with no screenshot"
        case WhaleDue() | RepliesDue():
            return f"Check the prompt for {event.signal_id}"
        case SignalGraded(grade=grade):
            option = show_option_grade(event)
            return " ".join([f"{show_grade(grade)}: {UNDERLYING}.", *grade.notes, option]).rstrip()
        case OptionTracked():
            return f"Quotes of {' / '.join(event.legs)} are recorded until {show_time(event.until)}"
        case OptionQuoted():
            return f"Recorded {counted(len(event.legs), 'option quote')} for {event.signal_id}"
        case BaselineMeasured():
            return f"The same trade, entered at random times, averaged {event.r:+.2f}R"
        case GradePending():
            return f"No grade yet: {event.reason}"
        case FillRecorded():
            return f"Real fill, by {event.by.label}: {show_fill(event)}"
        case JournalEvent():
            return describe_journal_event(event)
        case BaselineDue():
            return f"Time to compare {event.entries.signal_id} with random entries"
        case GradingDue():
            return f"Time to grade {counted(len(event.signal_ids), 'signal')}"
        case IntentReceived(intent=intent):
            return one_line(f"An assistant asks for {intent.type} {intent.subtype}")
        case IntentAnswered(response=response):
            return f"{response.error_type or response.status}: {one_line(response.summary)}"
        case SessionCheckpointed():
            return f"Session continued as {event.successor}"
        case QuarterMeasured():
            return f"{event.release.accession} moved the price {event.move.pct:+.1f}%"
        case QuarterSkipped():
            return f"{event.release.accession} is unfinished: {event.reason}"
        case QuarterPredicted():
            return f"{event.release.accession} is predicted {event.prediction.direction}"
        case QuarterAttributed():
            return f"{event.release.accession} is attributed"
        case AttributionDue():
            return f"Time to attribute {event.release.accession}"
        case _ if text := _FIXED_TEXTS.get(type(event), ""):
            return text
    raise TypeError(f"no description for {type(event).__name__}")


def _idea(signal: Signal) -> str:
    words = [signal.idea, signal.strategy_name]
    if signal.score is not None:
        words.append(f"score {show_number(signal.score)}")
    if signal.confidence is not None:
        words.append(f"confidence {show_number(signal.confidence)}")
    if signal.price is not None:
        words.append(f"at {show_price(signal.price)}")
    return ", ".join(words)


def _facts(context: Context) -> str:
    statuses = {"regime": context.regime.status}
    for name in context.__struct_fields__:
        if isinstance(fact := getattr(context, name), Fact):
            statuses[name.replace("_", " ")] = fact.status
    groups = {
        label: ", ".join(name for name, found in statuses.items() if found == status)
        for label, status in (("Known", "ok"), ("Stale", "stale"), ("Unavailable", "unavailable"))
    }
    return ". ".join(f"{label}: {names}" for label, names in groups.items() if names)


def _where(post: Post) -> str:
    if post.surface == "terminal":
        return "printed in the terminal"
    return f"posted to Discord as message {post.message_id}"
