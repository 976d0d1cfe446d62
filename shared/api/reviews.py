"""Reviews: the committee evaluates the trader's own idea or a rejected signal, past the gates."""

from collections.abc import Sequence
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
from shared.events.alerts import AlertRefused, AlertStored, Signal, SignalReceived, reviews_trail
from shared.events.base import Event
from shared.events.recommendations import RecommendationMade
from shared.events.requests import ReviewRequested
from shared.events.verdicts import SignalRejected
from shared.formats.text import one_line
from shared.views.card import card_view
from shared.views.halt import NO_REVIEW_WHILE_HALTED
from shared.views.reviews import is_open, reviews_of

RECENT_REVIEWS = 20  # The open one is the last, unless older ones were added again by hand.


async def review(bus: Bus, caller: Caller, ticker: str, side: str) -> tuple[str, Signal | None]:
    """The review's id, and its signal if the ingestor parses the request in time."""
    request = review_request(bus.clock(), caller, ticker, side)
    parsed = await _start(bus, request, caller.wait_seconds)
    if isinstance(parsed, AlertRefused):
        raise UserError(parsed.reason)
    return request.signal_id, parsed.signal if isinstance(parsed, SignalReceived) else None


async def review_rejected(bus: Bus, caller: Caller, signal_id: str) -> str:
    """The review's id. If the same idea is already under review, that review's."""
    trail = await read_trail(bus, signal_id)
    rejections = [event for event in trail if isinstance(event, SignalRejected)]
    if not rejections:
        raise UserError("only a rejected signal can be reviewed anyway")
    signal = rejections[-1].signal

    async def already_open() -> str | None:
        subject = reviews_trail(signal.ticker, signal.direction)
        reviews = await bus.trail(subject, last=RECENT_REVIEWS)
        return await open_review(bus, signal, reviews, bus.clock())

    if open_id := await already_open():
        return open_id
    of = signal.override.of if signal.override else signal.id  # Never a review of a review.
    request = review_request(bus.clock(), caller, signal.ticker, signal.direction, of)
    seconds = min(caller.wait_seconds, await seconds_to_wait(bus, "ingestor"))
    if isinstance(parsed := await _start(bus, request, seconds), AlertRefused):
        if open_id := await already_open():  # Another click came first.
            return open_id
        raise UserError(parsed.reason)
    return request.signal_id


async def open_review(
    bus: Bus, signal: Signal, reviews: Sequence[Event], now: datetime
) -> str | None:
    """The id of the open review of a signal's idea, given the end of its trail of reviews."""
    for review_id in reversed(reviews_of(signal, reviews)):
        if is_open(await bus.trail(review_id), now):
            return review_id
    return None


async def _start(bus: Bus, request: ReviewRequested, seconds: float) -> AlertStored | None:
    """Submit a request and wait for the ingestor. During a halt nothing is stored."""
    if await read_halt(bus):
        raise UserError(NO_REVIEW_WHILE_HALTED)
    await submit(bus, request)
    return await wait_for_event(bus, request.signal_id, AlertStored, seconds)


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
            raise UserError(NO_REVIEW_WHILE_HALTED)  # No other gate rejects a review.
        return card_view(trail).made

    return await wait_for(bus, signal_id, ended, await seconds_to_wait(bus, "committee"))
