"""The interface of a place where cards are posted: Discord or the terminal."""

from datetime import datetime
from typing import NamedTuple, Protocol

from shared.bus import Step
from shared.events.base import Event
from shared.events.posts import Post
from shared.render.card import Card


class Shown(NamedTuple):
    post: Post
    at: datetime


class Surface(Protocol):
    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        """Post the card exactly once. Returns None if it expired first."""

    def can_edit(self, post: Post | None) -> bool:
        """Whether this post can be edited. With None, whether a future post can."""


class NullSurface:
    """For replays: cards count as shown, but nothing is printed."""

    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        return None if card.has_expired(step.now()) else Shown(Post(surface="terminal"), step.now())

    def can_edit(self, post: Post | None) -> bool:
        return False
