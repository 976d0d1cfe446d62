"""What the trader can ask for from the desk. Each is an event, and most get an answer."""

import asyncio
import re
import secrets
from collections.abc import Mapping

from shared.api.requests import answer_to, submit, wait_for
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import SignalReceived
from shared.events.base import Event, Requester
from shared.events.decisions import DecisionAnswered, ObjectionAnswered
from shared.events.replies import ReplyReceived
from shared.events.requests import (
    DECISION_WORDS,
    MAX_REASON_CHARS,
    Decision,
    DecisionRequested,
    ReviewRequested,
    RevisionRequested,
    read_objection,
    review_id,
)
from shared.events.verdicts import SignalRejected
from shared.formats.numbers import read_number
from shared.formats.text import flattened
from shared.store.images import Images
from shared.trading.fills import checked_fill
from shared.views.card import card_view
from shared.views.signal_state import signal_in
from shared.views.whale import whale_view

ANSWER_SECONDS = 3
MAX_NUMBER_CHARS = 30

TRADER = Requester(surface="desk", user_id="trader")


def read_decision(word: object) -> Decision:
    if isinstance(word, str) and (decision := DECISION_WORDS.get(word.lower())):
        return decision
    raise UserError("the decision must be take, pass or watch")


async def decide(
    bus: Bus, signal_id: str, decision: Decision, reason: object, revision: object
) -> tuple[DecisionRequested, DecisionAnswered | None]:
    """The answer is None if approvals has not given one yet; the request stands all the same."""
    request = DecisionRequested(
        at=bus.clock(),
        request_id=secrets.token_hex(8),
        by=TRADER,
        signal_id=signal_id,
        decision=decision,
        reason=read_text(reason or "", "the reason", MAX_REASON_CHARS) or None,
        revision=_revision(revision),
    )
    await submit(bus, request)
    return request, await answer_to(bus, request, DecisionAnswered, ANSWER_SECONDS)


async def object_to(
    bus: Bus, signal_id: str, objection: object, revision: object
) -> tuple[RevisionRequested, ObjectionAnswered | None]:
    request = RevisionRequested(
        at=bus.clock(),
        request_id=secrets.token_hex(8),
        by=TRADER,
        signal_id=signal_id,
        objection=read_objection(objection),
        revision=_revision(revision),
    )
    await submit(bus, request)
    return request, await answer_to(bus, request, ObjectionAnswered, ANSWER_SECONDS)


async def review(bus: Bus, trail: list[Event]) -> str:
    """Take up a rejected signal, and return the review's id: that of an open one, if it has one."""
    rejections = [event for event in trail if isinstance(event, SignalRejected)]
    if not rejections:
        raise UserError("only a rejected signal can be reviewed anyway")
    signal = rejections[-1].signal
    reviews = [e.subject for e in trail if isinstance(e, SignalReceived) and e.subject != signal.id]
    if reviews and card_view(await bus.trail(reviews[-1])).is_open(bus.clock()):
        return reviews[-1]
    request_id = secrets.token_hex(8)
    request = ReviewRequested(
        at=bus.clock(),
        request_id=request_id,
        by=TRADER,
        signal_id=review_id(request_id),
        ticker=signal.ticker,
        side=signal.direction,
        of=signal.id,
    )
    await submit(bus, request)
    return request.signal_id


async def reply(
    bus: Bus, images: Images, trail: list[Event], text: object, image: bytes | None
) -> None:
    """Answer a whale prompt with a screenshot, or with none to skip it."""
    whale = whale_view(trail)
    if whale.prompted is None or whale.outcome or bus.clock() >= whale.prompted.deadline:
        raise UserError("that prompt is no longer open")
    words = read_text(text or "", "the note", MAX_REASON_CHARS)
    heard = ReplyReceived(
        at=bus.clock(),
        signal_id=whale.prompted.signal.id,
        reply_id=secrets.token_hex(8),
        sent_at=bus.clock(),
        by=TRADER,
        text="skip" if image is None else words,
        image=None if image is None else await asyncio.to_thread(images.save, image),
    )
    await bus.append(heard)
    await wait_for(bus, heard.subject, lambda events: whale_view(events).outcome, ANSWER_SECONDS)


async def record_fill(bus: Bus, trail: list[Event], form: Mapping[str, object]) -> None:
    if (signal := signal_in(trail)) is None:
        raise UserError("that alert is no trade idea, so it can have no fill")
    entry, sold, quantity = (_number(form, name) for name in ("entry", "exit", "quantity"))
    if entry is None or quantity is None:
        raise UserError("a fill needs its entry and its quantity")
    if (unit := form.get("unit", "contracts")) not in ("contracts", "shares"):
        raise UserError("the unit must be contracts or shares")
    shares = unit == "shares"
    await bus.append(checked_fill(bus.clock(), TRADER, signal, entry, sold, quantity, shares))


def _number(form: Mapping[str, object], name: str) -> float | None:
    try:
        return read_number(read_text(form.get(name, ""), f"the {name}", MAX_NUMBER_CHARS))
    except ValueError as error:
        raise UserError(f"the {name} cannot be read: {error}") from None


def _revision(value: object) -> int | None:
    """From JSON it is a number, and from a form its digits."""
    if value is None:
        return None
    if not (isinstance(value, int | str) and re.fullmatch("[1-9][0-9]{0,2}", str(value))):
        raise UserError("the revision must be a whole number from 1 to 999")
    return int(value)


def read_text(value: object, name: str, limit: int) -> str:
    if not isinstance(value, str) or len(value) > limit:
        raise UserError(f"{name} must be text of up to {limit} characters")
    return flattened(value)
