"""Sends alarms to Discord and Telegram by plain HTTP, needing neither Redis nor the publisher."""

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from shared.config.external_services import DiscordSettings, TelegramSettings
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.alarms import AlarmEvent, AlarmRaised
from shared.events.base import tag_of
from shared.formats.numbers import read_retry_after
from shared.formats.text import clip, printable
from shared.formats.times import show_time
from shared.render.discord_markdown import escape

_TIMEOUT_SECONDS = 10
_LONGEST_RETRY_SECONDS = 60
_LONGEST_WAIT_SECONDS = 600  # Caps Retry-After: an alarm is worth one more request.
_MISCONFIGURED = (400, 401, 403, 404)  # The token, the chat or a permission.
_MAX_CHARACTERS = 900  # Discord takes 2,000, and escaping may double them.
_NO_LINK_PREVIEWS = 1 << 2


class Request(NamedTuple):
    url: str
    body: Mapping[str, Any] | None = None  # With none, it is a GET.
    headers: Mapping[str, str] | None = None


class HttpError(Outage):
    """The service answered with an error status."""

    def __init__(self, name: str, status: int, retry_after: str) -> None:
        super().__init__(f"{name} answered {status}")
        self.status = status
        self.retry_after_seconds = min(read_retry_after(retry_after) or 0, _LONGEST_WAIT_SECONDS)


class Channel:
    """One destination for alarms. It sends them in order, independently of other channels."""

    def __init__(self, name: str, build_request: Callable[[AlarmEvent], Request]) -> None:
        self.name, self._build_request = name, build_request
        self._lock = asyncio.Lock()
        self._sent: deque[str] = deque(maxlen=100)  # Telegram has no nonce.
        self._retry_at = 0.0  # Both services penalise a sender that ignores Retry-After.

    async def send(self, alarm: AlarmEvent) -> None:
        """Try once, and raise Outage on failure."""
        async with self._lock:
            await self._post(alarm)

    async def send_until_accepted(self, alarm: AlarmEvent, pause: float) -> None:
        """Retry with exponential back-off."""
        async with self._lock:
            while True:
                try:
                    return await self._post(alarm)
                except Outage as outage:
                    log.warning("an alarm is waiting", cause=str(outage))
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    async def _post(self, alarm: AlarmEvent) -> None:
        if (nonce := _nonce(alarm)) in self._sent:
            return
        if time.monotonic() < self._retry_at:
            raise Outage(f"{self.name} has asked us to wait")
        try:
            await fetch(self.name, self._build_request(alarm))
        except HttpError as error:
            self._retry_at = time.monotonic() + error.retry_after_seconds
            if error.status in _MISCONFIGURED:
                raise Outage(f"{error}: run committee doctor") from None
            raise
        self._sent.append(nonce)


def channels(settings: Settings) -> list[Channel]:
    found = []
    if settings.discord:
        found.append(Channel("discord", partial(_discord_request, settings.discord)))
    if settings.telegram:
        found.append(Channel("telegram", partial(_telegram_request, settings.telegram)))
    return found


async def fetch(name: str, request: Request) -> None:
    """Raise Outage unless the request is accepted. The URL may be secret, so errors omit it."""
    import aiohttp

    try:
        async with aiohttp.request(
            "GET" if request.body is None else "POST",
            request.url,
            json=request.body,
            headers=request.headers,
            allow_redirects=request.body is None,
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
        ) as reply:
            if reply.status >= 300:
                raise HttpError(name, reply.status, reply.headers.get("Retry-After", ""))
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Outage(f"{name} cannot be reached: {type(error).__name__}") from None


def _message_text(alarm: AlarmEvent) -> str:
    heading = "ALARM" if isinstance(alarm, AlarmRaised) else "ALL CLEAR"
    text = f"{heading}: {alarm.title}\n{alarm.text}\n{show_time(alarm.at)}"
    return clip(printable(text), _MAX_CHARACTERS)


def _nonce(alarm: AlarmEvent) -> str:
    return hashlib.sha256(f"{tag_of(alarm)} {alarm.incident_id}".encode()).hexdigest()[:24]


def _discord_request(discord: DiscordSettings, alarm: AlarmEvent) -> Request:
    body = {
        "content": escape(_message_text(alarm)),
        "nonce": _nonce(alarm),
        "enforce_nonce": True,
        "allowed_mentions": {"parse": []},
        "flags": _NO_LINK_PREVIEWS,
    }
    channel_id = discord.alarm_channel_id or discord.channel_id
    return Request(f"{discord.api}/channels/{channel_id}/messages", body, discord.headers)


def _telegram_request(telegram: TelegramSettings, alarm: AlarmEvent) -> Request:
    body = {
        "chat_id": telegram.chat_id,
        "text": _message_text(alarm),
        "link_preview_options": {"is_disabled": True},
    }
    return Request(f"{telegram.api_url}/bot{telegram.token}/sendMessage", body)
