"""Checks the Telegram bot, which is otherwise first used when an alarm is sent."""

import aiohttp

from services.cli.doctor_checks.finding import Finding, failure, ok
from shared.config.external_services import TelegramSettings
from shared.core.errors import Outage


async def check_telegram(telegram: TelegramSettings | None) -> list[Finding]:
    if telegram is None:
        return [ok("telegram", "Not set up")]
    url, chat = f"{telegram.api_url}/bot{telegram.token}/getChat", {"chat_id": telegram.chat_id}
    async with aiohttp.request("GET", url, params=chat, allow_redirects=False) as reply:
        status = reply.status
    if status in (401, 404):
        fix = "Copy TELEGRAM_BOT_TOKEN again from BotFather"
        return [failure("telegram", "Telegram refuses the token", fix)]
    if status in (400, 403):
        fix = "Send the bot a message first, and check TELEGRAM_CHAT_ID"
        return [failure("telegram", "The bot does not know that chat", fix)]
    if status != 200:
        raise Outage(f"Telegram answered {status}")
    return [ok("telegram", "The bot knows the chat")]
