"""Slash commands, and the acknowledgement and private reply to any click or command."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp
import discord
from discord import app_commands

from services.discord_publisher.bot.actions import InteractionActions
from services.discord_publisher.bot.buttons import Click, choice_buttons_for
from services.discord_publisher.bot.command_replies import messages_for
from services.discord_publisher.bot.embed import content_for, embed_for
from services.discord_publisher.bot.fill_form import FillForm, modal_for
from shared.core.errors import Outage, UserError
from shared.core.log import log
from shared.events.requests import MAX_REASON_CHARS
from shared.render.card import Card

T = TypeVar("T")
Command = Callable[[InteractionActions], Awaitable[list[str] | Card]]

_FORM_SECONDS = 2
_ALREADY_ACKNOWLEDGED = 40060
_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)


def add_commands(
    tree: app_commands.CommandTree, run: Callable[[discord.Interaction, Command], None]
) -> None:
    @tree.command(description="Have the committee review your own idea, skipping the gates")
    @app_commands.describe(ticker="Such as SPY", side="long or short")
    async def review(
        interaction: discord.Interaction,
        ticker: app_commands.Range[str, 1, 60],
        side: app_commands.Range[str, 1, 20],
    ) -> None:
        run(interaction, lambda actions: actions.review(ticker, side))

    @tree.command(description="Show all that has happened to a signal")
    @app_commands.rename(signal_id="id")
    @app_commands.describe(signal_id="The signal's id, from its card's footer")
    async def trail(
        interaction: discord.Interaction, signal_id: app_commands.Range[str, 1, 100]
    ) -> None:
        run(interaction, lambda actions: actions.trail(signal_id))

    @tree.command(description="Show the book, with its marks, Greeks and loss limits")
    async def positions(interaction: discord.Interaction) -> None:
        run(interaction, InteractionActions.positions)

    @tree.command(description="Admit nothing, call no model and approve nothing, until resumed")
    @app_commands.describe(reason="Why, for the record")
    async def halt(
        interaction: discord.Interaction,
        reason: app_commands.Range[str, 1, MAX_REASON_CHARS] | None = None,
    ) -> None:
        run(interaction, lambda actions: actions.halt(reason))

    @tree.command(description="End a halt")
    async def resume(interaction: discord.Interaction) -> None:
        run(interaction, InteractionActions.resume)

    @tree.command(description="Show the health of the workers, the feeds and the budget")
    async def status(interaction: discord.Interaction) -> None:
        run(interaction, InteractionActions.status)

    @tree.command(description="Show, to you alone, the open cards' tokens for your assistant")
    async def token(interaction: discord.Interaction) -> None:
        run(interaction, InteractionActions.tokens)


async def answer(
    interaction: discord.Interaction, actions: InteractionActions, command: Command
) -> None:
    """Acknowledge and act concurrently: Discord allows only 3 s, and prices move."""
    acknowledge = respond(interaction.response.defer(ephemeral=True, thinking=True))
    ours, reply = await asyncio.gather(acknowledge, _reply(actions, command))
    if not ours:
        return
    nobody = discord.AllowedMentions.none()
    try:
        if isinstance(reply, Card):
            await interaction.edit_original_response(
                content=content_for(reply, pinged=()),
                embed=discord.Embed.from_dict(embed_for(reply)),
                view=choice_buttons_for(reply),
                allowed_mentions=nobody,
            )
            return
        first, *more = messages_for(reply)
        await interaction.edit_original_response(content=first, allowed_mentions=nobody)
        for text in more:
            await interaction.followup.send(text, ephemeral=True, allowed_mentions=nobody)
    except _FAILURES as error:
        log.warning("an answer did not reach Discord", cause=type(error).__name__)


async def open_fill_form(
    interaction: discord.Interaction, actions: InteractionActions, click: Click
) -> None:
    """A form cannot be deferred, so if it is not ready in time the answer is a message."""
    forms: list[FillForm] = []

    async def prepare(actions: InteractionActions) -> list[str]:
        try:
            async with asyncio.timeout(_FORM_SECONDS):
                forms.append(await actions.journal.form(click.verb, click.signal_id))
        except (Outage, TimeoutError):
            return ["The journal could not be read in time. Press the button again."]
        return []

    if refusal := await _reply(actions, prepare):
        text, nobody = messages_for(refusal)[0], discord.AllowedMentions.none()
        await respond(
            interaction.response.send_message(text, ephemeral=True, allowed_mentions=nobody)
        )
    else:
        await respond(interaction.response.send_modal(modal_for(forms[0])))


async def respond(response: Awaitable[object]) -> bool:
    """Returns False if it failed, or if another replica responded first."""
    try:
        await response
    except _FAILURES as error:
        if not (isinstance(error, discord.HTTPException) and error.code == _ALREADY_ACKNOWLEDGED):
            log.warning("Discord did not accept an acknowledgement", cause=type(error).__name__)
        return False
    return True


async def _reply(
    actions: InteractionActions, command: Callable[[InteractionActions], Awaitable[T]]
) -> T | list[str]:
    try:
        return await command(actions)
    except UserError as error:
        return [f"Refused: {error}."]
    except Outage:
        return ["Redis is unreachable, so this may not have been recorded. Try again."]
    except Exception:
        log.exception("an interaction failed")
        return ["That failed, and may not have been recorded. The desk's log has the cause."]
