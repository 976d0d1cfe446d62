"""The `whales` stream: a whale alert's wait for the trader's screenshot."""

from datetime import UTC
from typing import Literal

from shared.events.alerts import FullSignalEvent, Signal
from shared.events.base import SignalId, SignalTimerEvent, Time
from shared.events.notices import digest_trail
from shared.events.regime import Regime

PROMPTS_TRAIL = "@prompts"


def whale_trail(signal: Signal) -> str:
    """The trail of the prompts about one side of one ticker."""
    return f"@whale/{signal.ticker}_{signal.direction}"


def merged_trail(signal_id: str) -> str:
    """The trail of the alerts that were merged into one prompt."""
    return f"@merged/{signal_id}"


class WhaleEvent(FullSignalEvent, frozen=True, kw_only=True):
    stream = "whales"


class WhalePrompted(WhaleEvent, frozen=True, kw_only=True, tag="whale.prompted.v1"):
    """The trader is to be asked for a screenshot."""

    deadline: Time

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, whale_trail(self.signal), PROMPTS_TRAIL)


class WhaleMerged(WhaleEvent, frozen=True, kw_only=True, tag="whale.merged.v1"):
    """The alert was merged into an open prompt for the same ticker and direction."""

    into: SignalId

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, merged_trail(self.into))


class WhaleConfirmed(WhaleEvent, frozen=True, kw_only=True, tag="whale.confirmed.v1"):
    """A screenshot came in time, and a new signal was sent to the gates."""

    reply_id: str
    confirmed_id: SignalId


class WhaleExpired(WhaleEvent, frozen=True, kw_only=True, tag="whale.expired.v1"):
    """The trader skipped the prompt, did not reply, or was never shown it."""

    regime: Regime  # As it was when the alert came.
    cause: Literal["skip", "silence", "unseen"]
    reply_id: str | None = None

    @property
    def trails(self) -> tuple[str, ...]:
        digest = digest_trail(self.at.astimezone(UTC).date())
        return (self.subject, digest) if self.cause == "unseen" else (self.subject,)


class ReplyRefused(WhaleEvent, frozen=True, kw_only=True, tag="reply.refused.v1"):
    """A reply to a prompt was refused."""

    reply_id: str
    reason: str


class WhaleDue(SignalTimerEvent, frozen=True, kw_only=True, tag="whale.due.v1"):
    """A timer: a prompt's deadline has come."""

    stream = "whales"
