"""What the bot does in its channel: post, edit, delete and read."""

import io
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import discord

from services.discord_publisher.bot.buttons import buttons_for
from services.discord_publisher.bot.connection import Connection
from services.discord_publisher.bot.embed import Fingerprint, content_for, embed_for
from services.discord_publisher.bot.short_card import short_card
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.posts import Post
from shared.render.card import Card

MAX_PINGED = 50  # This many mentions fit in a message beside the verdict.

_PAGE = 100
_CLOCK_SKEW = timedelta(days=1)
_UNKNOWN_MESSAGE = 10008
_ANOTHER_BOTS_MESSAGE = 50005
_NO_REPLY_WITHOUT_HISTORY = 160002
# 400s caused by the channel, not the message: wrong type, not text, archived thread.
_BAD_CHANNEL = (50024, 50008, 50083)


class MessageRefused(Exception):
    """Discord will never accept this message, so retrying would only delay the next."""


class HistoryHidden(Outage):
    """The bot may not read the channel's history."""


class Channel(Connection):
    def message_id(self, post: Post) -> int | None:
        """None if the post is in another channel or the terminal, from earlier settings."""
        return int(post.message_id) if post.message_id and post.channel_id == str(self.id) else None

    def is_ours(self, message: discord.Message) -> bool:
        return message.author.id == self._bot_id

    async def check(self) -> None:
        """Raise what a wrong token, channel or permission would raise at the first card."""
        async with self._request() as channel:
            await anext(channel.history(limit=1), None)

    async def newest(self) -> int | None:
        """The last message's id; None if there is none, or the bot may not read history."""
        async with self._request() as channel:
            with suppress(discord.Forbidden):
                async for message in channel.history(limit=1):
                    return message.id
        return None

    async def bookmark(self, now: datetime) -> int:
        """An id lower than any future message's: the newest message's, if it is visible."""
        return await self.newest() or discord.utils.time_snowflake(now - _CLOCK_SKEW)

    async def history(self, after: int) -> AsyncIterator[discord.Message]:
        """Every later message, oldest first. Hidden history either raises or looks empty."""
        while True:
            async with self._request() as channel:
                try:
                    page = [
                        m async for m in channel.history(limit=_PAGE, after=discord.Object(after))
                    ]
                except discord.Forbidden:
                    raise HistoryHidden from None
            for message in page:
                yield message
            if len(page) < _PAGE:
                return
            after = page[-1].id

    async def copies(self, fingerprint: Fingerprint, after: int) -> list[int]:
        """The bot's messages with this fingerprint, oldest first, as far as it may see."""
        copies = []
        with suppress(HistoryHidden):
            async for message in self.history(after):
                found = (Fingerprint.of(e.footer.text, e.timestamp) for e in message.embeds)
                if self.is_ours(message) and fingerprint in found:
                    copies.append(message.id)
        return copies

    async def post(self, card: Card, nonce: str) -> int:
        async with self._request() as channel:
            try:
                message = await self._send(channel, card, nonce)
            except discord.HTTPException as error:
                _raise_if_refused(error)
                raise
        self._last_error = None
        if not message.embeds:
            log.warning(
                "Discord dropped the card's body: give the bot Embed Links", channel=self.id
            )
        return message.id

    async def edit(self, message_id: int, card: Card) -> None:
        """Replace a message's text and buttons, if it is still there and ours. Its files stay."""
        await self._change(
            message_id,
            content=content_for(card, pinged=()),
            embed=discord.Embed.from_dict(embed_for(short_card(card))),
            view=buttons_for(card),
            allowed_mentions=discord.AllowedMentions.none(),
        )

    async def files(self, message_id: int) -> list[discord.Attachment] | None:
        """A message's files, as far as the bot may see; None if the message is gone."""
        async with self._request() as channel:
            try:
                return (await channel.fetch_message(message_id)).attachments
            except discord.Forbidden:
                return []
            except discord.NotFound as error:
                if error.code != _UNKNOWN_MESSAGE:
                    raise
                return None

    async def attach(
        self, message_id: int, kept: Sequence[discord.Attachment], name: str, data: bytes
    ) -> list[discord.Attachment]:
        """Add a file to those kept. This sends no text, so a late upload cannot undo an edit."""
        async with self._request() as channel:
            try:
                message = await channel.get_partial_message(message_id).edit(
                    attachments=[*kept, discord.File(io.BytesIO(data), name)]
                )
            except discord.HTTPException as error:
                causes = {403: "give the bot Attach Files", 413: "it is too large for the server"}
                if error.status in (400, 403, 404, 413):
                    cause = causes.get(error.status, f"Discord answered {error}")
                    raise MessageRefused(cause) from None
                raise
        return message.attachments

    async def keep_only(self, message_id: int, kept: Sequence[discord.Attachment]) -> None:
        """Remove all other files from a message, if it is still there and ours."""
        await self._change(message_id, attachments=kept)

    async def delete(self, message_id: int) -> None:
        async with self._request() as channel:
            try:
                await channel.get_partial_message(message_id).delete()
            except discord.NotFound as error:
                if error.code != _UNKNOWN_MESSAGE:  # A replica may have been quicker.
                    raise

    async def _change(self, message_id: int, **parts: Any) -> None:
        async with self._request() as channel:
            try:
                await channel.get_partial_message(message_id).edit(**parts)
            except discord.HTTPException as error:
                _raise_if_refused(error)
                if error.code not in (_UNKNOWN_MESSAGE, _ANOTHER_BOTS_MESSAGE):
                    raise

    async def _send(
        self, channel: discord.PartialMessageable, card: Card, nonce: str
    ) -> discord.Message:
        pinged = self._traders[:MAX_PINGED] if card.urgency == "ping" else ()
        mentions = discord.AllowedMentions.none()
        mentions.users = [discord.Object(user_id) for user_id in pinged]
        send = partial(
            channel.send,
            content_for(card, pinged),
            embed=discord.Embed.from_dict(embed_for(short_card(card))),
            view=buttons_for(card),
            nonce=nonce,
            allowed_mentions=mentions,
            silent=card.urgency == "silent",
        )
        if card.reply_to:
            answered = discord.MessageReference(
                message_id=int(card.reply_to), channel_id=self.id, fail_if_not_exists=False
            )
            try:
                return await send(reference=answered)
            except discord.HTTPException as error:
                if error.code != _NO_REPLY_WITHOUT_HISTORY:
                    raise
        return await send()


def _raise_if_refused(error: discord.HTTPException) -> None:
    if error.status == 400 and error.code not in _BAD_CHANNEL:
        raise MessageRefused(f"Discord answered {error}") from None
