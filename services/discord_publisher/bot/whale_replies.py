"""Records each reply to a whale prompt once, whether it arrives live or is found in history."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from weakref import WeakValueDictionary

import discord

from services.discord_publisher.bot.channel import Channel, HistoryHidden
from services.discord_publisher.bot.connection import requester
from services.discord_publisher.bot.screenshots import ImageDelayed, download
from shared.bus import Bus, Transaction, transact
from shared.core.errors import UserError
from shared.core.log import log
from shared.events.base import Event
from shared.events.posts import NoticePosted, PromptPosted, message_trail
from shared.events.replies import MAX_REPLY_CHARS, ReplyReceived
from shared.events.whales import PROMPTS_TRAIL
from shared.formats.text import clip, printable
from shared.store.images import Images
from shared.views.whale import whale_view

MAX_CAUGHT_UP = 500  # An older prompt that is still open is read at its deadline.
MAX_IMAGE_WAIT = timedelta(hours=1)  # From its first failure, however old the reply.

_HIDDEN = (
    "Discord hid its text and image, since the bot lacks the Message Content intent "
    "(a reply with its @ ping on gets through)"
)


def replied_to(message: discord.Message) -> int | None:
    """The message that a person answered. A pin or a forward refers to one too, and is no reply."""
    is_reply = message.type is discord.MessageType.reply and not message.author.bot
    return _referred_to(message) if is_reply else None


def _referred_to(message: discord.Message) -> int | None:
    return message.reference.message_id if message.reference else None


class ReplyReader:
    """Any method raises Outage while Discord or Redis is unreachable, and is safe to retry."""

    def __init__(self, bus: Bus, channel: Channel, images: Images) -> None:
        self._bus, self._channel, self._images = bus, channel, images
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._failing_since: dict[int, datetime] = {}  # By the id of a reply.

    async def receive(self, message: discord.Message) -> None:
        """Record a live reply, after any earlier one that was missed."""
        if (signal_id := await self._whale_id(replied_to(message))) is None:
            return
        async with self._lock_for(signal_id):
            whale = whale_view(await self._bus.trail(signal_id))
            if whale.posted is None:
                return
            if whale.outcome is None:
                with suppress(HistoryHidden):
                    await self._read(whale.posted)
            await self._record(signal_id, message)

    async def open_prompts(self) -> list[PromptPosted]:
        prompts = await self._bus.trail(PROMPTS_TRAIL, last=MAX_CAUGHT_UP)
        trails = await self._bus.trails(each.subject for each in prompts)
        whales = (whale_view(trail.events) for trail in trails.values())
        return [whale.posted for whale in whales if whale.posted and whale.outcome is None]

    async def catch_up(self, posted: PromptPosted) -> None:
        """Record the replies to this prompt that the bot may see."""
        async with self._lock_for(posted.signal_id):
            with suppress(HistoryHidden):
                await self._read(posted)

    async def read_all(self, posted: PromptPosted) -> bool:
        """Record every reply to this prompt so far. Returns False if some could not be read."""
        try:
            async with self._lock_for(posted.signal_id):
                await self._read(posted)
        except HistoryHidden:
            log.warning(
                "missed replies cannot be read, so a prompt cannot expire: "
                "give the bot View Channel and Read Message History",
                signal_id=posted.signal_id,
            )
            return False
        except ImageDelayed:
            return False
        return True

    def _lock_for(self, signal_id: str) -> asyncio.Lock:
        """A lock per prompt, so that no reply overtakes one whose image is still downloading."""
        return self._locks.setdefault(signal_id, asyncio.Lock())

    async def _whale_id(self, message_id: int | None) -> str | None:
        """The whale alert that a prompt or a notice is about."""
        match await self._bus.trail(message_trail(str(message_id)), last=1):
            case [PromptPosted() as prompt]:
                return prompt.signal_id
            case [NoticePosted() as notice]:
                return notice.whale_id
        return None

    async def _read(self, posted: PromptPosted) -> None:
        if (prompt_id := self._channel.message_id(posted.post)) is None:
            return
        signal_id, saw_any = posted.signal_id, False
        # Also follow the reply chain, because a crash can leave our own answer unrecorded.
        ours, theirs = {prompt_id}, set[int | None]()
        # Include the prompt itself, because hidden history just looks empty.
        async for message in self._channel.history(after=prompt_id - 1):
            saw_any = True
            if answered := replied_to(message):
                if answered in ours or await self._whale_id(answered) == signal_id:
                    theirs.add(message.id)
                    await self._record(signal_id, message)
            elif self._channel.is_ours(message) and _referred_to(message) in theirs:
                ours.add(message.id)
        if not saw_any and await self._channel.files(prompt_id) is not None:  # Not deleted.
            raise HistoryHidden

    async def _record(self, signal_id: str, message: discord.Message) -> None:
        def is_new(trail: Sequence[Event]) -> bool:
            return str(message.id) not in (
                e.reply_id for e in trail if isinstance(e, ReplyReceived)
            )

        async def record_if_new(transaction: Transaction) -> list[Event]:
            return [reply] if is_new(await transaction.trail(signal_id)) else []

        if is_new(await self._bus.trail(signal_id)):
            reply = await self._to_event(signal_id, message)
            await transact(self._bus, record_if_new)
        self._failing_since.pop(message.id, None)

    async def _to_event(self, signal_id: str, message: discord.Message) -> ReplyReceived:
        by = requester(message.author, await self._channel.allowed_users())
        image = problem = None
        if by.allowed and message.attachments:
            try:
                image = await self._image_of(message)
            except UserError as error:
                problem = str(error)
        elif not (message.content or message.attachments or message.stickers):
            problem = _HIDDEN  # Nobody can send an empty message.
        return ReplyReceived(
            at=self._bus.clock(),
            signal_id=signal_id,
            reply_id=str(message.id),
            sent_at=message.created_at,
            by=by,
            text=clip(printable(message.content), MAX_REPLY_CHARS),
            image=image,
            problem=problem,
        )

    async def _image_of(self, message: discord.Message) -> str:
        try:
            data = await download(message.attachments)
        except ImageDelayed as delay:
            await self._channel.newest()  # Raises if all of Discord is down, which does not count.
            now = self._bus.clock()
            if message.id not in self._failing_since:
                log.warning("a reply waits for its image", cause=str(delay))
            if now - self._failing_since.setdefault(message.id, now) < MAX_IMAGE_WAIT:
                raise
            raise UserError(str(delay)) from None
        return await asyncio.to_thread(self._images.save, data)
