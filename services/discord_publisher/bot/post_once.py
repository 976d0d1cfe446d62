"""Posts each card exactly once, although Discord cannot take part in our commit.

An attempt records its intent before it posts. A later attempt that finds that intent searches the
channel first. After posting, it searches again and deletes all but the oldest copy, because
discord.py resends after a server error and a stalled replica may post late.
"""

import asyncio
import hashlib
import secrets
from contextlib import suppress
from typing import Self

import discord
import msgspec

from services.discord_publisher.bot.channel import Channel
from services.discord_publisher.bot.embed import Fingerprint, fingerprint_of
from services.discord_publisher.decide import INTENT
from services.discord_publisher.surface import Shown
from shared.bus import ConsumerConfig, Step
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Event, Record
from shared.events.posts import Post
from shared.render.card import Card


class Intent(Record, frozen=True, kw_only=True):
    attempt: str  # Distinguishes the attempt that recorded it from later ones.
    after_message_id: str  # Any copy is later in the channel than this.


class _TooLate(Exception):
    """The card expired before the first attempt to post it."""


class DiscordPoster:
    """The Discord surface. On exit, this context manager waits briefly for posts in flight."""

    def __init__(self, channel: Channel, config: ConsumerConfig) -> None:
        self._channel, self._config = channel, config
        self._in_flight: set[asyncio.Task[int]] = set()
        self._unchecked: set[tuple[Fingerprint, int]] = set()

    async def __aenter__(self) -> Self:
        self._cleanup = asyncio.create_task(self._retry_cleanups())
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=self._config.grace)
        finally:
            tasks = [self._cleanup, *self._in_flight]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def can_edit(self, post: Post | None) -> bool:
        return post is None or self._channel.message_id(post) is not None

    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        """Returns where and when the card was posted, or None if it expired first."""
        attempt = secrets.token_hex(8)

        async def make_intent() -> Intent:
            if card.has_expired(step.now()):
                raise _TooLate
            bookmark = await self._channel.bookmark(step.now())
            return Intent(attempt=attempt, after_message_id=str(bookmark))

        try:
            intent = await step.once(INTENT, make_intent, Intent)
        except _TooLate:
            return None
        after = int(intent.after_message_id)
        is_retry = intent.attempt != attempt
        kept = await self._deduplicate(fingerprint_of(card), after) if is_retry else None
        if kept is None:
            if card.has_expired(step.now()):
                return None
            # A step is cancelled when a replica takes it over, which is just when duplicates arise.
            posting = asyncio.create_task(self._post(card, _nonce(step), after))
            self._in_flight.add(posting)
            posting.add_done_callback(self._in_flight.discard)
            kept = await asyncio.shield(posting)
        post = Post(surface="discord", channel_id=str(self._channel.id), message_id=str(kept))
        at = min(discord.utils.snowflake_time(kept), step.now()) if is_retry else step.now()
        return Shown(post, at)

    async def _post(self, card: Card, nonce: str, after: int) -> int:
        try:
            posted = await self._channel.post(card, nonce)
            kept = await self._deduplicate(fingerprint_of(card), after)
        except Outage:
            # If a replica finishes the step meanwhile, no retry will come to look for our copy.
            self._unchecked.add((fingerprint_of(card), after))
            raise
        if kept is None:
            log.warning(
                "a duplicate post would go unseen: give the bot Read Message History",
                channel=self._channel.id,
            )
        return kept or posted

    async def _deduplicate(self, fingerprint: Fingerprint, after: int) -> int | None:
        """Delete all but the oldest copy, which is the one that every replica would keep."""
        copies = await self._channel.copies(fingerprint, after)
        for duplicate in copies[1:]:
            await self._channel.delete(duplicate)
            log.info("deleted a duplicate post", footer=fingerprint.footer)
        return copies[0] if copies else None

    async def _retry_cleanups(self) -> None:
        with suppress(Outage):  # Log a bad setting at startup, before a card needs it.
            await self._channel.check()
        while True:
            await asyncio.sleep(self._config.longest_retry)
            while self._unchecked:
                pending = self._unchecked.pop()
                try:
                    await self._deduplicate(*pending)
                except Outage:
                    self._unchecked.add(pending)
                    break


def _nonce(step: Step[Event]) -> str:
    """The same on every attempt, and unique across steps and desks that share a bot."""
    cause = f"{step.bus.connection.prefix}{step.key}".encode() + msgspec.json.encode(step.event)
    return hashlib.sha256(cause).hexdigest()[:25]
