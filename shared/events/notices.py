"""The `notices` stream: messages to the trader other than cards."""

from datetime import UTC, date

from shared.events.alerts import FullSignalEvent
from shared.events.base import Event, SignalId, Time


def notice_trail(topic: str) -> str:
    """The trail of one topic's notices, and of their posts."""
    return f"@notice/{topic}"


def digest_trail(day: date) -> str:
    """The trail of the signals that expired unseen on one UTC day, and of their digests."""
    return f"@digest/{day}"


class NoticeRequested(Event, frozen=True, kw_only=True, tag="notice.requested.v1"):
    """A worker has a message for the trader. Title and text are plain text."""

    stream = "notices"

    topic: str  # One word, such as cap or regime.
    title: str
    text: str
    signal_id: SignalId | None = None
    reply_to: str | None = None  # The Discord message that it answers or follows up.
    ping: bool = False

    @property
    def subject(self) -> str:
        return notice_trail(self.topic)

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, self.signal_id) if self.signal_id else (self.subject,)


class SignalExpired(FullSignalEvent, frozen=True, kw_only=True, tag="signal.expired.v1"):
    """An admitted signal ran out of time before it became a card."""

    stream = "notices"

    expires_at: Time
    stage: str  # The worker that found it too late.

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, digest_trail(self.at.astimezone(UTC).date()))


class DigestDue(Event, frozen=True, kw_only=True, tag="digest.due.v1"):
    """A timer: check whether a burst of expiries has ended."""

    stream = "notices"
    subject = notice_trail("digest")

    day: date


class DigestClosed(Event, frozen=True, kw_only=True, tag="digest.closed.v1"):
    """Every expiry before this one on its trail has been put in a notice."""

    stream = "notices"

    day: date

    @property
    def subject(self) -> str:
        return digest_trail(self.day)
