"""Answering a card: take, pass, watch, or ask for a re-evaluation."""

from datetime import datetime
from typing import TypeVar

from shared.api.requests import Caller, answer_to, read_field, seconds_to_wait, submit, wait_for
from shared.bus import Bus
from shared.core.errors import Outage, UserError
from shared.events.base import Event
from shared.events.decisions import (
    CardRequestAnswered,
    DecisionAnswered,
    ObjectionAnswered,
    RevisionOrdered,
)
from shared.events.requests import (
    MAX_CHOICES,
    MAX_REASON_CHARS,
    CardRequest,
    Decision,
    DecisionRequested,
    RevisionRequested,
)
from shared.formats.text import flattened
from shared.views.card import CardView, card_view

A = TypeVar("A", bound=CardRequestAnswered)


async def decide(
    bus: Bus,
    caller: Caller,
    signal_id: str,
    decision: Decision,
    reason: object = None,
    revision: int | None = None,
    choice: object = None,
) -> DecisionAnswered | None:
    """None means that the request is stored, and approvals has not answered it yet."""
    request = decision_request(bus.clock(), caller, signal_id, decision, reason, revision, choice)
    return await _ask_approvals(bus, caller, request, DecisionAnswered)


def decision_request(
    at: datetime,
    caller: Caller,
    signal_id: str,
    decision: Decision,
    reason: object,
    revision: int | None,
    choice: object = None,
) -> DecisionRequested:
    """The event alone, for a worker that commits it together with its own."""
    return DecisionRequested(
        at=at,
        request_id=caller.request_id,
        by=caller.by,
        signal_id=signal_id,
        decision=decision,
        reason=read_field(reason or "", "the reason", MAX_REASON_CHARS) or None,
        revision=revision,
        choice=_read_choice(choice, decision),
    )


def _read_choice(value: object, decision: Decision) -> int | None:
    """JSON sends a number, and a form sends its digit."""
    if value is None:
        return None
    if decision != "TAKE":
        raise UserError("only a Take can name a choice")
    if str(value) not in map(str, range(1, MAX_CHOICES + 1)):
        raise UserError(f"the choice must be a whole number from 1 to {MAX_CHOICES}")
    return int(str(value))


async def reevaluate(
    bus: Bus, caller: Caller, signal_id: str, objection: object, revision: int | None = None
) -> ObjectionAnswered | None:
    """Ask the committee for a new revision of a card, in the light of the trader's objection."""
    text = flattened(objection) if isinstance(objection, str) else ""
    # A stranger's attempt is stored whatever it says: approvals refuses it, and it is audited.
    if caller.by.allowed and not 1 <= len(text) <= MAX_REASON_CHARS:
        raise UserError(f"the objection must be text of 1 to {MAX_REASON_CHARS} characters")
    request = RevisionRequested(
        at=bus.clock(),
        request_id=caller.request_id,
        by=caller.by,
        signal_id=signal_id,
        objection=text[:MAX_REASON_CHARS],
        revision=revision,
    )
    return await _ask_approvals(bus, caller, request, ObjectionAnswered)


async def _ask_approvals(bus: Bus, caller: Caller, request: CardRequest, kind: type[A]) -> A | None:
    await submit(bus, request)
    try:
        return await answer_to(bus, request, kind, caller.wait_seconds)
    except Outage:  # The request is stored, so the caller must not report that it failed.
        return None


async def wait_for_revision(bus: Bus, order: RevisionOrdered) -> CardView | None:
    """The card once the re-evaluation has ended; None if it does not end in time."""

    def ended(trail: list[Event]) -> CardView | None:
        card = card_view(trail)
        return None if card.pending_revision == order else card

    return await wait_for(
        bus, order.subject, ended, await seconds_to_wait(bus, "context", "committee")
    )
