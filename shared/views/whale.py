"""The state of a whale alert's prompt, folded from its trail."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

from shared.events.base import Event
from shared.events.posts import PromptPosted
from shared.events.replies import RepliesRead, ReplyReceived
from shared.events.verdicts import WhaleRouted
from shared.events.whales import ReplyRefused, WhaleConfirmed, WhaleExpired, WhalePrompted


@dataclass(frozen=True)
class WhaleView:
    routed: WhaleRouted | None = None
    prompted: WhalePrompted | None = None
    posted: PromptPosted | None = None
    replies: tuple[ReplyReceived, ...] = ()
    answered: frozenset[str | None] = frozenset()  # Reply ids.
    all_replies_read: bool = False
    outcome: WhaleConfirmed | WhaleExpired | None = None

    @property
    def unanswered(self) -> list[ReplyReceived]:
        return [reply for reply in self.replies if reply.reply_id not in self.answered]


def whale_view(trail: Iterable[Event]) -> WhaleView:
    return reduce(evolve, trail, WhaleView())


def evolve(whale: WhaleView, event: Event) -> WhaleView:
    match event:
        case WhaleRouted():
            return replace(whale, routed=event)
        case WhalePrompted():  # An alert that is processed again gets a new prompt.
            return WhaleView(whale.routed, event)
        case PromptPosted():
            return replace(whale, posted=event)
        case ReplyReceived():
            return replace(whale, replies=(*whale.replies, event))
        case RepliesRead():
            return replace(whale, all_replies_read=True)
        case ReplyRefused():
            return replace(whale, answered=whale.answered | {event.reply_id})
        case WhaleConfirmed() | WhaleExpired():
            return replace(whale, answered=whale.answered | {event.reply_id}, outcome=event)
    return whale
