"""The journal's slash commands. Numbers are sent as text, so that `1,000` and `4.10` are exact."""

from collections.abc import Callable

import discord
from discord import app_commands

from services.discord_publisher.bot.interactions import Command
from shared.portfolio.entries import LegEntry

Text = app_commands.Range[str, 1, 100]

_SYMBOL = "Such as AAPL, AAPL 1/21/28 250C or /ESH27"
_FILL = {
    "price": "For one share",
    "fees": "In dollars",
    "at": "A New York time, such as 10:42 or 2026-03-10 10:42",
    "card": "The signal's id, or none",
}
_TRADE = "Its id, its card's id or its ticker"


def add_journal_commands(
    tree: app_commands.CommandTree, run: Callable[[discord.Interaction, Command], None]
) -> None:
    def add_fill_command(name: str, what: str, sign: int) -> None:
        @tree.command(name=name, description=f"Record a {what} that you made. Places no order")
        @app_commands.describe(symbol=_SYMBOL, quantity="Contracts or shares", **_FILL)
        async def record(
            interaction: discord.Interaction,
            symbol: Text,
            quantity: Text,
            price: Text,
            fees: Text | None = None,
            at: Text | None = None,
            card: Text | None = None,
        ) -> None:
            leg = LegEntry(symbol, quantity, price, fees)
            run(interaction, lambda actions: actions.journal.record(sign, leg, at, card))

    add_fill_command("buy", "purchase", 1)
    add_fill_command("sell", "sale", -1)

    @tree.command(description="List your open trades, or one trade's fills")
    @app_commands.describe(trade=_TRADE)
    async def trades(interaction: discord.Interaction, trade: Text | None = None) -> None:
        run(interaction, lambda actions: actions.journal.trades(trade))

    @tree.command(description="Correct a fill. What you leave out stays as it is")
    @app_commands.describe(
        fill="Its id, from /trades", symbol=_SYMBOL, quantity="Negative for a sale", **_FILL
    )
    async def correct(
        interaction: discord.Interaction,
        fill: Text,
        symbol: Text | None = None,
        quantity: Text | None = None,
        price: Text | None = None,
        fees: Text | None = None,
        at: Text | None = None,
        card: Text | None = None,
    ) -> None:
        changes = {"symbol": symbol, "quantity": quantity, "price": price, "fees": fees, "at": at}
        run(interaction, lambda actions: actions.journal.correct(fill, signal_id=card, **changes))

    @tree.command(description="Remove fills that you recorded by mistake")
    @app_commands.describe(fills="Their ids, from /trades")
    async def remove(interaction: discord.Interaction, fills: Text) -> None:
        run(interaction, lambda actions: actions.journal.remove(fills))

    @tree.command(description="Move the stop or target that the desk watches. Places no order")
    @app_commands.describe(
        trade=_TRADE, price="The stop, as the underlying's price", target="The target, likewise"
    )
    async def stop(
        interaction: discord.Interaction,
        trade: Text,
        price: Text | None = None,
        target: Text | None = None,
    ) -> None:
        run(interaction, lambda actions: actions.journal.move_stop(trade, price, target))

    @tree.command(description="Take a Take off the book, as its order was never filled")
    @app_commands.describe(card="The signal's id, from its card's footer")
    async def unfilled(interaction: discord.Interaction, card: Text) -> None:
        run(interaction, lambda actions: actions.journal.unfilled(card))
