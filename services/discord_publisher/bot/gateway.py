"""The gateway connection, on which clicks, commands and replies arrive. Posts do not need it."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp
import discord
import yarl
from discord import app_commands
from discord.gateway import DiscordWebSocket

from services.discord_publisher.bot.actions import InteractionActions
from services.discord_publisher.bot.buttons import (
    CardButton,
    Click,
    is_unread_revision,
    objection_form,
    objection_in,
)
from services.discord_publisher.bot.connection import BAD_TOKEN, log_in, requester
from services.discord_publisher.bot.fill_form import fill_form_in
from services.discord_publisher.bot.interactions import (
    Command,
    add_commands,
    answer,
    open_fill_form,
    respond,
)
from services.discord_publisher.bot.journal_commands import add_journal_commands
from services.discord_publisher.bot.whale_replies import ReplyReader, replied_to
from shared.bus import ConsumerConfig
from shared.config.external_services import DiscordSettings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Requester
from shared.events.requests import DECISION_WORDS

# Discord resets a token that starts 1,000 sessions in a day, so it backs off longer than posts do.
_BACKOFF_FACTOR = 20
_STEADY_SECONDS = 120
_QUICK_RESUMES = 3
_BAD_TOKEN, _DISALLOWED_INTENT = 4004, 4014


class Gateway:
    def __init__(
        self,
        settings: DiscordSettings,
        actions_for: Callable[[int, Requester], InteractionActions],
        replies: ReplyReader,
        config: ConsumerConfig,
    ) -> None:
        self.settings, self.actions_for, self.replies = settings, actions_for, replies
        self.config = config
        self.has_commands = False
        self._reads_content = True
        self._last_error: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Stay connected until cancelled."""
        slow = replace(self.config, longest_retry=self.config.longest_retry * _BACKOFF_FACTOR)
        sessions = failures = 0  # Consecutive short sessions, and failures since the last one.
        try:
            while True:
                began = time.monotonic()
                bot = _Bot(self, reads_content=self._reads_content)
                cause = await self._session(bot)
                if cause and cause != self._last_error:
                    log.warning("clicks and commands are not being received", cause=cause)
                self._last_error = cause
                if bot.has_identified:
                    sessions = 1 if time.monotonic() - began > _STEADY_SECONDS else sessions + 1
                    failures, pause = 0, slow.back_off(sessions)
                else:  # It started no session, so Discord has not counted it.
                    failures += 1
                    pause = self.config.back_off(failures)
                await asyncio.sleep(slow.longest_retry if cause == BAD_TOKEN else pause)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run work that may outlive the current session."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def retry(self, work: Callable[[], Awaitable[None]]) -> None:
        """Retry through outages. After any other failure, the prompt's deadline reads again."""
        for tries in itertools.count(1):
            try:
                await work()
                return
            except Outage:
                await asyncio.sleep(self.config.back_off(tries))
            except Exception:
                log.exception("a reply could not be read")
                return

    def on_connected(self) -> None:
        log.info("listening to Discord")
        self._last_error = None
        self.spawn(self.retry(self._catch_up))

    async def _catch_up(self) -> None:
        for posted in await self.replies.open_prompts():
            self.spawn(self.retry(partial(self.replies.catch_up, posted)))

    async def _session(self, bot: "_Bot") -> str | None:
        """One session, with its resumes. Returns why it ended, unless that is logged already."""
        # In its own task, because discord.py can swallow a cancellation while it connects.
        listening = self.spawn(bot.listen())
        try:
            await asyncio.shield(listening)
        except discord.LoginFailure:
            return BAD_TOKEN
        except discord.ConnectionClosed as closed:
            if closed.code == _DISALLOWED_INTENT and self._reads_content:
                self._reads_content = False
                log.warning(
                    "replies with their ping off will be blank: turn on Message Content Intent "
                    "on the bot's Bot page, and restart"
                )
                return None
            return BAD_TOKEN if closed.code == _BAD_TOKEN else f"closed with code {closed.code}"
        except Exception as error:  # Only its kind: its text can hold a URL with a password.
            return f"Discord's gateway is unreachable ({type(error).__name__})"
        finally:
            listening.cancel()
            await bot.shut_down()
        return "Discord closed the connection"


