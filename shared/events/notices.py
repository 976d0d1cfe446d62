"""The `notices` stream: messages to the trader other than cards."""

from datetime import UTC, date
from typing import Literal

from shared.events.alerts import FullSignalEvent
from shared.events.base import Event, Record, SignalEvent, SignalId, Time

TRADE_NOTICES_TRAIL = "@trade-notices"
BLINDNESS_TRAIL = "@blindness"

TradeNoticeKind = Literal[
    "stop",
    "target",
    "time",
    "gain",
    "expiry",
    "in_the_money",
    "dividend",
    "earnings",
    "regime",
    "exit",
    "confirms",
    "opposes",
    "blind",
    "sighted",
]


def notice_trail(topic: str) -> str:
    """The trail of one topic's notices, and of their posts."""
    return f"@notice/{topic}"


def digest_trail(day: date) -> str:
    """The trail of the signals that expired unseen on one UTC day, and of their digests."""
    return f"@digest/{day}"


def trade_notices_trail(trade_id: str) -> str:
    return f"{TRADE_NOTICES_TRAIL}/{trade_id}"


class TradeNotice(Record, frozen=True, kw_only=True):
    """What the monitor found, in a notice about an open trade."""

    kind: TradeNoticeKind
    key: str  # A trade gets one notice for each key.
    # The journal's id, the signal's for a Take with no fill, or `file:...` for a position in the
    # positions file. None for a notice about the monitor itself.
    trade_id: str | None = None
    ticker: str | None = None
    profit_usd: float | None = None
    in_digest: bool = False  # It is posted as a line of a digest, and not by itself.


class NoticeRequested(Event, frozen=True, kw_only=True, tag="notice.requested.v1"):
    """A worker has a message for the trader. Title and text are plain text."""

    stream = "notices"

    topic: str  # One word, such as cap or regime.
    title: str
    text: str
    signal_id: SignalId | None = None
    reply_to: str | None = None  # The Discord message that it answers or follows up.
    ping: bool = False
    trade: TradeNotice | None = None

    @property
    def subject(self) -> str:
        return notice_trail(self.topic)

    @property
    def trails(self) -> tuple[str, ...]:
        trails = [self.subject, *([self.signal_id] if self.signal_id else [])]
        if self.trade:
            trails.append(TRADE_NOTICES_TRAIL)
            trade_id = self.trade.trade_id
            trails.append(trade_notices_trail(trade_id) if trade_id else BLINDNESS_TRAIL)
        return tuple(trails)


class ExitMatched(SignalEvent, frozen=True, kw_only=True, tag="exit.matched.v1"):
    """An exit alert was compared with the open trades."""

    stream = "notices"

    trade_ids: tuple[str, ...]  # Those that it is about. There may be none.
    outcome: str  # In a sentence.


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
