"""Turns a trader's review request into a signal, from a rejected alert or from scratch."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from services.ingestor.parsing import read_alert
from services.ingestor.parsing.refusal import quoted
from services.ingestor.parsing.side_words import plain_side
from shared.config.rules import CardRules
from shared.events.alerts import AlertRefused, Override, Receipt, Signal, SignalReceived
from shared.events.base import Event
from shared.events.requests import ReviewRequested
from shared.events.verdicts import SignalRejected
from shared.trading.expiry import add_card_time

_RECEIPT = Receipt(origin="review")


def read_idea(request: ReviewRequested, now: datetime) -> Signal | AlertRefused:
    """Parse the request's ticker and side like any alert's."""
    if plain_side(request.side) is None:
        return _refused(request, f"the side must be long or short, not {quoted(request.side)}", now)
    body = json.dumps({"ticker": request.ticker, "direction": request.side}).encode()
    idea = read_alert(body, request.at).alert
    return idea if isinstance(idea, Signal) else _refused(request, str(idea), now)


def build_review(
    request: ReviewRequested,
    idea: Signal,
    trail: Sequence[Event],
    rules: CardRules,
    now: datetime,
) -> SignalReceived | AlertRefused:
    """Build the review's signal. It reuses a rejected signal's levels and firing time.

    A signal that the request names may be of any age. Any other must be newer than a card's expiry.
    """
    rejected = next((e.signal for e in reversed(trail) if isinstance(e, SignalRejected)), None)
    lifetime = timedelta(minutes=rules.expire_minutes)
    if request.of:
        if rejected is None:
            return _refused(request, f"{request.of} has no rejection to review", now)
        if rejected.idea != idea.idea:
            return _refused(request, f"{request.of} is {rejected.idea}, not {idea.idea}", now)
    elif rejected and (
        rejected.foreign_venue != idea.foreign_venue
        or request.at >= add_card_time(rejected, rejected.fired_at, lifetime)
    ):
        rejected = None
    override = Override(by=request.by, of=rejected.id if rejected else None)
    signal = replace(rejected or idea, id=request.signal_id, override=override)
    return SignalReceived(at=now, receipt=_RECEIPT, signal=signal)


def refuse_repeat(
    request: ReviewRequested, signal: Signal, open_id: str, now: datetime
) -> AlertRefused:
    """Refuse an idea that is already under review: both of its cards could be taken."""
    return _refused(request, f"{signal.idea} is already under review as {open_id}", now)


def _refused(request: ReviewRequested, reason: str, now: datetime) -> AlertRefused:
    return AlertRefused(at=now, receipt=_RECEIPT, signal_id=request.signal_id, reason=reason)
