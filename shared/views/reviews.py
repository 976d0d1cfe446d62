"""Which reviews of an idea are still open."""

from collections.abc import Sequence
from datetime import datetime

from shared.events.alerts import Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.verdicts import SignalAdmitted, SignalRejected
from shared.views.card import card_view


def reviews_of(signal: Signal, reviews: Sequence[Event]) -> list[str]:
    """The ids of the reviews of the same listing, from the idea's trail of reviews."""
    return [
        review.subject
        for review in reviews
        if isinstance(review, SignalReceived)
        and review.signal.foreign_venue == signal.foreign_venue
    ]


def is_open(trail: Sequence[Event], now: datetime) -> bool:
    """Whether a review's card is open, or still to come."""
    if (card := card_view(trail)).made:
        return card.is_open(now)
    return not any(
        isinstance(event, EntryDeadLettered | SignalRejected)
        or (isinstance(event, SignalAdmitted) and now >= event.expires_at)
        for event in trail
    )
