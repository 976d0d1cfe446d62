"""A connection to Discord's REST API. Every recoverable failure is raised as an Outage."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import discord

from shared.config.external_services import DiscordSettings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Requester
from shared.formats.numbers import read_retry_after
from shared.formats.text import one_line

# discord.py waits out a rate limit of up to 30 s by itself, and retries five server errors in 25 s.
LONGEST_RATE_LIMIT_SECONDS = 30

BAD_TOKEN = "Discord refuses the token: set DISCORD_BOT_TOKEN to the one on the bot's Bot page"


async def log_in(client: discord.Client, settings: DiscordSettings) -> tuple[int, ...]:
    """Log the client in, and return the users who may decide."""
    if not (settings.token.isascii() and settings.token.isprintable()):
        raise discord.LoginFailure
    if settings.api_url:
        discord.http.Route.BASE = settings.api_url
    await client.login(settings.token)
    application = client.application
    assert application
    # A team's application has a placeholder user as its owner.
    owner_id = (application.team and application.team.owner_id) or application.owner.id
    return settings.allowed_user_ids or (owner_id,)


def requester(user: discord.User | discord.Member, traders: tuple[int, ...]) -> Requester:
    """Named by username, which unlike a nickname nobody else can take."""
    return Requester(
        surface="discord",
        user_id=str(user.id),
        name=one_line(user.name),
        allowed=user.id in traders,
    )


class Connection:
    """Logs in when it is first used, and makes one request at a time."""

    def __init__(self, settings: DiscordSettings) -> None:
        self.id = settings.channel_id
        self._settings = settings
        self._bot_id = 0
        self._traders: tuple[int, ...] = ()
        self._client: discord.Client | None = None
        self._lock = asyncio.Lock()
        self._rate_limited_until = 0.0
        self._last_error: str | None = None

    async def allowed_users(self) -> tuple[int, ...]:
        async with self._request():  # It takes a login to learn who owns the bot.
            return self._traders

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    @asynccontextmanager
    async def _request(self) -> AsyncIterator[discord.PartialMessageable]:
        async with self._lock:
            if time.monotonic() < self._rate_limited_until:
                raise Outage(self._last_error)
            try:
                async with asyncio.timeout(self._settings.request_seconds):
                    self._client = self._client or await self._log_in()
                    yield self._client.get_partial_messageable(self.id)
            except discord.RateLimited as error:
                raise self._rate_limited(error.retry_after) from None
            except discord.HTTPException as error:
                raise self._http_outage(error) from None
            except (aiohttp.ClientError, OSError) as error:
                # A client interrupted during a global rate limit would block forever.
                await self.aclose()
                # Only the kind of error: its text can hold the URL, and a URL can hold a password.
                raise self._outage(
                    f"Discord is unreachable ({type(error).__name__}): check the network"
                ) from None

    async def _log_in(self) -> discord.Client:
        client = discord.Client(
            intents=discord.Intents(guilds=True), max_ratelimit_timeout=LONGEST_RATE_LIMIT_SECONDS
        )
        try:
            self._traders = await log_in(client, self._settings)
        except BaseException as error:
            await client.close()
            if isinstance(error, discord.LoginFailure):
                raise self._outage(BAD_TOKEN) from None
            if isinstance(error, discord.NotFound | KeyError | TypeError | ValueError):
                raise self._outage("that is not Discord's API: check DISCORD_API_URL") from None
            raise
        assert client.user
        self._bot_id = client.user.id
        return client

    def _http_outage(self, error: discord.HTTPException) -> Outage:
        match error.status:
            case 429:
                asked = read_retry_after(error.response.headers.get("Retry-After", ""))
                return self._rate_limited(60 if asked is None else asked)
            case 401:
                return self._outage(BAD_TOKEN)
            case 403:
                return self._outage(
                    f"Discord denies the bot access to channel {self.id}: invite it, and give it "
                    "View Channel, Send Messages, Embed Links and Read Message History there"
                )
            case 400 | 404:
                return self._outage(
                    f"Discord has no open text channel {self.id}: check COMMITTEE_CHANNEL_ID"
                )
        return self._outage(f"Discord answers {error.status}: posts wait until it recovers")

    def _rate_limited(self, seconds: float) -> Outage:
        self._rate_limited_until = time.monotonic() + seconds
        return self._outage(f"Discord is rate limiting the bot: posts wait for {seconds:.0f} s")

    def _outage(self, cause: str) -> Outage:
        # The consume loop logs only an outage's first cause, and a later one may need action.
        if cause != self._last_error:
            log.warning("Discord is unavailable", cause=cause)
        self._last_error = cause
        return Outage(cause)
