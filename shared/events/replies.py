"""The `replies` stream: replies to whale prompts."""

from shared.events.base import Image, Requester, SignalEvent, SignalTimerEvent, Time

MAX_REPLY_CHARS = 1000


class ReplyReceived(SignalEvent, frozen=True, kw_only=True, tag="reply.heard.v1"):
    """Someone replied to a prompt. `at` is when it was read, which may be long after `sent_at`."""

    stream = "replies"

    reply_id: str  # From Discord, its id of the message.
    sent_at: Time
    by: Requester
    text: str = ""
    image: Image | None = None  # Already saved.
    problem: str | None = None  # Why its attachment or its text could not be read.


class RepliesRead(SignalEvent, frozen=True, kw_only=True, tag="replies.read.v1"):
    """Every reply that was sent by a prompt's deadline is on its trail before this."""

    stream = "replies"


class RepliesDue(SignalTimerEvent, frozen=True, kw_only=True, tag="replies.due.v1"):
    """A timer: a posted prompt's deadline has passed, so its replies can be read to the end."""

    stream = "replies"
