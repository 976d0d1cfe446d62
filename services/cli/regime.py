"""`regime`: show, pin or unpin the bias and DEFCON."""

from datetime import datetime
from typing import Annotated, get_args

import msgspec
import typer

from services.cli.arguments import Json
from services.cli.output import say, say_json, say_table
from services.cli.wiring import open_bus
from services.context import worker as context
from services.context.regime.refresh import preview
from services.context.sources import open_sources
from shared.api.regime import pin_regime, read_regime
from shared.bus import Transaction
from shared.bus.consumer import hosts_running
from shared.config.settings import load_settings
from shared.events.regime import Bias, Defcon, Reading
from shared.formats.numbers import show_number, show_span
from shared.formats.times import show_time
from shared.market import open_market
from shared.market.deadlines import with_long_deadlines
from shared.views.regime import RegimeView


async def regime(
    bias: Annotated[
        Bias | None,
        typer.Option(
            "--bias",
            metavar="BIAS",
            case_sensitive=False,
            help=f"Pin it: {', '.join(get_args(Bias))}.",
        ),
    ] = None,
    defcon: Annotated[
        Defcon | None,
        typer.Option(
            "--defcon",
            metavar="LEVEL",
            case_sensitive=False,
            help=f"Pin it: {', '.join(get_args(Defcon))}.",
        ),
    ] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Remove the pin.")] = False,
    as_json: Json = False,
) -> None:
    if auto and (bias or defcon):
        raise typer.BadParameter("--auto removes the pin, so it cannot go with --bias or --defcon")
    settings = load_settings()
    async with open_bus(settings) as bus:
        if auto or bias or defcon:
            await pin_regime(bus, bias, defcon)
        # With an invalid setting the sources cannot be read, and a pin must still be confirmed.
        if await hosts_running(bus, context.GROUP) or settings.faults.keys() - {"rules"}:
            view = await read_regime(Transaction(bus))
        else:
            market = open_market(settings.market_data, bus.clock)
            async with open_sources(settings, market, bus.clock) as sources:
                with with_long_deadlines():
                    view = await preview(bus, sources)
        _show(view, bus.clock(), as_json)


def _show(view: RegimeView, now: datetime, as_json: bool) -> None:
    regime, pin = view.in_force(now), view.active_pin(now)
    readings = view.observed.readings if view.observed else ()
    if as_json:
        extra = {"pinned_until": pin.until if pin else None, "readings": readings}
        say_json(msgspec.structs.asdict(regime) | extra)
        return
    rows = [
        ("Bias", regime.bias, f"from {regime.bias_source}"),
        ("DEFCON", regime.defcon, f"from {regime.defcon_source}"),
        ("VIX", "unknown" if regime.vix is None else show_number(regime.vix), ""),
        ("Status", regime.status, f"as of {show_time(regime.at)}" if regime.at else ""),
    ]
    say_table(rows)
    if pin:
        say("", f"Pinned until {show_time(pin.until)}. `committee regime --auto` removes the pin.")
    if readings:
        say("")
        heading = ("Source", "Status", "Bias", "DEFCON", "Age", "Note")
        say_table([heading, *(_row(reading, now) for reading in readings)], heading=True)
    elif regime.warnings:
        say("", *regime.warnings)


def _row(reading: Reading, now: datetime) -> tuple[str, ...]:
    age = show_span(now - reading.at) if reading.at else ""
    values = (reading.bias or "", reading.defcon or "")
    return (reading.source, reading.status, *values, age, reading.note or "")
