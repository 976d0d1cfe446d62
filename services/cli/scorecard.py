"""`scorecard`: the gates, the committee and the trader, compared."""

from datetime import timedelta

from services.cli.output import say, say_json
from services.cli.process import command
from services.cli.wiring import open_bus
from shared.api.scorecard import read_scorecard_builder
from shared.config.settings import load_settings
from shared.views.scorecard_text import scorecard_lines


@command
async def show(days: int | None, as_json: bool) -> None:
    async with open_bus(load_settings()) as bus:
        tally = await read_scorecard_builder(bus)
        card = tally.scorecard(bus.clock() - timedelta(days=days) if days else None)
    if as_json:
        say_json(card)
    else:
        say(*scorecard_lines(card))
