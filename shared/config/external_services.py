"""The settings of outside services: the upstream API, Discord, Telegram, the SEC and Tradier."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from shared.config.environment import invalid_setting, read_url
from shared.core.errors import UserError


@dataclass(frozen=True)
class UpstreamSettings:
    url: str
    key: str | None = field(default=None, repr=False)
    poll_hours: Literal["market", "always"] = "market"


@dataclass(frozen=True)
class DiscordSettings:
    token: str = field(repr=False)
    channel_id: int
    allowed_user_ids: tuple[int, ...] = ()
    api_url: str | None = None
    gateway_url: str | None = None
    alarm_channel_id: int | None = None
    request_seconds: float = 35  # Longer than discord.py's own waits and retries.
    answer_seconds: float = 10  # How long a click or a command waits for a worker.

    @property
    def api(self) -> str:
        """Where plain HTTP calls go: `DISCORD_API_URL`, or else Discord's own."""
        return self.api_url or "https://discord.com/api/v10"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bot {self.token}", "User-Agent": "DiscordBot (committee, 1)"}


@dataclass(frozen=True)
class TelegramSettings:
    token: str = field(repr=False)
    chat_id: str
    api_url: str = field(repr=False)


@dataclass(frozen=True)
class SecSettings:
    user_agent: str = field(repr=False)
    base_url: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class TradierSettings:
    token: str | None = field(repr=False)  # A process that reads no prices is not given it.
    api_url: str  # A scheme, a host and perhaps a port.

    def required_token(self) -> str:
        if self.token is None:
            raise UserError(
                "COMMITTEE_MARKET_DATA is tradier, so TRADIER_TOKEN must be set: "
                "copy it from API Access in your Tradier account's settings"
            )
        return self.token

    def __str__(self) -> str:
        return "tradier"


def upstream_settings(env: Mapping[str, str]) -> UpstreamSettings | None:
    hours = env.get("COMMITTEE_POLL_HOURS", "market").lower()
    if hours not in ("market", "always"):
        raise invalid_setting(env, "COMMITTEE_POLL_HOURS", "market or always")
    if url := read_url(env, "RAILWAY_API_URL", "http", "https"):
        always = hours == "always"
        return UpstreamSettings(url, env.get("RAILWAY_API_KEY"), "always" if always else "market")
    return None


def discord_settings(env: Mapping[str, str]) -> DiscordSettings | None:
    token, channel_ids = env.get("DISCORD_BOT_TOKEN"), _ids(env, "COMMITTEE_CHANNEL_ID")
    if token is None:
        return None
    if len(channel_ids) != 1:
        raise UserError("DISCORD_BOT_TOKEN is set, so COMMITTEE_CHANNEL_ID must be one channel id")
    if len(alarm_ids := _ids(env, "COMMITTEE_ALARM_CHANNEL_ID")) > 1:
        raise UserError("COMMITTEE_ALARM_CHANNEL_ID must be one channel id")
    return DiscordSettings(
        token=token,
        channel_id=channel_ids[0],
        allowed_user_ids=_ids(env, "DISCORD_ALLOWED_USER_IDS"),
        api_url=read_url(env, "DISCORD_API_URL", "http", "https"),
        gateway_url=read_url(env, "DISCORD_GATEWAY_URL", "ws", "wss"),
        alarm_channel_id=alarm_ids[0] if alarm_ids else None,
    )


def telegram_settings(env: Mapping[str, str]) -> TelegramSettings | None:
    token, chat_id = env.get("TELEGRAM_BOT_TOKEN"), env.get("TELEGRAM_CHAT_ID", "")
    if token is None:
        return None
    # Neither is echoed: they are easily swapped.
    if not re.fullmatch(r"[\w:-]{1,200}", token, re.ASCII):
        raise UserError("TELEGRAM_BOT_TOKEN holds a space or an odd character: copy it again")
    if not re.fullmatch(r"-?[0-9]{1,20}|@\w{1,64}", chat_id, re.ASCII):
        raise UserError("TELEGRAM_BOT_TOKEN is set, so TELEGRAM_CHAT_ID must be a number or @name")
    api_url = read_url(env, "TELEGRAM_API_URL", "http", "https") or "https://api.telegram.org"
    return TelegramSettings(token, chat_id, api_url)


def sec_settings(env: Mapping[str, str]) -> SecSettings | None:
    base_url = read_url(env, "SEC_BASE_URL", "http", "https")
    if (agent := env.get("SEC_USER_AGENT")) is None:
        return None
    # Not echoed: it names a person.
    if not re.fullmatch(r"[ -~]{1,200}", agent) or not re.search(r"\S@[\w-]+\.\w", agent):
        raise UserError(
            "SEC_USER_AGENT must be a name and an email address, such as "
            "'My Desk me@example.com', in up to 200 characters with no accents"
        )
    return SecSettings(agent, base_url)


def tradier_settings(env: Mapping[str, str]) -> TradierSettings:
    """Neither value is echoed: they are easily swapped."""
    token = env.get("TRADIER_TOKEN")
    if token and not re.fullmatch(r"[\w.~+/=-]{1,200}", token, re.ASCII):
        raise UserError("TRADIER_TOKEN holds a space or an odd character: copy it again")
    url = urlsplit(read_url(env, "TRADIER_API_URL", "https", "http") or "https://api.tradier.com")
    if url.scheme == "http" and url.hostname not in ("127.0.0.1", "::1", "localhost"):
        raise UserError("TRADIER_API_URL must start with https://, since the token can trade")
    if url.path not in ("", "/v1") or url.query or url.fragment or "@" in url.netloc:
        raise UserError("TRADIER_API_URL must be a host alone, such as https://sandbox.tradier.com")
    return TradierSettings(token, f"{url.scheme}://{url.netloc}")


def _ids(env: Mapping[str, str], name: str) -> tuple[int, ...]:
    ids = re.findall(r"[^\s,;]+", env.get(name, ""))
    if not all(re.fullmatch(r"[0-9]{1,20}", each) for each in ids):
        raise UserError(f"{name} must hold Discord ids, which are all digits")
    return tuple(map(int, ids))
