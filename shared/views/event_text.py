"""One line of text for each event."""

from collections.abc import Iterable

import msgspec

from shared.events import (
    alarms,
    alerts,
    book,
    bus_events,
    contexts,
    control,
    decisions,
    earnings_studies,
    intents,
    jobs,
    journal,
    lessons,
    lookups,
    model_calls,
    notices,
    outcomes,
    posts,
    recommendations,
    regime,
    replies,
    requests,
    sessions,
    verdicts,
    whales,
)
from shared.events.base import Event, tag_of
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
    verdicts.WhaleRouted: "Kept from the committee: a whale alert is no trade idea until confirmed",
    lookups.ChartDrawn: "Chart drawn",
    lookups.PayoffDrawn: "Option payoff drawn",
    decisions.CardExpired: "Expired with no Take and no Pass",
    decisions.ReminderSent: "Reminded",
    regime.RegimeUnpinned: "Unpinned",
    notices.DigestDue: "Check for expiries to report",
    notices.DigestClosed: "Expiries gathered into a digest",
    replies.RepliesRead: "Replies read past the deadline",
    outcomes.QuotesDue: "Check which options need a quote",
    outcomes.ScorecardDue: "Time for the week's scorecard",
    intents.IntentDispatched: "Dispatched to a worker",
    intents.IntentDue: "Check for an answer",
    intents.ResponseDelivered: "Delivered to the assistant",
    sessions.SessionOpened: "Session opened",
    sessions.SessionClosed: "Session closed",
    earnings_studies.BundleAssembled: "Context gathered for the predictor",
    earnings_studies.FilingsDue: "Check for new filings",
}


def as_json(event: Event) -> dict[str, object]:
    """An event in the shape that `--json` and the API give."""
    return {"type": tag_of(event), "at": event.at, "data": msgspec.to_builtins(event)}


def describe_event(event: Event) -> str:
    """One line of plain text, which may quote a sender."""
    return plain_text(_describe(event))


def history_lines(trail: Iterable[Event]) -> list[str]:
    """A line for each event, with its time, for a chat. Recorded answers are left out."""
    shown = (event for event in trail if not isinstance(event, bus_events.AnswerRecorded))
    return [f"{show_time(event.at)} · {describe_event(event)}" for event in shown]


