"""`decide`, `reevaluate`, `approved` and `review`: the trader's side, from the command line."""

import re
import secrets
from functools import partial
from typing import TypeVar

import msgspec

from services.approvals import worker as approvals
from services.approvals.snapshot import approved as approved_snapshot
from services.cli.output import say, say_json
from services.cli.process import command, me
from services.cli.wiring import open_bus
from services.ingestor.review import read_idea
from shared.api.halt_switch import read_halt
from shared.api.requests import answer_to, submit, wait_for
from shared.bus import Bus, transact
from shared.bus.consumer import hosts_running
from shared.config.settings import Settings, load_settings
from shared.core.errors import UserError, unknown_signal
from shared.events.alerts import AlertRefused, AlertStored
from shared.events.base import SIGNAL_ID_PATTERN, Event
from shared.events.decisions import (
    DecisionAnswered,
    DecisionMade,
    ObjectionAnswered,
    RevisionOrdered,
)
from shared.events.recommendations import RecommendationMade
from shared.events.requests import (
    MAX_REASON_CHARS,
    CardRequest,
    Decision,
    DecisionRequested,
    ReviewRequested,
    RevisionRequested,
    read_objection,
    review_id,
)
from shared.events.verdicts import SignalRejected
from shared.formats.text import one_line, printable
from shared.views.card import CardView, card_view
from shared.views.halt import refuse_review
from shared.views.recommendation_text import call_change, differences

E = TypeVar("E", bound=Event)

ANSWER_SECONDS = 3
COMMITTEE_SECONDS = 20


@command
async def decide(
    signal_id: str, decision: Decision, reason: str | None, revision: int | None, as_json: bool
) -> None:
    if reason and len(reason) > MAX_REASON_CHARS:
        raise UserError(f"the reason is over the limit of {MAX_REASON_CHARS} characters")
    settings = load_settings()
    async with open_bus(settings) as bus:
        request = DecisionRequested(
            at=bus.clock(),
            request_id=secrets.token_hex(8),
            by=me(),
            signal_id=_checked(signal_id),
            decision=decision,
            reason=printable(reason) if reason else None,
            revision=revision,
        )
        answer = await _ask(bus, request, DecisionAnswered, settings)
    made = answer if isinstance(answer, DecisionMade) else None
    if as_json:
        told = {"signal_id": signal_id, "decision": decision, "accepted": made is not None}
        say_json(told | {"reply": answer.reply, "recheck": made.recheck if made else None})
    if made is None:
        raise UserError(answer.reply)
    if not as_json:
        say(answer.reply)


@command
async def reevaluate(signal_id: str, objection: str, revision: int | None, as_json: bool) -> None:
    settings, objection = load_settings(), read_objection(objection)
    async with open_bus(settings) as bus:
        request = RevisionRequested(
            at=bus.clock(),
            request_id=secrets.token_hex(8),
            by=me(),
            signal_id=_checked(signal_id),
            objection=objection,
            revision=revision,
        )
        answer = await _ask(bus, request, ObjectionAnswered, settings)
        order = answer if isinstance(answer, RevisionOrdered) else None
        card = await _after_sitting(bus, order) if order else None
    made = card.made if card and order and card.revision == order.revision else None
    if as_json:
        told = {"signal_id": signal_id, "accepted": order is not None, "reply": answer.reply}
        call = {"action": made and made.action, "rethink": made and made.rethink}
        say_json(told | {"revision": order and order.revision} | call)
    if order is None:
        raise UserError(answer.reply)
    if card and made is None:
        raise UserError(f"revision {order.revision} was not made: `committee trail` says why")
    if as_json:
        return
    if card and made:
        why = made.rethink.why if made.rethink else call_change(made)
        changes = differences(card.revisions[-2], made)
        say(f"Revision {made.revision}: {why}", *changes)
    else:
        say(answer.reply)