class _Bot(discord.Client):
    """A client that remembers no messages and no members."""

    def __init__(self, gateway: Gateway, *, reads_content: bool) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=reads_content),
            max_messages=None,
            member_cache_flags=discord.MemberCacheFlags.none(),
            guild_ready_timeout=0,
        )
        self.has_identified = False
        self._gateway = gateway
        self._traders: tuple[int, ...] = ()
        self._drops = 0
        self._resume_timeout = asyncio.timeout(None)
        self._answering: set[asyncio.Task[None]] = set()
        self._tree = app_commands.CommandTree(self)
        add_commands(self._tree, self._run_if_allowed)
        add_journal_commands(self._tree, self._run_if_allowed)
        self.add_dynamic_items(CardButton)

    async def listen(self) -> None:
        settings = self._gateway.settings
        async with asyncio.timeout(settings.request_seconds):
            self._traders = await log_in(self, settings)
            url = settings.gateway_url
            if settings.api_url and not url:  # A custom API server names its own gateway.
                url = (await self.http.request(discord.http.Route("GET", "/gateway")))["url"]
        if url:
            DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(url)
        async with self._resume_timeout:
            # It still resumes a dropped session. Its own retries would fail on a first connection.
            await self.connect(reconnect=False)

    async def shut_down(self) -> None:
        """Wait briefly for pending answers, and as briefly for the connection to close."""
        grace = self._gateway.config.grace
        try:
            if self._answering:
                await asyncio.wait(self._answering, timeout=grace)
            await asyncio.wait([self._gateway.spawn(self.close())], timeout=grace)
        finally:
            await self.http.close()

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        self.has_identified = True
        await super().before_identify_hook(shard_id, initial=initial)

    async def on_connect(self) -> None:
        self._drops = 0
        self._gateway.on_connected()
        if not self._gateway.has_commands:
            self._gateway.spawn(self._register_commands())

    async def on_resumed(self) -> None:
        self._drops = 0

    async def on_disconnect(self) -> None:
        self._drops += 1
        if self._drops == _QUICK_RESUMES:  # discord.py would try to resume for ever, with no pause.
            with suppress(RuntimeError):  # The session may be over already.
                self._resume_timeout.reschedule(0)

    async def on_click(self, interaction: discord.Interaction, click: Click) -> None:
        if interaction.channel_id != self._gateway.settings.channel_id:  # Another desk's card.
            return
        verb, signal_id, revision, choice = click
        is_trader = interaction.user.id in self._traders
        if verb in DECISION_WORDS and is_trader and is_unread_revision(interaction, click):
            self._run(interaction, InteractionActions.refuse_unread)
        elif decision := DECISION_WORDS.get(verb):
            self._run(
                interaction, lambda actions: actions.decide(signal_id, decision, revision, choice)
            )
        elif verb == "full":  # For anyone who can read the channel.
            self._run(interaction, lambda actions: actions.full_card(signal_id))
        elif verb == "dive":
            self._run_if_allowed(interaction, lambda actions: actions.deep_dive(signal_id))
        elif verb in ("fill", "exit") and is_trader:
            await open_fill_form(interaction, self._actions(interaction), click)
        elif verb in ("fill", "exit"):
            self._run(interaction, InteractionActions.refuse_stranger)
        elif not is_trader:  # Refused now, and not after typing.
            self._submit_objection(interaction, click, "")
        elif await self._actions(interaction).is_halted():
            self._run(interaction, InteractionActions.refuse_reevaluation)
        else:
            await respond(interaction.response.send_modal(objection_form(click)))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        is_ours = interaction.channel_id == self._gateway.settings.channel_id
        if is_ours and (sent := objection_in(interaction)):
            self._submit_objection(interaction, *sent)
        elif is_ours and (form := fill_form_in(interaction)):
            self._run_if_allowed(interaction, lambda actions: actions.journal.submit(form))

    async def on_message(self, message: discord.Message) -> None:
        gateway = self._gateway
        if message.channel.id == gateway.settings.channel_id and replied_to(message):
            gateway.spawn(gateway.retry(lambda: gateway.replies.receive(message)))

    def _submit_objection(self, interaction: discord.Interaction, click: Click, text: str) -> None:
        self._run(
            interaction, lambda actions: actions.reevaluate(click.signal_id, text, click.revision)
        )

    def _actions(self, interaction: discord.Interaction) -> InteractionActions:
        return self._gateway.actions_for(interaction.id, requester(interaction.user, self._traders))

    def _run_if_allowed(self, interaction: discord.Interaction, command: Command) -> None:
        is_allowed = interaction.user.id in self._traders
        self._run(interaction, command if is_allowed else InteractionActions.refuse_stranger)

    def _run(self, interaction: discord.Interaction, command: Command) -> None:
        actions = self._actions(interaction)
        self._answering.add(task := self._gateway.spawn(answer(interaction, actions, command)))
        task.add_done_callback(self._answering.discard)

    async def _register_commands(self) -> None:
        try:
            await self._tree.sync()
        except (discord.DiscordException, aiohttp.ClientError, OSError, RuntimeError) as error:
            log.warning("slash commands were not registered", cause=type(error).__name__)
        else:
            self._gateway.has_commands = True
