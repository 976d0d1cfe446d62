"""A Discord on loopback, for the real discord.py in this process or in another.

async with FakeDiscord(clock=clock) as discord:  # Replies are timed by it: pass the bus's.
    ...  # Run a publisher with `discord.settings`, or a process with `discord.env`.
    await discord.connected()
    [card] = await eventually(lambda: discord.cards("sig_SPY"))
    assert (await discord.click(card, "take")).startswith("Taken")
    await discord.reply(discord.prompts()[0], "skip")
    await discord.command("review", ticker="SPY", side="long")
"""

import asyncio
import json
from dataclasses import dataclass

from aiohttp import web

from shared.config.external_services import DiscordSettings
from shared.core.clock import wall_clock
from tests.fakes.discord_channel import ChannelSide
from tests.fakes.discord_gateway import GatewaySide
from tests.fakes.discord_interactions import InteractionSide
from tests.fakes.discord_shapes import (
    API,
    BODY,
    BOT_ID,
    CHANNEL_ID,
    OTHER_BOT_ID,
    OWNER_ID,
    SILENT,
    STRANGER_ID,
    TEAM_ID,
    TOKEN,
    UPLOADS,
    broken_limits,
    error_reply,
    json_reply,
    user,
)

__all__ = [
    "BOT_ID",
    "CHANNEL_ID",
    "OTHER_BOT_ID",
    "OWNER_ID",
    "SILENT",
    "STRANGER_ID",
    "TOKEN",
    "FakeDiscord",
    "broken_limits",
]


@dataclass
class Fault:
    """What befalls one request: it waits at a gate, gets a reply of ours, or is cut off."""

    method: str
    stored: bool  # Whether the request takes effect first.
    gate: asyncio.Event | None = None
    reply: web.Response | None = None


class FakeDiscord(ChannelSide, GatewaySide, InteractionSide):
    def __init__(self, *, forgets_nonces=False, team_owned=False, clock=wall_clock):
        super().__init__()
        self.forgets_nonces = forgets_nonces
        self.team_owned = team_owned
        self.clock = clock
        self.token = TOKEN
        self.posts = []  # The body of every attempt to post, stored or not.
        self.edits = []  # Likewise, uploads included.
        self.requests = []  # The method and path of every request.
        self._faults = []
        self._gates = []

    async def __aenter__(self):
        app = web.Application(middlewares=[self._front_door], client_max_size=32 * 1024 * 1024)
        app.router.add_get(API + "/users/@me", self._me)
        app.router.add_get(API + "/oauth2/applications/@me", self._application)
        self._route_channel(app.router)
        self._route_gateway(app.router)
        self._route_interactions(app.router)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.origin = f"http://{address}"
        self.url, self.gateway_url = self.origin + API, f"ws://{address}/socket"
        return self

    async def __aexit__(self, *_):
        for gate in self._gates:
            gate.set()
        self.gateway_is_up = False
        await self.disconnect()
        await self._runner.cleanup()

    @property
    def env(self):
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "COMMITTEE_CHANNEL_ID": str(CHANNEL_ID),
            "DISCORD_API_URL": self.url,
            "DISCORD_GATEWAY_URL": self.gateway_url,
        }

    @property
    def settings(self):
        return DiscordSettings(
            token=TOKEN, channel_id=CHANNEL_ID, api_url=self.url, gateway_url=self.gateway_url
        )

    # Faults befall the next requests of their method to the channel, one each, in this order.
    # A request that carries a file counts as UPLOAD, and one for a file as DOWNLOAD.

    def fail(self, status, *, code=0, stored=False, times=1, method="POST"):
        for _ in range(times):
            self._faults.append(Fault(method, stored, reply=error_reply(status, code, "Injected")))

    def rate_limit(self, seconds=0.01, *, times=1, by_cloudflare=False, method="POST"):
        body = {"message": "You are being rate limited.", "retry_after": seconds, "global": False}
        for _ in range(times):
            reply = (
                web.Response(status=429) if by_cloudflare else json_reply(body | {"code": 0}, 429)
            )
            reply.headers["Retry-After"] = str(int(seconds) + 1)
            self._faults.append(Fault(method, stored=False, reply=reply))

    def cut(self, *, stored=False, method="POST"):
        self._faults.append(Fault(method, stored))

    def hang(self, *, stored=False, method="POST"):
        """Hold a request until the event returned is set. It then goes on, sender gone or not."""
        self._gates.append(gate := asyncio.Event())
        self._faults.append(Fault(method, stored, gate=gate))
        return gate

    def is_holding(self, gate):
        """Whether a request has come to the gate that `hang` returned."""
        return all(fault.gate is not gate for fault in self._faults)

    def heal(self):
        """Call off the faults that have met no request yet."""
        self._faults.clear()

    @web.middleware
    async def _front_door(self, request, handler):
        self.requests.append((request.method, request.path.removeprefix(API)))
        if "file" in request.match_info:
            return await self._through_faults("DOWNLOAD", request, handler)
        needs_token = request.path.startswith(API) and "interaction_token" not in request.match_info
        if needs_token and request.headers.get("Authorization") != f"Bot {self.token}":
            return error_reply(401, 0, "401: Unauthorized")
        if "channel" not in request.match_info:
            return await handler(request)
        if request.match_info["channel"] != str(CHANNEL_ID):
            return error_reply(404, 10003, "Unknown Channel")
        uploads = []
        if request.method in ("POST", "PATCH"):
            try:
                body, uploads = await _read(request)
            except ConnectionError:  # The sender was killed in mid-sentence.
                return web.Response(status=400)
            request[BODY], request[UPLOADS] = body, uploads
            (self.posts if request.method == "POST" else self.edits).append(body)
        return await self._through_faults("UPLOAD" if uploads else request.method, request, handler)

    async def _through_faults(self, method, request, handler):
        fault = next((each for each in self._faults if each.method == method), None)
        if fault is None:
            return await handler(request)
        self._faults.remove(fault)
        reply = await handler(request) if fault.stored else None
        if fault.gate:
            await fault.gate.wait()
            return reply if fault.stored else await handler(request)
        if fault.reply is not None:
            return fault.reply
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def _me(self, _):
        return json_reply(user(BOT_ID) | {"mfa_enabled": False, "locale": "en-US"})

    async def _application(self, _):
        team = {"id": str(TEAM_ID), "name": "Desk", "icon": None, "members": []}
        return json_reply(
            {
                "id": str(BOT_ID),
                "name": "Committee",
                "description": "",
                "icon": None,
                "bot_public": False,
                "bot_require_code_grant": False,
                "verify_key": "0" * 64,
                # A team's application is owned by a stand-in user, who is nobody.
                "owner": user(TEAM_ID if self.team_owned else OWNER_ID),
                "team": team | {"owner_user_id": str(OWNER_ID)} if self.team_owned else None,
            }
        )


async def _read(request):
    """A request's body, and the name and bytes of each of its files."""
    if request.content_type != "multipart/form-data":
        return await request.json(), []
    body, uploads = {}, []
    async for part in await request.multipart():
        if part.name == "payload_json":
            body = json.loads(await part.read())
        else:
            uploads.append((part.filename, bytes(await part.read())))
    return body, uploads
