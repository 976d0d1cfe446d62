"""Posts cards, whale prompts and notices, and reads the replies to prompts."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from functools import partial

from services.discord_publisher import revisions
from services.discord_publisher.decide import (
    close_digest,
    digest_timer,
    is_obsolete,
    late_post_timer,
    replies_timer,
    reread_timer,
    view_of,
    was_answered,
)
from services.discord_publisher.surface import Surface
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.external_services import DiscordSettings
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.events.base import Event, Output, tag_of
from shared.events.bus_events import EntryDeadLettered
from shared.events.notices import DigestDue, NoticeRequested, SignalExpired, digest_trail
from shared.events.posts import CardPosted, NoticePosted, PromptPosted
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.events.replies import RepliesDue, RepliesRead
from shared.events.whales import WhaleExpired, WhalePrompted
from shared.render.notice_card import notice_card
from shared.render.outcome_card import posted_card
from shared.render.whale_card import whale_card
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
READS_AT_ONCE = 32  # So that a slow download does not delay other prompts.

ReadReplies = Callable[[PromptPosted], Awaitable[bool]]


def workers(surface: Surface) -> list[Worker]:
    """The workers for a surface without edits or replies."""
    return [_publisher(surface), _reader(None)]


async def run(
    bus: Bus,
    settings: Settings,
    consumer_config: ConsumerConfig | None = None,
    *,
    is_demo: bool = False,
) -> None:
    """Publish, edit and listen until cancelled."""
    config = consumer_config or ConsumerConfig()
    if settings.discord:
        await _run_in_discord(bus, settings, settings.discord, config)
        return
    from services.discord_publisher.terminal import Terminal

    async with asyncio.TaskGroup() as tasks:
        for worker in workers(Terminal(prints_commands=not is_demo)):
            tasks.create_task(consume(bus, worker, config))


async def _run_in_discord(
    bus: Bus, settings: Settings, bot: DiscordSettings, config: ConsumerConfig
) -> None:
    """Each job has its own connection, so that uploads and downloads never delay a card."""
    from services.discord_publisher.bot.actions import InteractionActions
    from services.discord_publisher.bot.card_editor import CardEditor
    from services.discord_publisher.bot.channel import Channel
    from services.discord_publisher.bot.gateway import Gateway
    from services.discord_publisher.bot.post_once import DiscordPoster
    from services.discord_publisher.bot.whale_replies import ReplyReader

    images = Images(settings.data_dir)
    async with AsyncExitStack() as stack:
        posts, edits, uploads, reads = [
            await stack.enter_async_context(aclosing(Channel(bot))) for _ in range(4)
        ]
        poster = await stack.enter_async_context(DiscordPoster(posts, config))
        editor = CardEditor(edits, uploads, images, config)
        replies = ReplyReader(bus, reads, images)
        gateway = Gateway(bot, partial(InteractionActions, bus, settings), replies, config)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(gateway.run())
            tasks.create_task(_load_journal(bus))
            for worker in _publisher(poster), editor.worker, _reader(replies.read_all):
                tasks.create_task(consume(bus, worker, config))


async def _load_journal(bus: Bus) -> None:
    """Fold it now, since a fill's form must open within Discord's 3 s."""
    from shared.store.journal import read_journal

    with suppress(Outage, UserError):  # The first click then reads it, and reports the cause.
        await read_journal(bus)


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
                return revisions.no_revision_notice(end, card, step.now())
        case WhalePrompted(signal=signal) as prompted:
            if shown := await surface.show(step, whale_card(prompted)):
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
    # An unguarded read is enough: the editor shows whatever is decided meanwhile.
    view = view_of(made, await step.bus.trail(signal.id))
    if posted := await _show_card(surface, step, view):
        return posted
    if was_answered(view_of(made, trail := await step.trail(signal.id))):
        return []
    expired = SignalExpired(at=step.now(), signal=signal, expires_at=made.expires_at, stage=GROUP)
    return [expired, *late_post_timer(signal.id, trail, step.now())]


async def _publish_revision(
    surface: Surface, step: Step[Event], made: RecommendationMade
) -> Sequence[Output]:
    """Post the revision only if there is no card, posted or pending, for the editor to update."""
    trail = await step.bus.trail(made.subject)
    view = view_of(made, trail)
    if view.posted:
        must_post = not surface.can_edit(view.posted.post) and view.posted.revision < made.revision
    else:
        must_post = not surface.can_edit(None) or revisions.must_post_card(made, trail, GROUP)
    posted = await _show_card(surface, step, view) if must_post else []
    return [*posted, *revisions.revision_notice(made, view, step.now())]


async def _show_card(surface: Surface, step: Step[Event], view: CardView) -> list[CardPosted]:
    card = posted_card(replace(view, posted=None), step.now())
    if (shown := await surface.show(step, card)) is None:
        return []
    signal_id = step.event.subject
    return [CardPosted(at=shown.at, signal_id=signal_id, post=shown.post, revision=view.revision)]


async def _publish_notice(
    surface: Surface, step: Step[Event], notice: NoticeRequested
) -> Sequence[Output]:
    trail = await step.bus.trail(notice.signal_id) if notice.signal_id else []
    if is_obsolete(notice, trail, step.now()):
        return []
    card = notice_card(notice)
    # Looked up now, because the card may not have been posted when the notice was requested.
    if notice.topic == revisions.TOPIC and (posted := card_view(trail).posted):
        card = replace(card, reply_to=posted.post.message_id)
    if shown := await surface.show(step, card):
        whale_id = notice.signal_id if notice.topic == "whale" else None
        return [NoticePosted(at=shown.at, topic=notice.topic, post=shown.post, whale_id=whale_id)]
    return []


async def _read_replies(
    read: ReadReplies | None, step: Step[PromptPosted | RepliesDue | EntryDeadLettered]
) -> Sequence[Output]:
    """Read at the deadline, and right after posting, as a reply may beat the PromptPosted event."""
    if isinstance(event := step.event, EntryDeadLettered):
        return await _set_timer_for_failed_prompt(step.bus, event)
    whale = whale_view(await step.bus.trail(event.signal_id))
    is_read = await read(whale.posted) if read and whale.posted else True
    # An alert that was added again has a later deadline and its own timer.
    if isinstance(event, PromptPosted) or not whale.prompted or event.at < whale.prompted.deadline:
        return []
    if is_read:
        return [RepliesRead(at=step.now(), signal_id=event.signal_id)]
    # Retry by timer, because raising Outage would block every other prompt.
    return [] if whale.outcome else [reread_timer(whale.prompted, step.now())]


async def _set_timer_for_failed_prompt(bus: Bus, letter: EntryDeadLettered) -> Sequence[Output]:
    """Posting a prompt sets its deadline timer, so a dead-lettered prompt still needs one."""
    if (letter.worker, letter.entry_type) != (GROUP, tag_of(WhalePrompted)) or not letter.about:
        return []
    prompted = whale_view(await bus.trail(letter.about)).prompted
    return [replies_timer(prompted)] if prompted else []