async def _after_sitting(bus: Bus, order: RevisionOrdered) -> CardView | None:
    """The card once that sitting has ended; None if it does not end in time."""

    def ended(trail: list[Event]) -> CardView | None:
        card = card_view(trail)
        return None if card.sitting == order else card

    can_sit = await hosts_running(bus, "context") and await hosts_running(bus, "committee")
    return await wait_for(bus, order.subject, ended, COMMITTEE_SECONDS if can_sit else 0)


async def _ask(bus: Bus, request: CardRequest, kind: type[E], settings: Settings) -> E:
    """If no approvals worker answers, take one turn of it here, which needs the rules."""
    has_worker, fault = await hosts_running(bus, approvals.GROUP), settings.faults.get("rules")
    if fault and not has_worker:
        raise UserError(f"with no approvals worker running, this needs the rules: {fault}")
    await submit(bus, request)
    patience = ANSWER_SECONDS if has_worker else 0
    expect_quote = bool(await hosts_running(bus, "recheck"))
    settle = partial(approvals.settle_card, signal_id=request.signal_id, expect_quote=expect_quote)
    while (answer := await answer_to(bus, request, kind, patience)) is None:
        if fault:
            raise UserError(
                "the request is stored, and the approvals worker has yet to answer it. "
                f"This command cannot do so instead: {fault}"
            )
        await transact(bus, partial(settle, rules=settings.rules))
    return answer


@command
async def approved(signal_id: str, as_json: bool) -> None:
    async with open_bus(load_settings()) as bus:
        if not (trail := await bus.trail(_checked(signal_id))):
            raise unknown_signal(signal_id)
        snapshot = approved_snapshot(signal_id, card_view(trail), bus.clock(), await read_halt(bus))
    say_json(snapshot, indent=0 if as_json else 2)


@command
async def review(ticker: str, side: str, as_json: bool) -> None:
    async with open_bus(load_settings()) as bus:
        request_id, now = secrets.token_hex(8), bus.clock()
        request = ReviewRequested(
            at=now,
            request_id=request_id,
            by=me(),
            signal_id=review_id(request_id),
            ticker=one_line(ticker),
            side=one_line(side),
        )
        if isinstance(idea := read_idea(request, now), AlertRefused):
            raise UserError(idea.reason)
        await submit(bus, request)
        made = await _call(bus, request.signal_id)
        if made is None and await read_halt(bus):
            raise refuse_review(request.signal_id)
    if as_json:
        call = msgspec.structs.asdict(made.seats.pivot) if made else {"action": None}
        say_json({"signal_id": request.signal_id, **call})
    elif made:
        pivot = made.seats.pivot
        say(f"{request.signal_id}: {pivot.action}, {pivot.conviction} conviction", pivot.synthesis)
    else:
        say(f"{request.signal_id} is stored. Its card comes once the workers have got to it.")


async def _call(bus: Bus, signal_id: str) -> RecommendationMade | None:
    """The committee's call, if it comes in time. Raises UserError if the review is refused."""
    patience = COMMITTEE_SECONDS if await hosts_running(bus, "ingestor") else 0
    if (reading := await wait_for(bus, signal_id, _reading, patience)) is None:
        return None
    if isinstance(reading, AlertRefused):
        raise UserError(reading.reason)
    patience = COMMITTEE_SECONDS if await hosts_running(bus, "committee") else 0
    call = await wait_for(bus, signal_id, _call_or_rejection, patience)
    if isinstance(call, SignalRejected):  # Of the gates, only a halt stops a review.
        raise refuse_review(signal_id)
    return call


def _reading(trail: list[Event]) -> AlertStored | None:
    return next((event for event in trail if isinstance(event, AlertStored)), None)


def _call_or_rejection(trail: list[Event]) -> RecommendationMade | SignalRejected | None:
    rejections = (event for event in trail if isinstance(event, SignalRejected))
    return card_view(trail).made or next(rejections, None)


def _checked(signal_id: str) -> str:
    if not re.match(SIGNAL_ID_PATTERN, signal_id):
        raise unknown_signal(signal_id)
    return signal_id
