"""The inquisitor: whether an intent may be acted on, and if not, the typed reason why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from services.assistant.replies import Reply, failure
from shared.events.base import Event, Requester
from shared.events.control import DeskHalted
from shared.events.intents import Intent, IntentAnswered, IntentEvent, IntentReceived
from shared.formats.text import one_line
from shared.views.halt import show_halt

GROUP = "assistant"
APPROVAL_KEEPS = timedelta(minutes=5)
TRADER = Requester(surface="assistant", user_id="trader")  # In whose name every intent acts.
TO_RESUME = "Only the trader can resume: `committee resume`"

_USUAL_SUBTYPES = {"APPROVE": "TAKE", "QUERY_MEMORY": "SIGNALS"}
_NEW_SESSION = "Ask the trader to run `committee session new`"
_NEW_TOKEN = "Ask the trader for the token on the card as it now stands"

Name = tuple[str, str]  # A type and a subtype.


class Job(NamedTuple):
    kind: str
    group: str  # The consumer group that does it.
    worker: str  # As the trader would start it.


@dataclass(frozen=True)
class Allowed:
    """One row of the doctrine."""

    payload: type[msgspec.Struct]
    about: str
    acts: bool = False  # Then a halt stops it.
    job: Job | None = None


@dataclass(frozen=True)
class Case:
    """An intent, and all that events say about whether it may go on."""

    received: IntentReceived
    now: datetime
    earlier: Sequence[Event] = ()  # The trail of its id.
    session_status: str | None = None  # None if there is no such session.
    successor: str | None = None
    halt: DeskHalted | None = None
    revision: int = 0  # Of the card that an approval names; 0 if there is none.
    state_hash: str | None = None  # Only an approval needs it.


class Passed(NamedTuple):
    name: Name
    allowed: Allowed
    payload: msgspec.Struct


def inquire(case: Case, doctrine: Mapping[Name, Allowed]) -> Passed | Reply:
    """A resend is found first: what it would meet now says nothing of what it met then."""
    intent = case.received.intent
    if refusal := _duplicate(case) or _session(case):
        return refusal
    name, written = _as_meant(intent)
    if (allowed := doctrine.get(name)) is None:
        return _unknown(name, doctrine)
    try:
        payload = msgspec.convert(written, allowed.payload)
    except msgspec.ValidationError as error:
        cause = one_line(str(error).replace("$.", ""), 200)
        keys = ", ".join(allowed.payload.__struct_fields__) or "nothing"
        told = f"payload: {cause}. {':'.join(name)} takes {keys}."
        return failure("SCHEMA_ERROR", told, f"READ:HELP {{subtype: {name[1] or name[0]}}}")
    if allowed.acts and case.halt:
        cause = f"Nothing was done: the desk was halted {show_halt(case.halt)}."
        return failure("HALTED", cause, TO_RESUME)
    if intent.type == "APPROVE" and (refusal := _token(case) or _state(case)):
        return refusal
    return Passed(name, allowed, payload)


def answers_to(arrival: str, trail: Sequence[Event]) -> list[IntentAnswered]:
    return [each for each in trail if isinstance(each, IntentAnswered) and each.arrival == arrival]


def is_settled(arrival: str, trail: Sequence[Event]) -> bool:
    return any(each.response.status != "PARTIAL" for each in answers_to(arrival, trail))


def _duplicate(case: Case) -> Reply | None:
    first = next((each for each in case.earlier if isinstance(each, IntentEvent)), case.received)
    if first.arrival == case.received.arrival:
        return None
    answers = answers_to(first.arrival, case.earlier)
    ours = case.received.intent.session_id
    if isinstance(first, IntentReceived) and first.intent.session_id != ours:
        told = ["It came from another session."]
    elif answers:
        said = answers[-1].response
        told = [
            f"The first answer was {said.error_type or said.status}:",
            *said.summary.split("\n"),
        ]
    else:
        told = ["The first is still being worked on, and will be answered."]
    return Reply(
        ["This intent_id was used before, so nothing was done again.", *told],
        next_actions=["To ask again, use a new intent_id"],
        status="FAILED",
        error_type="DUPLICATE_INTENT",
    )


def _session(case: Case) -> Reply | None:
    if case.session_status == "ACTIVE":
        return None
    if case.session_status is None:
        return failure("DOCTRINE_REJECT", "No session has that session_id.", _NEW_SESSION)
    intent = case.received.intent
    asked = one_line(f"{intent.type} {intent.subtype}")
    cause = f"{asked} was not done: its session is {case.session_status}."
    mend = f"Send it again with session_id {case.successor}" if case.successor else _NEW_SESSION
    return failure("DOCTRINE_REJECT", cause, mend)


def _as_meant(intent: Intent) -> tuple[Name, dict[str, object]]:
    payload = dict(intent.payload)
    if (intent.type, intent.subtype) == ("DISPATCH", "QUERY_MEMORY"):
        return ("QUERY_MEMORY", str(payload.pop("subtype", "SIGNALS")).upper()), payload
    return (intent.type, intent.subtype or _USUAL_SUBTYPES.get(intent.type, "")), payload


def _unknown(name: Name, doctrine: Mapping[Name, Allowed]) -> Reply:
    kind, subtype = name
    choices = ", ".join(each for of, each in doctrine if of == kind and each)
    cause = f"{kind} has no subtype {one_line(subtype)}" if subtype else f"{kind} needs a subtype"
    return failure("DOCTRINE_REJECT", f"{cause}. It has {choices or 'none'}.", "READ:HELP")


def _token(case: Case) -> Reply | None:
    intent = case.received.intent
    if not case.revision:
        return failure("DOCTRINE_REJECT", "No card has that signal_id.", "READ:CARDS")
    seen = intent.token_revision if intent.token == "right" else None
    if seen is None or seen > case.revision:
        fault = "has no approval_token" if intent.token == "none" else "has the wrong token"
        cause = f"Nothing was decided: this approval {fault}. Only the trader is shown it."
        return failure("DOCTRINE_REJECT", cause, _NEW_TOKEN)
    if seen < case.revision:
        cause = (
            f"Nothing was decided: that token is for revision {seen} of the card, "
            f"which revision {case.revision} has replaced."
        )
        return failure("STATE_CONFLICT", cause, "READ:TRAIL", _NEW_TOKEN)
    return None


def _state(case: Case) -> Reply | None:
    known = case.received.intent.last_known_state_hash
    if known is None or known != case.state_hash:
        fault = (
            "a card, the regime or the halt has changed since that state hash"
            if known
            else "an approval needs last_known_state_hash"
        )
        look = "READ:CARDS, tell the trader how things stand, and send the new state hash"
        return failure("STATE_CONFLICT", f"Nothing was decided: {fault}.", look)
    age = case.now - case.received.at + timedelta(seconds=case.received.waited_seconds)
    if age > APPROVAL_KEEPS:
        cause = "Nothing was decided: this approval waited too long for the assistant worker."
        return failure("TIMEOUT", cause, "Ask the trader whether it still stands")
    return None
