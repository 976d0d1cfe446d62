"""The `requests` stream: what the trader asks for, on any surface."""

from datetime import timedelta
from typing import Annotated, Literal

import msgspec

from shared.events.base import Event, Requester, SignalId

Decision = Literal["TAKE", "PASS", "WATCHING"]
DECISION_WORDS: dict[str, Decision] = {"take": "TAKE", "pass": "PASS", "watch": "WATCHING"}

MAX_REASON_CHARS = 500  # Of an objection too.
MAX_OBJECTIONS = 3  # For one signal.
MAX_CHOICES = 3  # The option structures that a card offers.
RECHECK_WAIT = timedelta(seconds=1)  # How long after a click a price is still the price at it.


def request_trail(request_id: str) -> str:
    """The trail of one request and its answer."""
    return f"@request/{request_id}"


class Request(Event, frozen=True, kw_only=True):
    """Any request. The surface chooses the id, so that a resend has the same one."""

    stream = "requests"

    request_id: str
    by: Requester

    @property
    def subject(self) -> str:
        return request_trail(self.request_id)


class SignalRequest(Request, frozen=True, kw_only=True):
    signal_id: SignalId

    @property
    def subject(self) -> str:
        return self.signal_id

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.signal_id, request_trail(self.request_id))


class DecisionRequested(SignalRequest, frozen=True, kw_only=True, tag="decision.requested.v1"):
    """Someone answered a card. It takes effect only if the approvals worker accepts it."""

    decision: Decision
    reason: Annotated[str, msgspec.Meta(max_length=MAX_REASON_CHARS)] | None = None
    revision: int | None = None  # Of the card that was seen; None for whichever is the latest.
    choice: int | None = None  # Which option structure a Take is of, from 1. None is the first.

    @property
    def wants_price(self) -> bool:
        return self.by.allowed and self.decision != "PASS"


class RevisionRequested(SignalRequest, frozen=True, kw_only=True, tag="revision.requested.v1"):
    """Someone objects to a card, and asks the committee to re-evaluate it."""

    objection: Annotated[str, msgspec.Meta(max_length=MAX_REASON_CHARS)]
    revision: int | None = None  # Of the card that was seen; None for whichever is the latest.


CardRequest = DecisionRequested | RevisionRequested


class ReviewRequested(SignalRequest, frozen=True, kw_only=True, tag="review.requested.v1"):
    """The trader asked the committee to evaluate an idea, bypassing the gates, under a new id."""

    ticker: str  # Both as typed: the ingestor parses them.
    side: str
    of: SignalId | None = None  # The rejected signal to review, whatever its age.


class BookRequested(Request, frozen=True, kw_only=True, tag="book.requested.v1"):
    """The trader wants to see the positions."""
