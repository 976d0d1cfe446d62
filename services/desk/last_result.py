"""The result of the last click, which a page shows for as long as it is true."""

import re

from aiohttp import web

from services.desk.request_context import Site
from shared.events.base import SIGNAL_ID_PATTERN, Event
from shared.events.decisions import DecisionMade, DecisionRefused, RevisionOrdered, RevisionRefused
from shared.events.requests import request_trail
from shared.events.verdicts import SignalRejected
from shared.events.whales import ReplyRefused, WhaleConfirmed
from shared.views.card import card_view
from shared.views.whale import whale_view

_TRUE_OF_CLOSED_CARDS = ("decided", "expired", "no_card", "not_allowed")


async def last_result(request: web.Request) -> Event | None:
    """The URL holds only its id, so a link cannot inject text."""
    site, query = Site.of(request), request.query
    if re.fullmatch(r"[0-9a-f]{16}", request_id := query.get("answer", "")):
        answer = next(iter(await site.bus.trail(request_trail(request_id), last=1)), None)
        return answer if answer and await _still_applies(site, answer) else None
    if re.match(SIGNAL_ID_PATTERN, signal_id := query.get("whale", "")):
        return await _whale_result(site, signal_id)
    return None


async def _still_applies(site: Site, answer: Event) -> bool:
    match answer:
        case RevisionOrdered():
            return False  # The card shows that.
        case DecisionRefused() | RevisionRefused():
            if answer.cause == "halted" and not site.status_banner.halt:
                return False
            needs_open_card = answer.cause not in _TRUE_OF_CLOSED_CARDS
        case DecisionMade():
            needs_open_card = answer.request.decision == "WATCHING"
        case _:
            return True
    if not needs_open_card:
        return True
    return card_view(await site.bus.trail(answer.subject)).is_open(site.bus.clock())


async def _whale_result(site: Site, signal_id: str) -> Event | None:
    whale = whale_view(trail := await site.bus.trail(signal_id))
    if isinstance(whale.outcome, WhaleConfirmed):
        for event in await site.bus.trail(whale.outcome.confirmed_id):
            if isinstance(event, SignalRejected):
                return event
    if whale.outcome or whale.unanswered:
        return whale.outcome or whale.unanswered[0]
    refusals = [event for event in trail if isinstance(event, ReplyRefused)]
    return refusals[-1] if refusals and site.status_banner.halt else None
