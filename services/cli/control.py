"""`halt` and `resume`."""

from typing import Annotated

import typer

from services.cli.arguments import Json
from services.cli.output import say_result
from services.cli.process import me
from services.cli.wiring import open_bus
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.config.settings import load_settings


async def halt(
    reason: Annotated[
        str | None, typer.Argument(metavar="REASON", help="Why, for the record.")
    ] = None,
    as_json: Json = False,
) -> None:
    async with open_bus(load_settings()) as bus:
        result = await halt_switch.halt(bus, Caller(me()), reason)
    say_result(as_json, result.as_json(), result.reply)


async def resume(as_json: Json = False) -> None:
    async with open_bus(load_settings()) as bus:
        result = await halt_switch.resume(bus, Caller(me()))
    say_result(as_json, result.as_json(), result.reply)
