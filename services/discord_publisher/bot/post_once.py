"""Exactly one message for each card, in a channel that cannot take part in our commit.

A try records its intent before it posts. A later try that finds another's intent looks in the
channel first. Whoever posts looks afterwards too and deletes all but the oldest copy, since
discord.py resends after a server error and a stalled replica may post late.
"""

import asyncio
import hashlib
import secrets
from contextlib import suppress
from typing import Self

import discord
import msgspec
import structlog

from services.discord_publisher.bot.channel import Channel
from services.discord_publisher.bot.embed import Mark, mark_of
from shared.render.card import Card
from services.discord_publisher.surface import Shown
from shared.bus import ConsumerConfig, Step
from shared.core.errors import Outage
from shared.events.base import Event, Record
from shared.events.posts import Post

log = structlog.get_logger()


class Intent(Record, frozen=True, kw_only=True):
    attempt: str  # Tells the try that recorded it from those that come after.
    after_message_id: str  # Any copy is later in the channel than this.


class _TooLate(Exception):
    """The card expired before any try meant to post it."""


class Courier:
    """An async context manager, which on leaving gives posts in flight a moment to land."""

    def __init__(self, channel: Channel, consumer_config: ConsumerConfig) -> None:
        self._channel, self._consumer_config = channel, consumer_config
        self._in_flight: set[asyncio.Task[int]] = set()
        self._unswept: set[tuple[Mark, int]] = set()

    async def __aenter__(self) -> Self:
        self._housekeeping = asyncio.create_task(self._keep_house())
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=self._consumer_config.grace)
        finally:
            tasks = [self._housekeeping, *self._in_flight]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def can_edit(self, post: Post | None) -> bool:
        return post is None or self._channel.message_id(post) is not None

    async def show(self, step: Step[Event], card: Card) -> Shown | None:
        """Where the card is and since when, or None if it expired without having been posted."""
        attempt = secrets.token_hex(8)

        async def intend() -> Intent:
            if card.has_expired(step.now()):
                raise _TooLate
            bookmark = await self._channel.bookmark(step.now())
            return Intent(attempt=attempt, after_message_id=str(bookmark))

        try:
            intent = await step.once("intent to post", intend, Intent)
        except _TooLate:
            return None
        after = int(intent.after_message_id)
        kept = None if intent.attempt == attempt else await self._sweep(mark_of(card), after)
        if kept is None:
            if card.has_expired(step.now()):
                return None
            # A step is cancelled when a replica takes it over, which is just when doubles arise.
            posting = asyncio.create_task(self._post(card, _nonce(step), after))
            self._in_flight.add(posting)
            posting.add_done_callback(self._in_flight.discard)
            kept = await asyncio.shield(posting)
        post = Post(surface="discord", channel_id=str(self._channel.id), message_id=str(kept))
        if intent.attempt == attempt:
            return Shown(post, step.now())
        return Shown(post, min(discord.utils.snowflake_time(kept), step.now()))

    async def _post(self, card: Card, nonce: str, after: int) -> int:
        try:
            posted = await self._channel.post(card, nonce)
            kept = await self._sweep(mark_of(card), after)
        except Outage:
            # If a replica finishes the step meanwhile, no retry will come to look for our copy.
            self._unswept.add((mark_of(card), after))
            raise
        if kept is None:
            log.warning(
                "a double post would go unseen: give the bot Read Message History",
                channel=self._channel.id,
            )
        return kept or posted

    async def _sweep(self, mark: Mark, after: int) -> int | None:
        """Delete all but the oldest copy, which is the one that every replica would keep."""
        copies = await self._channel.copies(mark, after)
        for double in copies[1:]:
            await self._channel.delete(double)
            log.info("deleted a double post", footer=mark.footer)
        return copies[0] if copies else None

    async def _keep_house(self) -> None:
        with suppress(Outage):  # The channel logs it: now, and not when a card is waiting.
            await self._channel.check()
        while True:
            await asyncio.sleep(self._consumer_config.longest_retry)
            while self._unswept:
                owed = self._unswept.pop()
                try:
                    await self._sweep(*owed)
                except Outage:
                    self._unswept.add(owed)
                    break


def _nonce(step: Step[Event]) -> str:
    """The same on every try, and on no other step of this desk or of another with the same bot."""
    cause = f"{step.bus.connection.prefix}{step.key}".encode() + msgspec.json.encode(step.event)
    return hashlib.sha256(cause).hexdigest()[:25]
