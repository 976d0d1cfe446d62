"""The `posts` stream: what was shown to the trader, and where."""

from typing import Literal

from shared.events.base import Event, Record, SignalEvent, SignalId
from shared.events.notices import notice_trail


def message_trail(message_id: str) -> str:
    """The trail that says which whale alert a Discord message is about."""
    return f"@message/{message_id}"


class Post(Record, frozen=True, kw_only=True):
    """Where something was shown. Discord's ids are text, as they are in its API."""

    surface: Literal["discord", "terminal"]
    channel_id: str | None = None
    message_id: str | None = None


class CardPosted(SignalEvent, frozen=True, kw_only=True, tag="card.posted.v1"):
    """A card was shown to the trader."""

    stream = "posts"

    post: Post
    revision: int = 1  # The latest when it was posted. Discord gets later ones as edits.


class PromptPosted(SignalEvent, frozen=True, kw_only=True, tag="prompt.posted.v1"):
    """The trader was asked for a whale alert's screenshot."""

    stream = "posts"

    post: Post

    @property
    def trails(self) -> tuple[str, ...]:
        message_id = self.post.message_id
        return (self.subject, message_trail(message_id)) if message_id else (self.subject,)


class NoticePosted(Event, frozen=True, kw_only=True, tag="notice.posted.v1"):
    """A notice was shown to the trader."""

    stream = "posts"

    topic: str
    post: Post
    whale_id: SignalId | None = None  # A reply to the notice answers this alert's prompt.

    @property
    def subject(self) -> str:
        return notice_trail(self.topic)

    @property
    def trails(self) -> tuple[str, ...]:
        message_id = self.whale_id and self.post.message_id
        return (self.subject, message_trail(message_id)) if message_id else (self.subject,)
