"""Discord. It is in memory, since a socket's timing is not seeded."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile
from types import SimpleNamespace

from discord import MessageType
from discord.utils import time_snowflake

from ops.simulation.clock import PROCESS, SimulatedTime
from ops.simulation.faults import Faults
from services.discord_publisher.bot.embed import Fingerprint, fingerprint_of
from shared.core.errors import Outage
from shared.events.posts import Post
from shared.render.card import Card

_NONCE_LIFE = timedelta(minutes=2)
_BOT = SimpleNamespace(id=1, name="bot", bot=True)
_TRADER = SimpleNamespace(id=2, name="trader", bot=False)


@dataclass
class Message:
    """The parts of a `discord.Message` that the bot reads."""

    id: int
    created_at: datetime
    author: SimpleNamespace
    reference: SimpleNamespace | None
    card: Card | None = None
    content: str = ""
    attachments: list = field(default_factory=list)
    stickers = ()
    type = MessageType.reply


class Channel:
    """Stands in for the bot's `Channel`. Like Discord, it remembers a nonce only briefly."""

    id = 1

    def __init__(self, faults: Faults, time: SimulatedTime) -> None:
        self._faults, self._time, self._last_id = faults, time, 1
        self.messages: dict[int, Message] = {}
        self.alarms: list[str] = []  # The nonce of each.
        self._nonces: dict[str, tuple[int, datetime]] = {}
        self.on_post: Callable[[Message], object] = lambda message: None

    def message_id(self, post: Post) -> int:
        return int(post.message_id)

    def is_ours(self, message: Message) -> bool:
        return message.author is _BOT

    async def allowed_users(self) -> tuple[int, ...]:
        return (_TRADER.id,)

    async def aclose(self) -> None:
        """It holds no connection."""

    async def check(self) -> None:
        PROCESS.get().check_alive()
        self._time.note_work()
        await asyncio.sleep(0.05)
        if self._faults.is_down("Discord outage", weight=0.05):
            raise Outage("Discord is unreachable")

    async def bookmark(self, now: datetime) -> int:
        await self.check()
        return self._last_id

    async def history(self, after: int) -> AsyncIterator[Message]:
        await self.check()
        for message in self._after(after):
            yield message

    async def copies(self, fingerprint: Fingerprint, after: int) -> list[int]:
        await self.check()
        return [
            m.id for m in self._after(after) if m.card and fingerprint_of(m.card) == fingerprint
        ]

    async def post(self, card: Card, nonce: str) -> int:
        await self.check()
        fault = self._faults.draw("Discord reply lost", "Discord post late", weight=2)
        if fault == "Discord post late":
            await self._faults.stall()
        key, until = self._nonces.get(nonce, (0, now := self._time.now()))
        if until <= now:
            message = self._add(_BOT, card.reply_to, card=card)
            self._nonces[nonce] = (key := message.id), now + _NONCE_LIFE
            self.on_post(message)
        if fault == "Discord reply lost":
            raise Outage("Discord is unreachable")
        return key

    async def post_alarm(self, name: str, request) -> None:
        await self.check()
        self.alarms.append(request.body["nonce"])

    async def edit(self, message_id: int, card: Card) -> None:
        await self.check()
        if message_id in self.messages:
            self.messages[message_id].card = card

    async def delete(self, message_id: int) -> None:
        await self.check()
        self.messages.pop(message_id, None)

    async def files(self, message_id: int) -> list | None:
        await self.check()
        return self.messages[message_id].attachments if message_id in self.messages else None

    async def attach(self, message_id: int, kept: list, name: str, data: bytes) -> list:
        await self.keep_only(message_id, files := [*kept, SimpleNamespace(filename=name)])
        return files

    async def keep_only(self, message_id: int, kept: list) -> None:
        await self.check()
        if message_id in self.messages:
            self.messages[message_id].attachments = kept

    def reply(self, prompt: Message, kind: str) -> Message:
        """The trader's answer: an image, or the word that skips."""
        parts = {"attachments": ["screenshot"]} if kind == "image" else {"content": kind}
        return self._add(_TRADER, prompt.id, **parts)

    def _add(self, author: SimpleNamespace, reply_to: int | str | None, **parts) -> Message:
        self._last_id = key = max(self._last_id + 1, time_snowflake(now := self._time.now()))
        reference = SimpleNamespace(message_id=int(reply_to)) if reply_to else None
        self.messages[key] = message = Message(key, now, author, reference, **parts)
        return message

    def _after(self, after: int) -> list[Message]:
        return [*takewhile(lambda each: each.id > after, reversed(self.messages.values()))][::-1]


async def listen(gateway) -> None:
    """Stands in for `Gateway.run`. It reads missed replies, and `hear` gives it new ones."""
    PROCESS.get().gateway = gateway
    gateway.on_connected()
    try:
        await asyncio.Event().wait()
    finally:
        PROCESS.get().gateway = None
        for task in gateway._tasks:
            task.cancel()


async def hear(message: Message, process) -> None:
    if gateway := process.gateway:
        gateway.spawn(gateway.retry(partial(gateway.replies.receive, message)))
