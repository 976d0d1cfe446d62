"""Every request that an assistant may make, and the help that lists them."""

from typing import Annotated, Any

import msgspec

from services.assistant import fills
from services.assistant.decide import Allowed, Job, Name
from services.assistant.queries import current_state, memory
from services.assistant.queries.base import Payload
from services.assistant.queries.current_state import OneJob, OneSignal
from services.assistant.replies import Reply
from services.assistant.sessions.session import CheckpointNotes
from shared.core.errors import UserError
from shared.events.base import SignalId
from shared.events.earnings_studies import EARNINGS, StudyArguments
from shared.events.requests import MAX_CHOICES, MAX_REASON_CHARS
from shared.events.research import RESEARCH, ResearchArguments
from shared.formats.text import one_line

Reason = Annotated[str, msgspec.Meta(max_length=MAX_REASON_CHARS)]


class Help(Payload, frozen=True):
    subtype: str | None = None


class WhatIf(Payload, frozen=True):
    rules: dict[str, dict[str, Any]]


def _payload_of(arguments: type[msgspec.Struct]) -> type[msgspec.Struct]:
    """A job's arguments without `by`: an assistant may not choose the requester."""
    keys = [
        (f.name, f.type, f.default) for f in msgspec.structs.fields(arguments) if f.name != "by"
    ]
    return msgspec.defstruct(arguments.__name__, keys, bases=(Payload,), frozen=True)


class Approval(Payload, frozen=True):
    """Its token was checked and removed before the intent was stored."""

    signal_id: SignalId
    reason: Reason | None = None


class Take(Approval, frozen=True):
    choice: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHOICES)] | None = None


class Halt(Payload, frozen=True):
    """Only for the help: `intake` applies a halt as it stores it."""

    reason: Reason | None = None


BRIEFING = Job("briefing", group="briefing", worker="monitor")
WHATIF = Job("whatif", group="replay", worker="replay")
DEEP_DIVE = Job(RESEARCH, group=RESEARCH, worker=RESEARCH)
STUDY = Job(EARNINGS, group=EARNINGS, worker=EARNINGS)
JOBS_WITH_REQUESTER = (DEEP_DIVE, STUDY)

ALLOWED_REQUESTS: dict[Name, Allowed] = {
    ("READ", "STATUS"): Allowed(Payload, "health, any halt and the regime", current_state.status),
    ("READ", "CARDS"): Allowed(Payload, "the open cards", current_state.cards),
    ("READ", "POSITIONS"): Allowed(
        Payload, "the trader's book, with marks, Greeks and loss limits", current_state.positions
    ),
    ("READ", "TRADES"): Allowed(
        current_state.OneTrade,
        "the open trades, or the fills of one, named by its id, card or ticker",
        current_state.trades,
    ),
    ("READ", "TRAIL"): Allowed(OneSignal, "a signal's card and events", current_state.trail),
    ("READ", "JOB"): Allowed(OneJob, "a long job's result", current_state.job),
    ("QUERY_MEMORY", "SIGNALS"): Allowed(memory.Search, "past signals", memory.signals),
    ("QUERY_MEMORY", "LESSONS"): Allowed(memory.Topic, "what outcomes taught", memory.lessons),
    ("QUERY_MEMORY", "SCORECARD"): Allowed(memory.Period, "who makes money", memory.scorecard),
    ("READ", "SESSION"): Allowed(Payload, "this session, and the notes that it inherited"),
    ("READ", "HELP"): Allowed(Help, "every intent, or one subtype in full"),
    ("DISPATCH", "MORNING_BRIEF"): Allowed(
        Payload, "the briefing, from the last one until now", acts=True, job=BRIEFING
    ),
    ("DISPATCH", "WHATIF"): Allowed(
        WhatIf,
        "the verdicts that other rules would flip, such as rules: {gates: {min_score: 70}}",
        acts=True,
        job=WHATIF,
    ),
    ("DISPATCH", "RESEARCH"): Allowed(
        _payload_of(ResearchArguments),
        "a panel's checked report, which takes minutes and costs money. objective is invest, "
        "build, explore, decide or invent; intake is an id from the trader, never a path",
        acts=True,
        job=DEEP_DIVE,
    ),
    ("DISPATCH", "EARNINGS"): Allowed(
        _payload_of(StudyArguments),
        "a company's earnings releases, predicted against actual, which takes minutes and costs "
        "money. live predicts the newest; accession names one 8-K",
        acts=True,
        job=STUDY,
    ),
    ("DISPATCH", "FILL"): Allowed(
        fills.NewFill,
        "record a fill that the trader made, which places no order. legs is [{symbol, quantity}], "
        "negative for a sale, with symbols such as AAPL or AAPL280121C00250000. price is for one "
        "share, and for a spread such as '0.90 credit'. at is New York time. A retry with the "
        "same order_id is recorded once",
    ),
    ("DISPATCH", "CORRECT_FILL"): Allowed(fills.Correction, "correct a fill that you recorded"),
    ("DISPATCH", "REMOVE_FILL"): Allowed(fills.Removal, "remove a fill that you recorded"),
    ("DISPATCH", "CHECKPOINT"): Allowed(
        CheckpointNotes, "end this session, and brief its successor"
    ),
    ("APPROVE", "TAKE"): Allowed(
        Take, "take a card. choice numbers its option orders, and is 1 by default", acts=True
    ),
    ("APPROVE", "PASS"): Allowed(Approval, "pass on a card", acts=True),
    ("APPROVE", "WATCH"): Allowed(Approval, "watch a card", acts=True),
    ("HALT", ""): Allowed(Halt, "halt the desk, which only the trader can resume"),
}


def explain(asked: Help) -> Reply:
    """List every request with its required keys, or one subtype with all of its keys."""
    if asked.subtype is not None:
        wanted = asked.subtype.upper().rpartition(":")[2]
        if not (rows := [in_full(name) for name in ALLOWED_REQUESTS if wanted in name]):
            raise UserError(f"there is no subtype {one_line(wanted)}")
        return Reply(rows)
    by_type: dict[str, dict[str, list[str]]] = {}
    for (kind, subtype), allowed in ALLOWED_REQUESTS.items():
        required = _keys(allowed, optional=False)
        by_type.setdefault(kind, {}).setdefault(required, []).append(subtype)
    lines = [
        " ".join([kind, *("|".join(subtypes) + keys for keys, subtypes in groups.items())])
        for kind, groups in by_type.items()
    ]
    return Reply(
        [*lines, "READ HELP{subtype} gives one in full, with its optional keys."],
        detail="\n".join(f"- {in_full(name)}" for name in ALLOWED_REQUESTS),
    )


def in_full(name: Name) -> str:
    allowed = ALLOWED_REQUESTS[name]
    also = ". It needs last_known_state_hash" if issubclass(allowed.payload, Approval) else ""
    return f"{' '.join(name).strip()}{_keys(allowed, optional=True)}: {allowed.about}{also}"


def _keys(allowed: Allowed, *, optional: bool) -> str:
    fields = msgspec.structs.fields(allowed.payload)
    keys = [each.encode_name for each in fields if each.required]
    keys += ["approval_token"] if issubclass(allowed.payload, Approval) else []
    keys += [f"{each.encode_name}?" for each in fields if optional and not each.required]
    return f"{{{','.join(keys)}}}" if keys else ""
