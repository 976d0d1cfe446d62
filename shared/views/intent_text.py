"""One line of text for each event of an assistant's intents and sessions."""

from shared.events.base import Event
from shared.events.intents import (
    IntentAnswered,
    IntentDispatched,
    IntentDue,
    IntentReceived,
    ResponseDelivered,
)
from shared.events.sessions import SessionCheckpointed, SessionClosed, SessionOpened
from shared.formats.text import one_line


def describe_intent_event(event: Event) -> str | None:
    match event:
        case IntentReceived(intent=intent):
            return one_line(f"An assistant asks for {intent.type} {intent.subtype}")
        case IntentDispatched():
            return "Dispatched to a worker"
        case IntentDue():
            return "Check for an answer"
        case IntentAnswered(response=response):
            return f"{response.error_type or response.status}: {one_line(response.summary)}"
        case ResponseDelivered():
            return "Delivered to the assistant"
        case SessionOpened():
            return "Session opened"
        case SessionCheckpointed():
            return f"Session continued as {event.successor}"
        case SessionClosed():
            return "Session closed"
    return None
