"""Reviews: the committee evaluates the trader's own idea or a rejected signal, past the gates."""

from datetime import datetime

from shared.api.halt_switch import read_halt
from shared.api.requests import (
    Caller,
    read_trail,
    seconds_to_wait,
    submit,
    wait_for,
    wait_for_event,
)
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import AlertRefused, AlertStored, Signal, SignalReceived
from shared.events.base import Event
from shared.events.recommendations import RecommendationMade
from shared.events.requests import ReviewRequested
from shared.events.verdicts import SignalRejected
from shared.formats.text import one_line
from shared.views.card import card_view
from shared.views.halt import refuse_review


async def review(bus: Bus, caller: Caller, ticker: str, side: str) -> tuple[str, Signal | None]:
    """The review's id, and its signal if the ingestor parses the request in time."""
    request = review_request(bus.clock(), caller, ticker, side)
    await submit(bus, request)
    parsed = await wait_for_event(bus, request.signal_id, AlertStored, caller.wait_seconds)
    if isinstance(parsed, AlertRefused):
        raise UserError(parsed.reason)
    if await read_halt(bus):
        raise refuse_review(request.signal_id)
    return request.signal_id, parsed.signal if isinstance(parsed, SignalReceived) else None


async def review_rejected(bus: Bus, caller: Caller, signal_id: str) -> str:
    """The review's id. If the signal has a review whose card is still open, no new one starts."""
    trail = await read_trail(bus, signal_id)
    rejections = [event for event in trail if isinstance(event, SignalRejected)]
    if not rejections:
        raise UserError("only a rejected signal can be reviewed anyway")
    signal = rejections[-1].signal
    reviews = [e.subject for e in trail if isinstance(e, SignalReceived) and e.subject != signal.id]
    if reviews and card_view(await bus.trail(reviews[-1])).is_open(bus.clock()):
        return reviews[-1]
    request = review_request(bus.clock(), caller, signal.ticker, signal.direction, of=signal.id)
    await submit(bus, request)
    return request.signal_id


def review_request(
    at: datetime, caller: Caller, ticker: str, side: str, of: str | None = None
) -> ReviewRequested:
    return ReviewRequested(
        at=at,
        request_id=caller.request_id,
        by=caller.by,
        signal_id="review_" + caller.request_id.removeprefix(f"{caller.by.surface}_"),
        ticker=one_line(ticker),
        side=one_line(side),
        of=of,
    )


async def wait_for_card(bus: Bus, signal_id: str) -> RecommendationMade | None:
    def ended(trail: list[Event]) -> RecommendationMade | None:
        if any(isinstance(event, SignalRejected) for event in trail):
            raise refuse_review(signal_id)  # A halt is the only gate that rejects a review.
        return card_view(trail).made

    return await wait_for(bus, signal_id, ended, await seconds_to_wait(bus, "committee"))
