"""`up` and `run`: the commands that keep workers running."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from services.cli.arguments import Service
from services.cli.health_file import keep_touching
from services.cli.output import say
from services.cli.print_outcomes import print_outcomes
from services.cli.process import until_stopped
from services.cli.wiring import Wiring, open_bus
from services.watchdog import worker as watchdog
from shared.api.follow_rules import following_rules
from shared.bus import Bus
from shared.config.settings import Settings, load_settings
from shared.config.workers import WORKERS
from shared.core.log import load_without_rich, log


@until_stopped
async def run(
    services: Annotated[
        list[Service],
        typer.Argument(
            metavar="SERVICE...", show_choices=False, help=f"Any of {', '.join(WORKERS)}."
        ),
    ],
    health_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Touch this every 20 s while they are all working."),
    ] = None,
) -> None:
    names = [*dict.fromkeys(map(str, services))]
    settings = load_settings().for_workers(read_prices=any(WORKERS[n].reads_prices for n in names))
    async with _open_desk(settings) as bus, asyncio.TaskGroup() as tasks:
        if watchdog.GROUP not in names:
            tasks.create_task(watchdog.monitor_watchdog(bus, settings))
        if health_file:
            tasks.create_task(keep_touching(health_file, bus, settings, names))
        wiring = Wiring(bus, settings)
        for bound in (wiring.webhook_at, wiring.desk_at):
            bound.add_done_callback(lambda address: log.info("listening", on=str(address.result())))
        for name in names:
            log.info("started", worker=name)
            tasks.create_task(wiring.run(name))


@until_stopped
async def up(
    demo: Annotated[
        bool, typer.Option("--demo", help="Play a made-up day, without using your data.")
    ] = False,
) -> None:
    if demo:
        from services.cli.demo.play import play

        await play()
        return
    settings = load_settings().for_workers(read_prices=True)
    async with _open_desk(settings, takes_over=True) as bus, asyncio.TaskGroup() as tasks:
        await print_outcomes(bus, tasks)
        wiring = Wiring(bus, settings)
        tasks.create_task(wiring.run_all())
        await wiring.webhook_at
        say(*_welcome(settings, wiring.webhook_url(), await wiring.sign_in_link()))


@asynccontextmanager
async def _open_desk(settings: Settings, *, takes_over: bool = False) -> AsyncIterator[Bus]:
    """Open the bus and follow the rules. A wait for the last good ones still raises the alarm."""
    load_without_rich()
    async with open_bus(settings, for_workers=True) as bus:
        alarm = partial(watchdog.monitor_watchdog, bus, settings.with_defaults())
        source = settings.rules_source
        async with following_rules(bus, source, takes_over=takes_over, while_waiting=alarm):
            yield bus


def _redact_for_log(url: str, chosen_secret: str | None, setting: str) -> str:
    """The URL without its secret, if the user set that secret and stdout may be a log."""
    return (
        f"{url.partition('=')[0]}=<{setting}>" if chosen_secret and not sys.stdout.isatty() else url
    )


def _welcome(settings: Settings, webhook: str, desk: str) -> list[str]:
    from services.ingestor.parsing import TEMPLATE
    from shared.events.alerts import SAMPLE_STRATEGY

    url = _redact_for_log(webhook, settings.given_webhook_secret, "WEBHOOK_SECRET")
    desk = _redact_for_log(desk, settings.given_desk_token, "COMMITTEE_DESK_TOKEN")
    discord = settings.discord
    # Made-up levels would be far from a real quote, and could never be graded.
    levels = ',"price":580,"stop":574,"target":592' if settings.market_data == "off" else ""
    sample = f'{{"ticker":"SPY","direction":"LONG","strategy":"{SAMPLE_STRATEGY}"{levels}}}'
    return [
        "Committee is up. Ctrl-C stops it.",
        "",
        f"  Desk         {desk}",
        f"  Webhook      {url}",
        f"  Cards        {f'Discord channel {discord.channel_id}' if discord else 'this terminal'}",
        f"  Market data  {settings.market_data}",
        f"  Data folder  {settings.data_dir}",
        "",
        "Paste this as the alert's message in TradingView, with SHORT for a bearish alert:",
        "",
        f"  {TEMPLATE}",
        "",
        "TradingView calls only ports 80 and 443, so put an HTTPS proxy in front. To try it now:",
        "",
        f"  curl '{url}' -d '{sample}'",
        "",
    ]
