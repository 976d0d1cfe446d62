"""Everything of the product that the simulation replaces, besides its connection to Redis."""

import asyncio
import io
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import datetime
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

from PIL import Image

from ops.simulation.channel import Channel, listen
from ops.simulation.clock import PROCESS, SimulatedTime
from ops.simulation.outside import RESERVED_ON, Filings, Model
from ops.simulation.processes import CONFIG
from shared.llm.budget import Budget

_DISK = SimpleNamespace(total=10**11, used=10**10, free=9 * 10**10)


@contextmanager
def simulated(
    time: SimulatedTime, tokens: Random, channel: Channel, model: Model, filings: Filings
) -> Iterator[None]:
    reserve, connect = Budget._reserve, sqlite3.connect
    Image.new("L", (1, 1)).save(picture := io.BytesIO(), "PNG")

    async def reserve_and_note_day(*arguments):
        """A call that is allowed just before midnight is billed to that day."""
        RESERVED_ON.set(getattr(answer := await reserve(*arguments), "day", None))
        return answer

    def connect_without_sync(*arguments, **options) -> sqlite3.Connection:
        (db := connect(*arguments, **options)).execute("PRAGMA synchronous = OFF")
        return db

    def open_webhook(webhook, address):
        PROCESS.get().intake = webhook._intake
        return nullcontext(address)

    async def download(_) -> bytes:
        await channel.check()
        return picture.getvalue()

    publisher = "services.discord_publisher"
    replacements = {
        # What differs from run to run.
        "time.monotonic": time.monotonic,
        "time.perf_counter": time.monotonic,
        "shared.core.clock.datetime": SimpleNamespace(
            now=lambda _: time.now(), fromtimestamp=datetime.fromtimestamp
        ),
        "secrets.token_hex": lambda size: tokens.randbytes(size).hex(),
        "socket.gethostname": lambda: "host",
        "shutil.disk_usage": lambda _: _DISK,
        # Sockets, and a thread that watches a folder.
        "services.ingestor.webhook.Webhook.listening": open_webhook,
        "services.desk.worker.serving": lambda app, address, *_, **__: nullcontext(address),
        "services.assistant.intake.watcher._listen": lambda *_: asyncio.Event().wait(),
        f"{publisher}.bot.channel.Channel": lambda _: channel,
        f"{publisher}.bot.gateway.Gateway.run": listen,
        f"{publisher}.bot.whale_replies.download": download,
        "services.watchdog.channels.fetch": channel.post_alarm,
        "shared.market.edgar.client.Edgar.get": filings.get,
        "shared.llm.client._load_provider": lambda _: model,
        "shared.llm.budget.Budget._reserve": reserve_and_note_day,
        # Slow work and frequent polls that no check depends on.
        "shared.api.requests._POLL_SECONDS": 0.3,
        "shared.api.follow_rules.LOOK_SECONDS": 60,
        "shared.bus.ConsumerConfig.low_priority_delay": CONFIG.low_priority_delay,
        "services.desk.status_banner._REFRESH_SECONDS": 60,
        "services.desk.status_banner._WHILE_DOWN_SECONDS": 60,
        "os.fsync": lambda _: None,
        "sqlite3.connect": connect_without_sync,
        "services.desk.worker.compile_templates": lambda: None,
        "services.monitor.charts.draw_chart": lambda *_, **__: picture.getvalue(),
        "services.monitor.payoffs.draw_payoff": lambda *_, **__: picture.getvalue(),
    }
    with ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(patch(name, replacement))
        yield
