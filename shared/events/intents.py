"""The `intents` stream: a desktop assistant's requests, and the responses to them."""

from typing import Any, Literal

from shared.events.base import Event, Record, Time

IntentType = Literal["DISPATCH", "READ", "APPROVE", "QUERY_MEMORY", "HALT"]
ResponseStatus = Literal["COMPLETE", "PARTIAL", "FAILED", "STATE_CONFLICT"]
ErrorType = Literal[
    "SCHEMA_ERROR", "DOCTRINE_REJECT", "HALTED", "TIMEOUT", "INFRA_ERROR", "STATE_CONFLICT",
    "DUPLICATE_INTENT", "PAYLOAD_TOO_LARGE",
]  # fmt: skip


def intent_trail(intent_id: str) -> str:
    """The trail of every intent with this id, and of their responses."""
    return f"@intent/{intent_id}"


def responses_trail(session_id: str) -> str:
    """The trail of one session's responses, and of their delivery."""
    return f"@responses/{session_id}"


class Intent(Record, frozen=True, kw_only=True):
    """An intent as it was written, less its approval token."""

    type: IntentType
    subtype: str = ""  # In capitals.
    timestamp: Time
    payload: dict[str, Any] = {}
    session_id: str | None = None  # Only a halt may lack one.
    last_known_state_hash: str | None = None
    token: Literal["none", "wrong", "right"] = "none"
    token_revision: int | None = None  # The revision of the card to which a right one belongs.


class Response(Record, frozen=True, kw_only=True):
    """The part of an answer that enters the assistant's conversation."""

    response_id: str
    status: ResponseStatus
    error_type: ErrorType | None = None
    summary: str  # Plain text, of at most 500 tokens.
    next_actions: tuple[str, ...] = ()
    state_hash: str | None = None  # Of the desk as this response saw it.
    job_id: str | None = None


class IntentEvent(Event, frozen=True, kw_only=True):
    stream = "intents"

    intent_id: str  # If none could be read, its file's name. Either is safe as a file's name.
    arrival: str  # The same however often one file is read; another if it is sent again.

    @property
    def subject(self) -> str:
        return intent_trail(self.intent_id)


class IntentReceived(IntentEvent, frozen=True, kw_only=True, tag="intent.received.v1"):
    """An intent was read and stored."""

    intent: Intent
    waited_seconds: float = 0  # From when its file was last written until it was stored.


class IntentDispatched(IntentEvent, frozen=True, kw_only=True, tag="intent.dispatched.v1"):
    """An intent passed its checks, and another worker was asked to act on it."""

    until: Time  # It is answered by then, done or not.


class IntentDue(IntentEvent, frozen=True, kw_only=True, tag="intent.due.v1"):
    """A timer: check whether a dispatched intent is still unanswered."""


class IntentAnswered(IntentEvent, frozen=True, kw_only=True, tag="intent.answered.v1"):
    """An intent was carried out or refused. Only a PARTIAL answer is followed by another."""

    session_id: str | None = None
    response: Response
    detail: str = ""  # The full text behind the summary, up to 10 kB.
    file: str | None = None  # Or else the report that holds it, within the data folder.

    @property
    def trails(self) -> tuple[str, ...]:
        also = [responses_trail(self.session_id)] if self.session_id else []
        return (self.subject, *also)


class ResponseDelivered(Event, frozen=True, kw_only=True, tag="response.delivered.v1"):
    """A session's header, or its responses up to this one, reached the conversation."""

    stream = "intents"

    session_id: str
    response_id: str | None  # None for the header, by which an MCP server claims the session.

    @property
    def subject(self) -> str:
        return responses_trail(self.session_id)