def _describe(event: Event) -> str:
    match event:
        case alerts.SignalReceived(signal=signal) if signal.override and signal.override.of:
            return f"{_idea(signal)}: {signal.override.of} is reviewed as {signal.id}"
        case alerts.SignalReceived():
            return f"{_idea(event.signal)}, by {event.receipt.origin}"
        case alerts.BreakerReceived():
            return f"Circuit breaker {event.breaker.trigger}, by {event.receipt.origin}"
        case alerts.ExitReceived():
            return f"Exit from {event.exit.ticker}: {event.exit.evidence}"
        case notices.ExitMatched():
            return event.outcome
        case alerts.AlertRefused():
            return f"Refused: {event.reason}"
        case verdicts.SignalAdmitted(signal=signal) if signal.override:
            return f"Skipped the gates, as an override by {signal.override.by.label}"
        case verdicts.SignalAdmitted():
            return f"Passed every gate in {event.regime.bias}, DEFCON {event.regime.defcon}"
        case verdicts.SignalRejected():
            return f"Rejected: {event.reason}"
        case verdicts.BreakerStored():
            return f"Circuit breaker {event.breaker.trigger} stored as context"
        case contexts.ContextBuilt():
            return _facts(event.context)
        case recommendations.RecommendationMade() if event.revision > 1:
            return f"Revision {event.revision}, by {event.made_by}: {call_change(event)}"
        case recommendations.RecommendationMade():
            pivot = event.seats.pivot
            return f"{pivot.action}, {pivot.conviction} conviction, by {event.made_by}"
        case posts.CardPosted():
            return f"Card {_where(event.post)}"
        case notices.SignalExpired():
            return f"Expired with no card, while waiting for {event.stage}"
        case model_calls.CallReserved() | model_calls.CallFinished() | model_calls.ProviderPaused():
            return describe_call_event(event)
        case bus_events.AnswerRecorded():
            return f"Recorded {event.name}"
        case bus_events.EntryDeadLettered():
            return f"Failed in {event.worker}: {event.error}"
        case requests.DecisionRequested():
            reason = f": {one_line(event.reason, 200)}" if event.reason else ""
            choice = f" of choice {event.choice}" if event.choice else ""
            return f"{event.decision}{choice} asked for by {event.by.label}{reason}"
        case requests.ReviewRequested():
            idea = one_line(f"{event.ticker} {event.side}")
            return f"Review of {idea} asked for by {event.by.label}"
        case requests.BookRequested():
            return f"Positions asked for by {event.by.label}"
        case lookups.VolatilityRecorded():
            return f"30-day implied volatility of {event.ticker}: {event.iv:.1%}"
        case book.TakeCleared(reason="not_filled"):
            return "The Take was not filled"
        case book.TakeCleared():
            return "The positions file shows the Take"
        case lookups.BookRead():
            return f"Positions read ({event.book.status})"
        case lookups.PriceChecked(quote=quote):
            price = "unknown" if quote.value is None else show_price(quote.value)
            return f"Price at the click: {price} ({quote.status})"
        case lookups.LevelCrossed():
            return f"Price crossed the {event.level} of {show_price(event.level_price)}"
        case requests.RevisionRequested():
            return f"Objection by {event.by.label}: {one_line(event.objection, 500)}"
        case recommendations.RevisionDropped():
            return f"Revision {event.revision} was dropped: {event.reason}"
        case decisions.DecisionMade() | decisions.DecisionRefused() | decisions.ObjectionAnswered():
            return " ".join(event.reply.splitlines())
        case decisions.CardDue():
            return f"Check the card of {event.signal_id}"
        case regime.RegimeObserved(measured=found):
            return f"Measured {found.bias}, DEFCON {found.defcon} ({found.status})"
        case regime.RegimePinned():
            pinned = ", ".join(filter(None, (event.bias, event.defcon)))
            return f"Pinned {pinned} until {show_time(event.until)}"
        case bus_events.EntryLost():
            return f"An entry of {event.source} was deleted from Redis"
        case posts.NoticePosted():
            return f"Notice {_where(event.post)}"
        case notices.NoticeRequested() if event.trade:
            return f"{event.title}. {' '.join(event.text.splitlines())}"
        case notices.NoticeRequested():
            return event.title
        case lessons.LessonLearned():
            return f"Lesson recorded. {show_lesson(event.lesson)}"
        case control.DeskHalted():
            reason = f": {one_line(event.reason, 200)}" if event.reason else ""
            return f"Halted by {event.by.label}{reason}"
        case control.DeskResumed():
            return f"Resumed by {event.by.label}"
        case control.RulesRecorded():
            fault = f", as the file cannot be used: {event.fault}" if event.fault else ""
            return f"Rules {event.rules_id} are in force{fault}"
        case alarms.AlarmRaised():
            return f"Alarm: {event.title}"
        case alarms.AlarmCleared():
            return f"All clear: {event.title}"
        case jobs.JobRequested():
            return f"Job asked for: {event.kind}"
        case jobs.JobProgressed():
            return one_line(f"{event.part}: {event.stage}. {event.note}", 200)
        case jobs.JobFinished():
            return f"Job finished: {event.kind}"
        case bus_events.DeadLetterClosed():
            return f"Retried in {event.worker}" if event.retried else "Dead letter dismissed"
        case whales.WhalePrompted():
            return f"A screenshot is needed by {show_time(event.deadline)}"
        case posts.PromptPosted():
            return f"Prompt {_where(event.post)}"
        case whales.WhaleMerged():
            return f"Merged into the open prompt for {event.into}"
        case replies.ReplyReceived():
            image = " with an image" if event.image else ""
            text = f": {one_line(event.text)}" if event.text else ""
            return f"Reply{image} from {event.by.label}{text}"
        case whales.ReplyRefused():
            return event.reason
        case whales.WhaleConfirmed():
            return f"Confirmed, and sent to the gates as {event.confirmed_id}"
        case whales.WhaleExpired(cause="unseen"):
            return "Expired, and its prompt was never shown"
        case whales.WhaleExpired():
            return "Skipped" if event.cause == "skip" else "Expired with no screenshot"
        case whales.WhaleDue() | replies.RepliesDue():
            return f"Check the prompt for {event.signal_id}"
        case outcomes.SignalGraded(grade=grade):
            option = show_option_grade(event)
            return " ".join([f"{show_grade(grade)}: {UNDERLYING}.", *grade.notes, option]).rstrip()
        case outcomes.OptionTracked():
            return f"Quotes of {' / '.join(event.legs)} are recorded until {show_time(event.until)}"
        case outcomes.OptionQuoted():
            return f"Recorded {counted(len(event.legs), 'option quote')} for {event.signal_id}"
        case outcomes.BaselineMeasured():
            return f"The same trade, entered at random times, averaged {event.r:+.2f}R"
        case outcomes.GradePending():
            return f"No grade yet: {event.reason}"
        case outcomes.FillRecorded():
            return f"Real fill, by {event.by.label}: {show_fill(event)}"
        case journal.JournalEvent():
            return describe_journal_event(event)
        case outcomes.BaselineDue():
            return f"Time to compare {event.entries.signal_id} with random entries"
        case outcomes.GradingDue():
            return f"Time to grade {counted(len(event.signal_ids), 'signal')}"
        case intents.IntentReceived(intent=intent):
            return one_line(f"An assistant asks for {intent.type} {intent.subtype}")
        case intents.IntentAnswered(response=response):
            return f"{response.error_type or response.status}: {one_line(response.summary)}"
        case sessions.SessionCheckpointed():
            return f"Session continued as {event.successor}"
        case earnings_studies.QuarterMeasured():
            return f"{event.release.accession} moved the price {event.move.pct:+.1f}%"
        case earnings_studies.QuarterSkipped():
            return f"{event.release.accession} is unfinished: {event.reason}"
        case earnings_studies.QuarterPredicted():
            return f"{event.release.accession} is predicted {event.prediction.direction}"
        case earnings_studies.QuarterAttributed():
            return f"{event.release.accession} is attributed"
        case earnings_studies.AttributionDue():
            return f"Time to attribute {event.release.accession}"
        case _ if text := _FIXED_TEXTS.get(type(event), ""):
            return text
    raise TypeError(f"no description for {type(event).__name__}")


def _idea(signal: alerts.Signal) -> str:
    words = [signal.idea, signal.strategy_name]
    if signal.score is not None:
        words.append(f"score {show_number(signal.score)}")
    if signal.confidence is not None:
        words.append(f"confidence {show_number(signal.confidence)}")
    if signal.price is not None:
        words.append(f"at {show_price(signal.price)}")
    return ", ".join(words)


def _facts(context: contexts.Context) -> str:
    statuses = {"regime": context.regime.status}
    for name in context.__struct_fields__:
        if isinstance(fact := getattr(context, name), contexts.Fact):
            statuses[name.replace("_", " ")] = fact.status
    groups = {
        label: ", ".join(name for name, found in statuses.items() if found == status)
        for label, status in (("Known", "ok"), ("Stale", "stale"), ("Unavailable", "unavailable"))
    }
    return ". ".join(f"{label}: {names}" for label, names in groups.items() if names)


def _where(post: posts.Post) -> str:
    if post.surface == "terminal":
        return "printed in the terminal"
    return f"posted to Discord as message {post.message_id}"
