"""Decide whether an intent may be acted on, and if not, with which error."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec

from services.assistant.replies import Reply, failure
from shared.events.base import Event, Requester
from shared.events.control import DeskHalted
from shared.events.intents import Intent, IntentAnswered, IntentEvent, IntentReceived
from shared.formats.text import one_line
from shared.views.halt import show_halt

GROUP = "assistant"
MAX_APPROVAL_AGE = timedelta(minutes=5)
TRADER = Requester(surface="assistant", user_id="trader")  # Every intent acts for the trader.
TO_RESUME = "Only the trader can resume: `committee resume`"

_DEFAULT_SUBTYPES = {"APPROVE": "TAKE", "QUERY_MEMORY": "SIGNALS"}
_NEW_SESSION = "Ask the trader to run `committee session new`"
_NEW_TOKEN = "Ask the trader for the token on the current card"

Name = tuple[str, str]  # A type and a subtype.


class Job(NamedTuple):
    kind: str
    group: str  # The consumer group that does it.
    worker: str  # As the trader would start it.


@dataclass(frozen=True)
class Allowed:
    """One kind of request that an assistant may make."""

    payload: type[msgspec.Struct]
    about: str
    query: Callable[[Any, Any], Awaitable[Reply]] | None = None  # Takes `Sources` and the payload.
    acts: bool = False  # If so, it is refused during a halt.
    job: Job | None = None


@dataclass(frozen=True)
class Case:
    """An intent, and the stored state against which it is checked."""

    received: IntentReceived
    now: datetime
    earlier: Sequence[Event] = ()  # The trail of its id.
    session_status: str | None = None  # None if there is no such session.
    successor: str | None = None
    halt: DeskHalted | None = None
    revision: int = 0  # Of the card that an approval names; 0 if there is none.
    state_hash: str | None = None  # Only an approval needs it.


class Accepted(NamedTuple):
    name: Name
    allowed: Allowed
    payload: msgspec.Struct


def check_intent(case: Case, requests: Mapping[Name, Allowed]) -> Accepted | Reply:
    """Duplicates are checked first, so that a resend reports the outcome of the original."""
    intent = case.received.intent
    if refusal := _check_duplicate(case) or _check_session(case):
        return refusal
    name, written = _normalize(intent)
    if (allowed := requests.get(name)) is None:
        return _unknown_request(name, requests)
    try:
        payload = msgspec.convert(written, allowed.payload)
    except msgspec.ValidationError as error:
        cause = one_line(str(error).replace("$.", ""), 200)
        keys = ", ".join(allowed.payload.__struct_fields__) or "nothing"
        message = f"payload: {cause}. {':'.join(name)} takes {keys}."
        return failure("SCHEMA_ERROR", message, f"READ:HELP {{subtype: {name[1] or name[0]}}}")
    if allowed.acts and case.halt:
        cause = f"Nothing was done: the desk was halted {show_halt(case.halt)}."
        return failure("HALTED", cause, TO_RESUME)
    if intent.type == "APPROVE" and (refusal := _check_token(case) or _check_state(case)):
        return refusal
    return Accepted(name, allowed, payload)


def answers_to(arrival: str, trail: Sequence[Event]) -> list[IntentAnswered]:
    return [each for each in trail if isinstance(each, IntentAnswered) and each.arrival == arrival]


def is_answered(arrival: str, trail: Sequence[Event]) -> bool:
    return any(each.response.status != "PARTIAL" for each in answers_to(arrival, trail))


def _check_duplicate(case: Case) -> Reply | None:
    first = next((each for each in case.earlier if isinstance(each, IntentEvent)), case.received)
    if first.arrival == case.received.arrival:
        return None
    answers = answers_to(first.arrival, case.earlier)
    ours = case.received.intent.session_id
    if isinstance(first, IntentReceived) and first.intent.session_id != ours:
        outcome = "It came from another session."
    elif answers:
        last = answers[-1].response
        outcome = f"The first answer was {last.error_type or last.status}:\n{last.summary}"
    else:
        outcome = "The first is still being worked on, and will be answered."
    lines = ["This intent_id was used before, so nothing was done again.", *outcome.split("\n")]
    return failure("DUPLICATE_INTENT", lines, "To ask again, use a new intent_id")


def _check_session(case: Case) -> Reply | None:
    if case.session_status == "ACTIVE":
        return None
    if case.session_status is None:
        return failure("DOCTRINE_REJECT", "No session has that session_id.", _NEW_SESSION)
    intent = case.received.intent
    asked = one_line(f"{intent.type} {intent.subtype}")
    cause = f"{asked} was not done: its session is {case.session_status}."
    fix = f"Send it again with session_id {case.successor}" if case.successor else _NEW_SESSION
    return failure("DOCTRINE_REJECT", cause, fix)


def _normalize(intent: Intent) -> tuple[Name, dict[str, object]]:
    payload = dict(intent.payload)
    if (intent.type, intent.subtype) == ("DISPATCH", "QUERY_MEMORY"):
        return ("QUERY_MEMORY", str(payload.pop("subtype", "SIGNALS")).upper()), payload
    return (intent.type, intent.subtype or _DEFAULT_SUBTYPES.get(intent.type, "")), payload


def _unknown_request(name: Name, requests: Mapping[Name, Allowed]) -> Reply:
    kind, subtype = name
    choices = ", ".join(each for of, each in requests if of == kind and each)
    cause = f"{kind} has no subtype {one_line(subtype)}" if subtype else f"{kind} needs a subtype"
    return failure("DOCTRINE_REJECT", f"{cause}. It has {choices or 'none'}.", "READ:HELP")


def _check_token(case: Case) -> Reply | None:
    intent = case.received.intent
    if not case.revision:
        return failure("DOCTRINE_REJECT", "No card has that signal_id.", "READ:CARDS")
    seen = intent.token_revision if intent.token == "right" else None
    if seen is None or seen > case.revision:
        problem = "has no approval_token" if intent.token == "none" else "has the wrong token"
        cause = f"Nothing was decided: this approval {problem}. Only the trader is shown it."
        return failure("DOCTRINE_REJECT", cause, _NEW_TOKEN)
    if seen < case.revision:
        cause = (
            f"Nothing was decided: that token is for revision {seen} of the card, "
            f"which revision {case.revision} has replaced."
        )
        return failure("STATE_CONFLICT", cause, "READ:TRAIL", _NEW_TOKEN)
    return None


def _check_state(case: Case) -> Reply | None:
    known = case.received.intent.last_known_state_hash
    if known is None or known != case.state_hash:
        problem = (
            "a card, the regime or the halt has changed since that state hash"
            if known
            else "an approval needs last_known_state_hash"
        )
        fix = "READ:CARDS, tell the trader what is current, and send the new state hash"
        return failure("STATE_CONFLICT", f"Nothing was decided: {problem}.", fix)
    age = case.now - case.received.at + timedelta(seconds=case.received.waited_seconds)
    if age > MAX_APPROVAL_AGE:
        cause = "Nothing was decided: this approval waited too long for the assistant worker."
        return failure("TIMEOUT", cause, "Ask the trader whether to send it again")
    return None
