"""Checks the Discord bot's token, intent and channel permissions."""

from typing import TypeVar

import aiohttp
import msgspec

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from shared.config.external_services import DiscordSettings
from shared.core.errors import Outage

T = TypeVar("T")

_CONTENT_INTENT = 1 << 18 | 1 << 19  # For a verified application, and for any other.
_ADMINISTRATOR = 1 << 3
_THREADS = (10, 11, 12)
_WITHOUT_MESSAGES = (4, 14, 15, 16)  # A category, a directory, a forum and a media channel.
_TO_POST = {"View Channel": 1 << 10, "Send Messages": 1 << 11}
_FOR_CARDS = _TO_POST | {
    "Embed Links": 1 << 14,
    "Attach Files": 1 << 15,
    "Read Message History": 1 << 16,
}


class _User(msgspec.Struct):
    id: int


class _Application(msgspec.Struct):
    flags: int = 0
    interactions_endpoint_url: str | None = None


class _Overwrite(msgspec.Struct):
    id: int  # Of a role or a member.
    allow: int
    deny: int


class _Channel(msgspec.Struct):
    type: int
    guild_id: int | None = None
    permission_overwrites: list[_Overwrite] = []


class _Role(msgspec.Struct):
    id: int
    permissions: int


class _Member(msgspec.Struct):
    roles: list[int]


class _Refused(Outage):
    """Discord answered 401, 403 or 404."""


async def check_bot(discord: DiscordSettings | None) -> list[Finding]:
    if discord is None:
        add = (
            "Make a bot at discord.com/developers, and set DISCORD_BOT_TOKEN and "
            "COMMITTEE_CHANNEL_ID to use it"
        )
        return [ok("discord", f"Not set up: cards go to the terminal and the desk. {add}")]
    async with aiohttp.ClientSession(f"{discord.api}/", headers=discord.headers) as api:
        try:
            bot = await _get(api, "users/@me", _User)
        except _Refused:
            fix = "Reset the token on the application's Bot page, and set DISCORD_BOT_TOKEN"
            return [failure("discord token", "Discord refuses the token", fix)]
        findings = [
            ok("discord token", "Discord accepts the token"),
            *_check_application(await _get(api, "oauth2/applications/@me", _Application)),
            await _check_channel(api, "discord permissions", bot, discord.channel_id, _FOR_CARDS),
        ]
        if alarms := discord.alarm_channel_id:
            findings.append(await _check_channel(api, "alarm channel", bot, alarms, _TO_POST))
        return findings


def _check_application(application: _Application) -> list[Finding]:
    findings = [ok("discord intent", "Message Content Intent is on")]
    if not application.flags & _CONTENT_INTENT:
        text = "Message Content Intent is off, so a reply to a whale prompt can arrive blank"
        findings = [warning("discord intent", text, "Turn it on, on the application's Bot page")]
    if application.interactions_endpoint_url:
        fix = "Empty the application's Interactions Endpoint URL"
        findings.append(failure("discord clicks", "Clicks are sent elsewhere", fix))
    return findings


async def _check_channel(
    api: aiohttp.ClientSession, check: str, bot: _User, channel_id: int, needs: dict[str, int]
) -> Finding:
    try:
        channel = await _get(api, f"channels/{channel_id}", _Channel)
    except _Refused:
        fix = "Copy the channel's id again, invite the bot, and give it View Channel there"
        return failure(check, f"The bot cannot see channel {channel_id}", fix)
    if channel.type in _WITHOUT_MESSAGES:
        text = f"{channel_id} is a category or a forum, which takes no messages"
        return failure(check, text, "Copy the id of a text channel")
    if channel.guild_id is None or channel.type in _THREADS:
        text = f"{channel_id} is a thread or a direct message, so its permissions are unchecked"
        return warning(check, text, "Use a server's text channel")
    roles = await _get(api, f"guilds/{channel.guild_id}/roles", list[_Role])
    member = await _get(api, f"guilds/{channel.guild_id}/members/{bot.id}", _Member)
    granted = _granted(channel, roles, member, bot)
    if missing := ", ".join(name for name, bit in needs.items() if not granted & bit):
        fix = f"In the channel's settings, under Permissions, allow the bot {missing}"
        return failure(check, f"The bot lacks {missing} in channel {channel_id}", fix)
    return ok(check, f"The bot has all that it needs in channel {channel_id}")


def _granted(channel: _Channel, roles: list[_Role], member: _Member, bot: _User) -> int:
    """The bot's role permissions, after the overwrites for everyone, its roles and itself."""
    everyone, granted = channel.guild_id, 0
    for role in roles:
        if role.id == everyone or role.id in member.roles:
            granted |= role.permissions
    if granted & _ADMINISTRATOR:
        return ~0
    for ids in ([everyone], member.roles, [bot.id]):
        layer = [each for each in channel.permission_overwrites if each.id in ids]
        for each in layer:
            granted &= ~each.deny
        for each in layer:
            granted |= each.allow
    return granted


async def _get(api: aiohttp.ClientSession, path: str, kind: type[T]) -> T:
    async with api.get(path, allow_redirects=False) as reply:
        if reply.status != 200:
            error = _Refused if reply.status in (401, 403, 404) else Outage
            raise error(f"Discord answered {reply.status} to GET /{path}")
        return msgspec.json.decode(await reply.read(), type=kind, strict=False)
