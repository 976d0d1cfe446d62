"""Recommendations, prompts and notices in; posts, replies, expiries and digests out."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from functools import partial
from typing import Protocol

from services.discord_publisher import revisions
from services.discord_publisher.cards.card import Card, Shown
from services.discord_publisher.cards.notice import draw_notice
from services.discord_publisher.cards.outcome import draw_standing
from services.discord_publisher.cards.prompt import draw_prompt
from services.discord_publisher.decide import (
    close_digest,
    digest_timer,
    is_moot,
    replies_timer,
    reread_timer,
    view_of,
    was_answered,
)
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.external_services import DiscordSettings
from shared.config.settings import Settings
from shared.events.base import Event, Output, tag_of
from shared.events.bus_events import EntryDeadLettered
from shared.events.notices import DigestDue, NoticeRequested, SignalExpired, digest_trail
from shared.events.posts import CardPosted, NoticePosted, Post, PromptPosted
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.events.replies import RepliesDue, RepliesRead
from shared.events.whales import WhaleExpired, WhalePrompted
from shared.store.images import Images
from shared.views.card import CardView, card_view, is_evaluation_failure
from shared.views.whale import whale_view

GROUP = "discord-publisher"
READS = (
    RecommendationMade,
    RevisionDropped,
    EntryDeadLettered,
    WhalePrompted,
    NoticeRequested,
    SignalExpired,
    WhaleExpired,
    DigestDue,
)
READER_GROUP = "reply-reader"
READS_AT_ONCE = 32  # So that a slow download holds up no other prompt.

ReadReplies = Callable[[PromptPosted], Awaitable[bool]]


class Surface(Protocol):
    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        """Put the card before the trader once. None means that it expired first."""

    def can_edit(self, post: Post | None) -> bool:
        """Whether the editor will put a revision on that post, or with None on one to come."""


class NullSurface:
    """The terminal of a replay, at which nobody sits: cards count as shown, and none is printed."""

    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        return None if card.has_expired(step.now()) else Shown(Post(surface="terminal"), step.now())

    def can_edit(self, post: Post | None) -> bool:
        return False


def workers(surface: Surface) -> list[Worker]:
    """For a surface that has no edits and no replies."""
    return [_publisher(surface), _reader(None)]


async def run(bus: Bus, settings: Settings, consumer_config: ConsumerConfig | None = None) -> None:
    """Publish, edit and listen until cancelled."""
    if settings.discord is None:
        await _in_the_terminal(bus, consumer_config or ConsumerConfig())
    else:
        await _in_discord(bus, settings, settings.discord, consumer_config or ConsumerConfig())


async def _in_the_terminal(bus: Bus, consumer_config: ConsumerConfig) -> None:
    from services.discord_publisher.terminal import Terminal

    async with asyncio.TaskGroup() as tasks:
        for worker in workers(Terminal()):
            tasks.create_task(consume(bus, worker, consumer_config))


async def _in_discord(
    bus: Bus, settings: Settings, bot: DiscordSettings, consumer_config: ConsumerConfig
) -> None:
    """Each job has its own connection, so that no upload or download holds back a card."""
    from services.discord_publisher.bot.actions import Asking
    from services.discord_publisher.bot.card_editor import Editor
    from services.discord_publisher.bot.channel import Channel
    from services.discord_publisher.bot.gateway import Gateway
    from services.discord_publisher.bot.post_once import Courier
    from services.discord_publisher.bot.whale_replies import Replies

    images = Images(settings.data_dir)
    async with AsyncExitStack() as stack:
        posts, edits, uploads, reads = [
            await stack.enter_async_context(aclosing(Channel(bot))) for _ in range(4)
        ]
        courier = await stack.enter_async_context(Courier(posts, consumer_config))
        editor, replies = (
            Editor(edits, uploads, images, consumer_config),
            Replies(bus, reads, images),
        )
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(
                Gateway(bot, partial(Asking, bus, settings), replies, consumer_config).run()
            )
            for worker in _publisher(courier), editor.worker, _reader(replies.read_all):
                tasks.create_task(consume(bus, worker, consumer_config))


def _publisher(surface: Surface) -> Worker:
    """One step at a time, so that cards keep their order."""
    return Worker(GROUP, READS, partial(_publish, surface))


def _reader(read: ReadReplies | None) -> Worker:
    reads = (PromptPosted, RepliesDue, EntryDeadLettered)
    return Worker(READER_GROUP, reads, partial(_read_replies, read), concurrency=READS_AT_ONCE)


async def _publish(surface: Surface, step: Step[Event]) -> Sequence[Output]:
    match step.event:
        case RecommendationMade(revision=1) as made:
            return await _publish_card(surface, step, made)
        case RecommendationMade() as made:
            return await _publish_revision(surface, step, made)
        case (RevisionDropped() | EntryDeadLettered()) as end:
            if isinstance(end, RevisionDropped) or is_evaluation_failure(end):
                card = card_view(await step.bus.trail(end.subject))
                return revisions.tell_of_no_revision(end, card, step.now())
        case WhalePrompted(signal=signal) as prompted:
            if shown := await surface.show(step, draw_prompt(prompted)):
                posted = PromptPosted(at=shown.at, signal_id=signal.id, post=shown.post)
                return [posted, replies_timer(prompted)]
            return [RepliesRead(at=step.now(), signal_id=signal.id)]
        case NoticeRequested() as notice:
            return await _publish_notice(surface, step, notice)
        case (SignalExpired() | WhaleExpired(cause="unseen")) as expired:
            return [digest_timer(expired)]
        case DigestDue() as due:
            return close_digest(due, await step.trail(digest_trail(due.day)), step.now())
    return []


async def _publish_card(
    surface: Surface, step: Step[Event], made: RecommendationMade
) -> Sequence[Output]:
    signal = made.signal
    # The post does not rest on this: the editor shows whatever is decided meanwhile.
    view = view_of(made, await step.bus.trail(signal.id))
    if posted := await _show_card(surface, step, view):
        return posted
    if was_answered(view_of(made, await step.trail(signal.id))):
        return []
    return [SignalExpired(at=step.now(), signal=signal, expires_at=made.expires_at, stage=GROUP)]


async def _publish_revision(
    surface: Surface, step: Step[Event], made: RecommendationMade
) -> Sequence[Output]:
    """A card that is posted, or on its way, is edited: only where none can be is one posted."""
    trail = await step.bus.trail(made.subject)
    view = view_of(made, trail)
    if view.posted:
        is_owed = not surface.can_edit(view.posted.post) and view.posted.revision < made.revision
    else:
        is_owed = not surface.can_edit(None) or revisions.falls_to(made, trail, GROUP)
    posted = await _show_card(surface, step, view) if is_owed else []
    return [*posted, *revisions.tell_of_revision(made, view, step.now())]


async def _show_card(surface: Surface, step: Step[Event], view: CardView) -> list[CardPosted]:
    card = draw_standing(replace(view, posted=None), step.now())
    if (shown := await surface.show(step, card)) is None:
        return []
    signal_id = step.event.subject
    return [CardPosted(at=shown.at, signal_id=signal_id, post=shown.post, revision=view.revision)]


async def _publish_notice(
    surface: Surface, step: Step[Event], notice: NoticeRequested
) -> Sequence[Output]:
    trail = await step.bus.trail(notice.signal_id) if notice.signal_id else []
    if is_moot(notice, trail, step.now()):
        return []
    card = draw_notice(notice)
    # Only now, since its card may have been in flight when it was asked for.
    if notice.topic == revisions.TOPIC and (posted := card_view(trail).posted):
        card = replace(card, reply_to=posted.post.message_id)
    if shown := await surface.show(step, card):
        whale_id = notice.signal_id if notice.topic == "whale" else None
        return [NoticePosted(at=shown.at, topic=notice.topic, post=shown.post, whale_id=whale_id)]
    return []


async def _read_replies(
    read: ReadReplies | None, step: Step[PromptPosted | RepliesDue | EntryDeadLettered]
) -> Sequence[Output]:
    """At the deadline; and at once, since a reply may come before its prompt is on record."""
    if isinstance(event := step.event, EntryDeadLettered):
        return await _time_refused_prompt(step.bus, event)
    whale = whale_view(await step.bus.trail(event.signal_id))
    is_read = await read(whale.posted) if read and whale.posted else True
    # An alert that is run afresh has a later deadline, and a timer of its own.
    if isinstance(event, PromptPosted) or not whale.prompted or event.at < whale.prompted.deadline:
        return []
    if is_read:
        return [RepliesRead(at=step.now(), signal_id=event.signal_id)]
    # By timer, since an Outage would make every other prompt wait with this one.
    return [] if whale.outcome else [reread_timer(whale.prompted, step.now())]


async def _time_refused_prompt(bus: Bus, letter: EntryDeadLettered) -> Sequence[Output]:
    """Posting a prompt sets the timer that ends it, so one that we gave up on has none yet."""
    if (letter.worker, letter.entry_type) != (GROUP, tag_of(WhalePrompted)) or not letter.about:
        return []
    prompted = whale_view(await bus.trail(letter.about)).prompted
    return [replies_timer(prompted)] if prompted else []
