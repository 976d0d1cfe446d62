"""Fetches the price at a click. Approvals waits one second for it."""

from datetime import timedelta

from shared.bus import Step
from shared.events.lookups import PriceChecked
from shared.events.requests import RECHECK_WAIT, DecisionRequested
from shared.facts.quote import QUOTE
from shared.facts.read import read_fact
from shared.market.source import Market
from shared.views.card import card_view

MARGIN = timedelta(milliseconds=150)  # For the answer to be stored, and for approvals to see it.


async def check_price(market: Market, step: Step[DecisionRequested]) -> list[PriceChecked]:
    request = step.event
    if not request.wants_price:
        return []
    # Read from the bus, not the step, so that another click does not force a retry.
    card, now = card_view(await step.bus.trail(request.signal_id)), step.now()
    # The click may be stamped by a clock that is ahead of ours.
    left = min(request.at, now) + RECHECK_WAIT - MARGIN - now
    if card.made is None or not card.is_open(request.at) or left <= timedelta(0):
        return []
    quote = await read_fact(
        QUOTE, market, card.made.signal, now, within_seconds=left.total_seconds()
    )
    return [
        PriceChecked(
            at=step.now(), signal_id=request.signal_id, request_id=request.request_id, quote=quote
        )
    ]
