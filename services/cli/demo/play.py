"""Plays the demo day in a temporary folder, on a clock that skips from alert to alert."""

import asyncio
import logging
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path

import orjson

from services.cli import output
from services.cli.demo import script
from services.cli.demo.history import simulate_history
from services.cli.demo.market import DemoMarket
from services.cli.demo.trades import fill_take
from services.cli.output import say
from services.cli.print_outcomes import print_outcomes
from services.cli.wiring import Wiring, open_bus
from services.ingestor.store_alerts import Intake
from shared.api.decisions import decide
from shared.api.health import read_health
from shared.api.requests import Caller
from shared.bus import Bus, ConsumerConfig
from shared.config.settings import Settings, settings_from
from shared.core.clock import wall_clock
from shared.trading.hours import NEW_YORK
from shared.views.signal_state import state_of

_BANNER = "DEMO: a made-up day. Every company, price and position in it is made up."
_OPENING = time(9, 35)
_ADDRESSES = ("COMMITTEE_LISTEN", "COMMITTEE_DESK_LISTEN")
_IN_PROGRESS = ("received", "admitted", "recommended", "routed")


class DemoClock:
    """Runs in real time from the time last set."""

    def __init__(self) -> None:
        self.set(_OPENING)

    def set(self, new_york_time: time) -> None:
        self._offset = datetime.combine(script.DAY, new_york_time, NEW_YORK) - wall_clock()

    def __call__(self) -> datetime:
        return wall_clock() + self._offset


async def play() -> None:
    clock = DemoClock()
    with tempfile.TemporaryDirectory(prefix="committee-demo-") as folder:
        settings = _set_up(Path(folder), clock())
        async with open_bus(settings, clock) as bus, asyncio.TaskGroup() as tasks:
            wiring = Wiring(bus, settings, DemoMarket(), _BANNER)
            say(_BANNER, "")
            output.configure_logging(logging.ERROR)  # Hide the logs of the simulated weeks.
            await simulate_history(settings, until=datetime.combine(script.DAY, _OPENING, NEW_YORK))
            output.configure_logging(logging.INFO)
            clock.set(_OPENING)
            await print_outcomes(bus, tasks)
            tasks.create_task(wiring.run_all())
            await wiring.webhook_at
            link = await wiring.sign_in_link()
            await wiring.regime_measured.wait()
            await _send_alerts(bus, clock)
            await _await_heartbeats(bus, settings)
            await asyncio.sleep(1.5)  # For the last timers, and for the desk's header.
            command = f"REDIS_URL= COMMITTEE_DATA_DIR={folder} {_this_command()}"
            say(
                "",
                "That was the made-up day. Ctrl-C ends the demo and deletes it. Until then:",
                "",
                f"  Desk     {link}",
                f"  Webhook  {wiring.webhook_url()}",
                f"  Logs     {folder}",
                f"  A trail  {command} trail demo-1",
                f"  Scores   {command} scorecard",
            )


def _this_command() -> str:
    """`ops/start` runs it from an environment that is not on the PATH."""
    return "committee" if shutil.which("committee") else shlex.quote(sys.argv[0])


def _set_up(folder: Path, now: datetime) -> Settings:
    """Only the user's listen addresses are used: never their Redis, Discord or upstream."""
    (folder / "rules.toml").write_text(script.RULES)
    book = folder / "SESSION-STATE.md"
    book.write_text(script.POSITIONS)
    os.utime(book, (now.timestamp(), now.timestamp()))
    return settings_from(
        {
            "COMMITTEE_DATA_DIR": str(folder),
            "COMMITTEE_MARKET_DATA": str(folder),
            "COMMITTEE_POLL_SECONDS": "0.5",
            **{name: os.environ.get(name) or "127.0.0.1:0" for name in _ADDRESSES},
        }
    )


async def _send_alerts(bus: Bus, clock: DemoClock) -> None:
    intake = Intake(bus, None)
    for number, (fired_at, body) in enumerate(script.ALERTS, 1):
        await asyncio.sleep(1.2 if sys.stdout.isatty() else 0.2)  # Time to read the last one.
        clock.set(fired_at)
        outcome = await intake.submit(orjson.dumps({"id": f"demo-{number}"} | body))
        while state_of(await bus.trail(outcome.signal_id)) in _IN_PROGRESS:
            await asyncio.sleep(0.02)
        if decision := script.DECISIONS.get(outcome.signal_id):
            clock.set(fired_at.replace(minute=fired_at.minute + 1))
            caller = Caller(script.TRADER, wait_seconds=10, request_id=outcome.signal_id)
            await decide(bus, caller, outcome.signal_id, decision)
        if stop := script.STOPS.get(outcome.signal_id):
            await fill_take(bus, outcome.signal_id, stop)


async def _await_heartbeats(bus: Bus, settings: Settings) -> None:
    """After the clock skips, every worker looks dead until its next heartbeat."""
    with suppress(TimeoutError):
        async with asyncio.timeout(2 * ConsumerConfig().heartbeat):
            while (await read_health(bus, settings)).problems:
                await asyncio.sleep(0.25)
